#include "drain/resume.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/os.h"

bool resume_channels(struct sources *sources, const struct journal *journal)
{
	for (uint64_t slot = 0; slot < LOAD(journal->channel_count); slot++) {
		const bool interrupted = LOAD(journal->committed) && journal->slot == slot;
		struct recorded_channel *channel = calloc(1, sizeof(*channel));

		if (!channel)
			return false;
		channel->slot = slot;
		channel->config = journal->channels[slot].config;
		channel->published = channel->tally =
			interrupted ? journal->tally : journal->channels[slot].tally;
		channel->next = sources->channels;
		sources->channels = channel;
	}
	return true;
}

static void redo(struct sources *sources, struct journal *journal, struct undo_log log)
{
	struct lane *found = NULL;

	LIST_FOR_EACH(source, sources->first)
		LIST_FOR_EACH(lane, source->lanes)
			if (!strcmp(source->name.text, journal->lane.set.text) &&
			    lane->index == journal->lane.index &&
			    !lane->spare_file == !journal->lane.spare)
				found = lane;
	journal_redo(journal, log, found ? found->ring.shared : NULL);
	if (found)
		lane_resume(found);
}

static void settle(struct sources *sources, struct journal *journal, struct undo_log log)
{
	if (LOAD(journal->committed) == log.number)
		redo(sources, journal, log);
	else
		journal_undo(log, sources->chunk.sink != NULL);
}

struct search {
	struct schema *schema;
	char parent[PATH_MAX];
	const char *prefix;
	size_t prefix_length;
};

static bool try_folder(void *context, const char *name)
{
	const struct search *search = context;
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", search->parent, name);
	return strncmp(name, search->prefix, search->prefix_length) != 0 ||
	       !ctf_trace_resume(&search->schema->output, path);
}

/* The name of a process's folder ends in the time at which the last daemon first saw it. */
static void find_trace(const char *chunk, struct schema *schema)
{
	const char *last = strrchr(schema->subpath, '/');
	const size_t dated = schema->key.token ? sizeof("20260101-120000") - 1 : 0;
	struct search search = { schema, "", last + 1, strlen(last + 1) - dated };

	snprintf(search.parent, sizeof(search.parent), "%s/%.*s", chunk,
		 (int)(last - schema->subpath), schema->subpath);

	AUTO_CLOSE int parent = os_open_directory(AT_FDCWD, search.parent);
	if (parent >= 0)
		os_list_directory(parent, try_folder, &search);
}

/* The journal may be naming the other folder, so this one is known by its metadata. */
static void find_kernel_trace(struct sources *sources, struct schema *schema)
{
	struct search search = { schema, "", KERNEL_FOLDER, strlen(KERNEL_FOLDER) };
	AUTO_CLOSE int parent = os_open_directory(AT_FDCWD, sources->output);

	snprintf(search.parent, sizeof(search.parent), "%s", sources->output);
	if (parent >= 0)
		os_list_directory(parent, try_folder, &search);
	if (schema->output.folder.path)
		sources->kernel_chunk.path = strdup(schema->output.folder.path);
}

static bool names_kernel_trace(const char *chunk)
{
	const char *last = strrchr(chunk, '/');

	return last && !strncmp(last + 1, KERNEL_FOLDER, strlen(KERNEL_FOLDER));
}

void resume_draining(struct sources *sources, struct journal *journal, struct helper_logs *logs)
{
	struct stat status;

	settle(sources, journal, journal_own_log(journal));
	for (uint32_t helper = 0; logs && helper < JOURNAL_HELPERS; helper++)
		settle(sources, journal, journal_helper_log(logs, helper));
	/* Its log is gone, but its files have what it wrote. */
	if (LOAD(journal->committed))
		redo(sources, journal, journal_own_log(journal));

	if (!sources->output || !*journal->chunk)
		return;
	if (!names_kernel_trace(journal->chunk) && !stat(journal->chunk, &status))
		sources->chunk.path = strdup(journal->chunk);
	LIST_FOR_EACH(schema, sources->schemas)
		if (schema->key.kernel)
			find_kernel_trace(sources, schema);
		else if (sources->chunk.path)
			find_trace(sources->chunk.path, schema);
	if (!sources->chunk.path)
		snprintf(journal->chunk, sizeof(journal->chunk), "%s",
			 sources->kernel_chunk.path ?: "");
}
