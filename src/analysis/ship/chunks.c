#include "analysis/ship/chunks.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/os.h"
#include "base/util.h"
#include "relay/store/record.h"

#define ARCHIVES "archives"
#define DAY "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]"
#define TIME "[0-9][0-9][0-9][0-9][0-9][0-9]"
#define CHUNK_PATTERN DAY "T" TIME "*-" DAY "T" TIME "*-[0-9]*"
#define SNAPSHOT_PATTERN "*-" DAY "-" TIME "-+([0-9])"
/* Files get their times from a clock that lags by a tick. */
#define FILE_CLOCK_LAG_NS (50 * NS_PER_MS)

enum {
	MAX_DEPTH = 32
};

enum state {
	NO_SESSION,
	WRITING,
	ENDED,
	FORGOTTEN, /* Most likely it has ended, but nothing says so. */
};

/* What a relay says about its sessions. */
struct relay {
	char output[PATH_MAX]; /* Empty if none has been read. */
	void *writing, *ended; /* Folders, in trees of search.h. */
	uint64_t read_ns;
	bool is_understood;
	int records;
};

struct walk {
	const struct ship_search *search;
	struct relay relay;
	char path[PATH_MAX];
	bool failed;
};

uint64_t ship_wall_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static uint64_t changed_ns(const struct stat *status)
{
	return (uint64_t)status->st_ctim.tv_sec * NS_PER_S + (uint64_t)status->st_ctim.tv_nsec;
}

static bool is_trace(int folder)
{
	struct stat status;

	return !fstatat(folder, "metadata", &status, 0) && S_ISREG(status.st_mode);
}

static bool is_snapshot(const char *name)
{
	return !fnmatch(SNAPSHOT_PATTERN, name, FNM_EXTMATCH);
}

static uint64_t snapshot_number(const char *name)
{
	return strtoull(strrchr(name, '-') + 1, NULL, 10);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool read_record(void *context, const char *name)
{
	struct relay *relay = context;
	char folder[TREE_FOLDER_SIZE];
	struct progress progress;
	struct error cause;
	struct stat status;

	if (!record_is_key(name))
		return true;
	if (!record_read(relay->records, name, &progress, folder, &cause)) {
		/* The session may be just being forgotten, or have no folder yet. */
		relay->is_understood = fstatat(relay->records, name, &status, AT_SYMLINK_NOFOLLOW)
					       ? errno == ENOENT
					       : !status.st_size;
		return relay->is_understood;
	}

	char *copy = strdup(folder);
	char **kept = copy ? tsearch(copy, progress.ended ? &relay->ended : &relay->writing,
				     compare_texts)
			   : NULL;
	if (!kept || *kept != copy)
		free(copy);
	return relay->is_understood = kept;
}

static void forget_relay(struct relay *relay)
{
	tdestroy(TAKE(relay->writing, NULL), free);
	tdestroy(TAKE(relay->ended, NULL), free);
	*relay->output = '\0';
}

static bool read_relay_above(struct relay *relay, const char *session)
{
	forget_relay(relay);
	snprintf(relay->output, sizeof(relay->output), "%s", session);
	for (char *slash; (slash = strrchr(relay->output, '/'));) {
		char path[PATH_MAX + sizeof(STATE_FOLDER)];

		*slash = '\0';
		snprintf(path, sizeof(path), "%s/" STATE_FOLDER, relay->output);

		AUTO_CLOSE int records = os_open_path(path);
		if (records < 0)
			continue;
		relay->records = records;
		relay->read_ns = ship_wall_clock_ns();
		relay->is_understood = true;
		if (!os_list_directory(records, read_record, relay))
			relay->is_understood = false;
		return true;
	}
	return false;
}

/* In doubt, a session is being written. */
static enum state relay_session_state(struct walk *walk, int folder)
{
	struct relay *relay = &walk->relay;
	struct stat mark;

	if (fstatat(folder, SESSION_MARK, &mark, AT_SYMLINK_NOFOLLOW))
		return NO_SESSION;
	if ((!*relay->output || strncmp(walk->path, relay->output, strlen(relay->output)) != 0 ||
	     walk->path[strlen(relay->output)] != '/') &&
	    !read_relay_above(relay, walk->path))
		return WRITING;

	const char *name = walk->path + strlen(relay->output) + 1;
	/* A session that is newer than what was read may have the name of one that has ended. */
	if (!relay->is_understood || changed_ns(&mark) + FILE_CLOCK_LAG_NS > relay->read_ns ||
	    tfind(name, &relay->writing, compare_texts))
		return WRITING;
	return tfind(name, &relay->ended, compare_texts) ? ENDED : FORGOTTEN;
}

static void report(const struct walk *walk, enum ship_finality finality)
{
	walk->search->found(walk->search->context, walk->path, finality);
}

static int is_folder(const struct dirent *entry)
{
	return (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
	       (*entry->d_name != '.' ||
		!strncmp(entry->d_name, SHIP_DOOMED_PREFIX, strlen(SHIP_DOOMED_PREFIX)));
}

/* What a folder's entries depend on. */
struct parent {
	int fd;
	enum state state;
	bool is_archives, has_chunks;
	uint64_t last_snapshot;
	unsigned depth;
};

static void visit(struct walk *walk, int fd, enum state state, unsigned depth);

/* A sender finishes one snapshot before it begins the next, but may pause for days in one. */
static enum ship_finality snapshot_finality(const struct parent *parent, const char *name)
{
	if (parent->state == ENDED)
		return SHIP_FINAL;
	return parent->state == NO_SESSION || snapshot_number(name) < parent->last_snapshot
		       ? SHIP_FINAL_IF_IDLE
		       : SHIP_MAY_GROW;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static void visit_entry(struct walk *walk, const struct parent *parent, const char *name)
{
	const struct ship_search *search = walk->search;

	if (parent->is_archives && !fnmatch(CHUNK_PATTERN, name, 0)) {
		report(walk, SHIP_FINAL);
		return;
	}

	AUTO_CLOSE int fd = os_open_directory(parent->fd, name);
	if (fd < 0) {
		if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
			search->unreadable(search->context, walk->path, errno);
		return;
	}

	const enum state state = relay_session_state(walk, fd);
	const bool is_over = parent->state == ENDED || parent->state == FORGOTTEN;

	if (!strcmp(name, ARCHIVES)) {
		if (parent->state != ENDED || !search->tidies ||
		    unlinkat(parent->fd, name, AT_REMOVEDIR))
			visit(walk, fd, state, parent->depth + 1);
	} else if (state == NO_SESSION && is_snapshot(name) && faccessat(fd, ARCHIVES, F_OK, 0) &&
		   !search->is_output(search->context, walk->path)) {
		report(walk, snapshot_finality(parent, name));
	} else if (state == NO_SESSION && is_over) {
		report(walk, parent->state == ENDED ? SHIP_FINAL : SHIP_MAY_GROW);
	} else if (!is_trace(fd) || state != NO_SESSION) {
		visit(walk, fd, state, parent->depth + 1);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static void visit(struct walk *walk, int fd, enum state state, unsigned depth)
{
	struct parent parent = { fd, state, !strcmp(basename(walk->path), ARCHIVES),
				 .depth = depth };
	AUTO_FREE struct dirent **entries = NULL;
	const int count = depth < MAX_DEPTH ? scandirat(fd, ".", &entries, is_folder, NULL) : 0;
	const size_t size = strlen(walk->path);

	if (count < 0) {
		walk->failed |= errno == ENOMEM;
		if (errno != ENOENT)
			walk->search->unreadable(walk->search->context, walk->path, errno);
		return;
	}
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (is_snapshot(name))
			parent.last_snapshot = LARGER(parent.last_snapshot, snapshot_number(name));
		parent.has_chunks |= is_snapshot(name) || !strcmp(name, ARCHIVES) || *name == '.';
	}

	const bool is_one_chunk = (state == ENDED || state == FORGOTTEN) && !parent.has_chunks;
	if (is_one_chunk)
		report(walk, state == ENDED && depth ? SHIP_FINAL : SHIP_MAY_GROW);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (*name == '.') {
			if (walk->search->tidies)
				os_remove_tree(fd, name);
		} else if (!is_one_chunk && size + 1 + strlen(name) < sizeof(walk->path)) {
			snprintf(walk->path + size, sizeof(walk->path) - size, "/%s", name);
			visit_entry(walk, &parent, name);
			walk->path[size] = '\0';
		}
		free(entries[i]);
	}
}

bool ship_find_chunks(const struct ship_search *search, const char *root, bool has_ended,
		      struct error *error)
{
	struct walk walk = { .search = search };
	AUTO_CLOSE int fd = os_open_path(root);

	if (fd < 0) {
		if (errno != ENOENT)
			search->unreadable(search->context, root, errno);
		return true;
	}
	snprintf(walk.path, sizeof(walk.path), "%s", root);
	if (!fnmatch(CHUNK_PATTERN, basename(root), 0))
		report(&walk, SHIP_MAY_GROW);
	else
		visit(&walk, fd, has_ended ? FORGOTTEN : relay_session_state(&walk, fd), 0);
	forget_relay(&walk.relay);
	return !walk.failed || fail_memory(error);
}

struct survey {
	struct ship_contents *contents;
	int folder;
	unsigned depth;
	bool is_trace, is_index;
};

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static bool survey_entry(void *context, const char *name)
{
	const struct survey *parent = context;
	struct ship_contents *contents = parent->contents;
	struct stat status;

	if (fstatat(parent->folder, name, &status, AT_SYMLINK_NOFOLLOW)) {
		contents->strangers += errno != ENOENT;
		return true;
	}
	contents->changed_ns = LARGER(contents->changed_ns, changed_ns(&status));
	if (S_ISDIR(status.st_mode)) {
		AUTO_CLOSE int fd = os_open_directory(parent->folder, name);
		/* Readers do not look for traces inside a trace. */
		struct survey inner = { contents, fd, parent->depth + 1,
					fd >= 0 && !parent->is_trace && is_trace(fd),
					parent->is_trace && !strcmp(name, "index") };

		if (fd < 0 || inner.depth > MAX_DEPTH ||
		    !os_list_directory(fd, survey_entry, &inner))
			contents->strangers++;
	} else if (strncmp(name, OWN_PREFIX, strlen(OWN_PREFIX)) != 0) {
		contents->files++;
		contents->bytes += (uint64_t)status.st_size;
		contents->strangers += !parent->is_trace && !parent->is_index;
	}
	return true;
}

struct ship_contents ship_survey(const char *path)
{
	struct ship_contents contents = { 0 };

	survey_entry(&(struct survey){ &contents, .folder = AT_FDCWD }, path);
	return contents;
}
