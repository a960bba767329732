#include "analysis/recover.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/os.h"
#include "drain/resume.h"
#include "drain/snapshot.h"

enum {
	MAX_DEPTH = 6
};

struct search {
	const char *path;
	int depth;
	struct buffer *found; /* Paths, each with its terminator. */
	unsigned *count;
};

static void search_folder(const struct search *search);

static bool search_entry(void *context, const char *name)
{
	const struct search *parent = context;
	AUTO_BUFFER struct buffer path = { 0 };

	buffer_printf(&path, "%s/%s", parent->path, name);
	if (!path.failed)
		search_folder(&(struct search){ path.data, parent->depth + 1, parent->found,
						parent->count });
	parent->found->failed |= path.failed;
	return true;
}

static void search_folder(const struct search *search)
{
	const int follow = search->depth ? O_NOFOLLOW : 0;
	AUTO_CLOSE int folder = open(search->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | follow);

	if (folder < 0)
		return;
	if (!faccessat(folder, JOURNAL_FILE, F_OK, 0) || errno == EACCES) {
		buffer_append(search->found, search->path, strlen(search->path) + 1);
		++*search->count;
	} else if (search->depth < MAX_DEPTH) {
		os_list_directory(folder, search_entry, (void *)search);
	}
}

/* Goes back to the oldest record that is still whole, whether or not it had been drained. */
static void rewind_lane(struct lane *lane)
{
	const uint64_t head = LOAD(lane->ring.shared->head);
	const uint64_t oldest = ring_oldest_intact(&lane->ring, head);

	/* Writers may still be at work, and are free to write over what was drained. */
	if (oldest <= lane->position) {
		lane->ring.overwrite = true;
		lane->position =
			LARGER(LARGER(oldest, ring_origin(lane->ring.size)), lane->cleared);
	}
	if (!lane->cleared) {
		memset(lane->losses_seen, 0, sizeof(lane->losses_seen));
		lane->unreported_losses = 0;
	}
}

static bool rescue(struct sources *sources, struct drain *drain, const char *output,
		   struct recovery *recovery, struct error *error)
{
	uint64_t recorded;

	if (!resume_channels(sources, drain->journal))
		return fail_memory(error);
	for (struct recorded_channel *channel = sources->channels; channel; channel = channel->next)
		channel->tally = (struct tally){ 0 };
	sources_refresh(sources, true);
	LIST_FOR_EACH(source, sources->first)
		LIST_FOR_EACH(lane, source->lanes)
			rewind_lane(lane);
	if (!snapshot_take(sources, drain, output, NULL, 0, &recorded, error))
		return false;
	recovery->sessions++;
	recovery->recorded += recorded;
	for (struct recorded_channel *channel = sources->channels; channel; channel = channel->next)
		recovery->damaged += channel->tally.lost[LOSS_DAMAGED];
	return true;
}

static bool recover_session(const char *folder, const char *output, bool one_of_several,
			    struct recovery *recovery, struct error *error)
{
	AUTO_FREE struct drain *drain = calloc(1, sizeof(*drain));
	struct sources sources = { .owner.uid = geteuid(), .read_only = true };
	AUTO_BUFFER struct buffer path = { 0 };
	_Atomic uint64_t heartbeat = 0;

	if (!drain)
		return fail_memory(error);

	struct journal *journal = journal_open(folder, JOURNAL_READ, error);
	if (!journal)
		return false;
	drain_init(drain, journal, &heartbeat);
	drain->clock.stopped = strcmp(journal->origin.boot_id, os_boot_id().text) != 0;
	sources.origin = &journal->origin;
	sources.folder = strdup(folder);
	buffer_printf(&path, "%s%s", output, one_of_several ? strrchr(folder, '/') : "");

	const bool rescued = sources.folder && !path.failed
				     ? rescue(&sources, drain, path.data, recovery, error)
				     : fail_memory(error);
	sources_free(&sources);
	buffer_free(&drain->window);
	journal_close(journal);
	return rescued;
}

bool recover(const char *path, const char *output, struct recovery *recovery, struct error *error)
{
	AUTO_BUFFER struct buffer found = { 0 };
	unsigned count = 0;
	bool whole = true;

	*recovery = (struct recovery){ 0 };
	if (access(path, R_OK | X_OK))
		return fail_errno(error, "cannot look into %s", path);
	search_folder(&(struct search){ path, 0, &found, &count });
	if (found.failed)
		return fail_memory(error);
	if (!count)
		return fail(error, "no-session",
			    "there are no ring files of furrow's in %s; give the --shm-path of a "
			    "session that was not destroyed",
			    path);
	/* One damaged session must not cost the others. */
	for (const char *folder = found.data; folder < found.data + found.size;
	     folder += strlen(folder) + 1)
		whole &= recover_session(folder, output, count > 1, recovery, error);
	return whole;
}
