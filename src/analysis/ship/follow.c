#include "analysis/ship/follow.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/ship/chunks.h"
#include "analysis/ship/client.h"
#include "base/os.h"
#include "base/util.h"

/* How long a chunk with no sign of its end must lie unchanged to be shipped, and to be removed. */
#define QUIET_NS (500 * NS_PER_MS)
#define IDLE_NS (5 * NS_PER_S)
#define FIRST_RETRY_NS (10 * NS_PER_S)

enum {
	LEAST_PAUSE_MS = 250,
	/* So that looking through a large output takes a small share of one core. */
	PAUSE_PER_SEARCH = 20,
	LONGEST_PAUSE_MS = 10000,
	MAX_RETRY_DOUBLINGS = 8,
};

/* Remembered for as long as it is on the disk. */
struct chunk {
	char *path; /* First, as the key of the tree. */
	struct chunk *next;
	enum ship_finality finality;
	uint64_t round;	  /* In which it was last seen. */
	uint64_t stamp;	  /* The folder's own time of change: tells it from a successor. */
	uint64_t made_ns; /* For the order. */
	struct ship_contents shipped;
	uint64_t retry_ns;
	unsigned failures;
	bool is_shipped, is_whole;
	bool is_done; /* It needs no further look. */
};

struct watch {
	const struct ship_follower *follower;
	struct chunk *chunks;
	void *by_path;	       /* A tree of search.h. */
	struct buffer pending; /* Pointers to chunks. */
	uint64_t round;
	bool failed;
};

__attribute__((format(printf, 2, 3))) static void notice(const struct watch *watch,
							 const char *format, ...)
{
	char sentence[PATH_MAX + sizeof(struct error)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	watch->follower->notice(watch->follower->context, sentence);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int compare_ages(const void *a, const void *b)
{
	const struct chunk *left = *(struct chunk *const *)a, *right = *(struct chunk *const *)b;

	if (left->made_ns != right->made_ns)
		return left->made_ns < right->made_ns ? -1 : 1;
	return strverscmp(left->path, right->path);
}

static struct chunk *remember(struct watch *watch, const char *path)
{
	struct chunk **known = tfind((const void *)&path, &watch->by_path, compare_paths);

	if (known)
		return *known;

	struct chunk *chunk = calloc(1, sizeof(*chunk));
	if (!chunk || !(chunk->path = strdup(path)) ||
	    !tsearch(chunk, &watch->by_path, compare_paths)) {
		free(chunk ? chunk->path : NULL);
		free(chunk);
		watch->failed = true;
		return NULL;
	}
	chunk->next = watch->chunks;
	return watch->chunks = chunk;
}

static void forget_unseen(struct watch *watch)
{
	for (struct chunk **link = &watch->chunks; *link;) {
		struct chunk *chunk = *link;

		if (chunk->round == watch->round) {
			link = &chunk->next;
			continue;
		}
		*link = chunk->next;
		tdelete(chunk, &watch->by_path, compare_paths);
		free(chunk->path);
		free(chunk);
	}
}

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static void note_chunk(void *context, const char *path, enum ship_finality finality)
{
	struct watch *watch = context;
	struct stat status;
	struct chunk *chunk =
		!lstat(path, &status) && S_ISDIR(status.st_mode) ? remember(watch, path) : NULL;

	/* The folders that are watched may overlap. */
	if (!chunk || chunk->round == watch->round)
		return;
	if (chunk->stamp != nanoseconds(status.st_ctim))
		*chunk = (struct chunk){ chunk->path, chunk->next,
					 .stamp = nanoseconds(status.st_ctim),
					 .made_ns = nanoseconds(status.st_mtim) };
	chunk->round = watch->round;
	chunk->finality = finality;
	if (!chunk->is_done && os_monotonic_ns() >= chunk->retry_ns)
		buffer_append(&watch->pending, (void *)&chunk, sizeof(struct chunk *));
}

/* It is remembered like a chunk, so that it is reported once. */
static void note_unreadable(void *context, const char *path, int cause)
{
	struct watch *watch = context;
	struct chunk *chunk = remember(watch, path);

	if (chunk && !TAKE(chunk->round, watch->round))
		notice(watch, "cannot read %s: %s", path, strerror(cause));
}

static bool is_output(void *context, const char *path)
{
	const struct watch *watch = context;

	return watch->follower->is_output(watch->follower->context, path);
}

static bool is_same(struct ship_contents a, struct ship_contents b)
{
	return a.files == b.files && a.bytes == b.bytes && a.changed_ns == b.changed_ns;
}

static bool has_lain(struct ship_contents contents, uint64_t duration_ns)
{
	return ship_wall_clock_ns() >= contents.changed_ns + duration_ns;
}

/* The new name comes first, so that a kill leaves all of a chunk or none. */
static void remove_chunk(const struct watch *watch, const struct chunk *chunk)
{
	char doomed[PATH_MAX + sizeof(SHIP_DOOMED_PREFIX) + 16];

	if (chunk->shipped.strangers) {
		notice(watch, "%s is kept, because it has files that belong to no trace",
		       chunk->path);
		return;
	}
	snprintf(doomed, sizeof(doomed), "%.*s" SHIP_DOOMED_PREFIX "%016" PRIx64,
		 (int)(basename(chunk->path) - chunk->path), chunk->path, os_unique_id());
	if (rename(chunk->path, doomed)) {
		if (errno != ENOENT)
			notice(watch, "cannot delete %s: %s", chunk->path, strerror(errno));
		return;
	}
	os_remove_tree(AT_FDCWD, doomed);
	if (access(doomed, F_OK))
		watch->follower->deleted(watch->follower->context, chunk->path);
	else
		notice(watch, "cannot delete all of %s; the rest is in %s", chunk->path, doomed);
}

static void postpone(const struct watch *watch, struct chunk *chunk, const struct error *cause)
{
	const uint64_t wait_ns = FIRST_RETRY_NS << SMALLER(chunk->failures, MAX_RETRY_DOUBLINGS);

	chunk->failures++;
	chunk->retry_ns = os_monotonic_ns() + wait_ns;
	if (!access(chunk->path, F_OK))
		notice(watch, "%s is kept, and tried again in %" PRIu64 " s: %s", chunk->path,
		       wait_ns / NS_PER_S, cause->message);
}

static bool handle(struct watch *watch, struct chunk *chunk, struct error *error)
{
	const struct ship_follower *follower = watch->follower;
	const struct ship_contents contents = ship_survey(chunk->path);

	if (chunk->finality != SHIP_FINAL && !has_lain(contents, QUIET_NS))
		return true;
	if (!chunk->is_shipped || !is_same(contents, chunk->shipped)) {
		/* A rotation with no events before it leaves only folders. */
		const enum ship_outcome outcome =
			contents.files || contents.strangers
				? follower->ship(follower->context, chunk->path, error)
				: SHIP_WHOLE;

		if (outcome == SHIP_FAILED)
			postpone(watch, chunk, error);
		if (outcome == SHIP_FAILED || outcome == SHIP_STOP)
			return outcome != SHIP_STOP;
		chunk->is_shipped = true;
		chunk->is_whole = outcome == SHIP_WHOLE;
		chunk->shipped = contents;
		if (!is_same(contents, ship_survey(chunk->path)))
			return true;
	}
	chunk->is_done = chunk->finality == SHIP_FINAL ||
			 (chunk->finality == SHIP_FINAL_IF_IDLE && has_lain(contents, IDLE_NS));
	if (!chunk->is_done || !follower->deletes)
		return true;
	if (chunk->is_whole)
		remove_chunk(watch, chunk);
	else
		notice(watch, "%s is kept, because parts of it could not be shipped", chunk->path);
	return true;
}

static bool search(struct watch *watch, bool *was_output, struct error *error)
{
	const struct ship_follower *follower = watch->follower;
	const struct ship_search search = { note_chunk, note_unreadable, is_output, watch,
					    follower->deletes };

	watch->round++;
	watch->pending.size = 0;
	for (size_t i = 0; i < follower->path_count; i++) {
		char root[PATH_MAX];

		if (!realpath(follower->paths[i], root)) {
			if (errno != ENOENT)
				note_unreadable(watch, follower->paths[i], errno);
			was_output[i] |= is_output(watch, follower->paths[i]);
			continue;
		}

		const bool is_written = is_output(watch, root);
		was_output[i] |= is_written;
		if (!ship_find_chunks(&search, root, was_output[i] && !is_written, error))
			return false;
	}
	forget_unseen(watch);
	return (!watch->failed && !watch->pending.failed) || fail_memory(error);
}

static bool go_round(struct watch *watch, bool *was_output, struct error *error)
{
	const uint64_t began = os_monotonic_ns();

	if (!search(watch, was_output, error))
		return false;

	const uint64_t pause_ms = (os_monotonic_ns() - began) * PAUSE_PER_SEARCH / NS_PER_MS;
	struct chunk **pending = (struct chunk **)watch->pending.data;
	const size_t count = watch->pending.size / sizeof(struct chunk *);

	if (count)
		qsort((void *)pending, count, sizeof(struct chunk *), compare_ages);
	for (size_t i = 0; i < count && !ship_is_interrupted(); i++)
		if (!handle(watch, pending[i], error))
			return false;
	return ship_pause(SMALLER(LARGER(pause_ms, LEAST_PAUSE_MS), LONGEST_PAUSE_MS), error);
}

bool ship_follow(const struct ship_follower *follower, struct error *error)
{
	AUTO_FREE bool *was_output = calloc(follower->path_count, sizeof(bool));
	struct watch watch = { .follower = follower };

	if (!was_output)
		return fail_memory(error);
	while (go_round(&watch, was_output, error))
		continue;
	watch.round++;
	forget_unseen(&watch);
	buffer_free(&watch.pending);
	return ship_is_interrupted();
}
