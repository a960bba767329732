#include "daemon/sources.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/os.h"

enum {
	ABANDONED_AFTER_SECONDS = 60
};

struct scan {
	struct sources *sources;
	int folder;
};

static struct schema *schema_for(struct sources *sources, uid_t uid)
{
	LIST_FOR_EACH(schema, sources->schemas)
		if (schema->uid == uid)
			return schema;

	struct schema *schema = schema_new(&sources->origin, uid, sources->output);
	if (schema)
		schema->next = TAKE(sources->schemas, schema);
	return schema;
}

static struct source *add_source(const struct scan *scan, uint64_t channel_id, const char *name)
{
	struct sources *sources = scan->sources;
	struct recorded_channel *channel = sources->channels;

	while (channel && channel->config.id != channel_id)
		channel = channel->next;
	if (!channel)
		return NULL;

	struct source *source = source_open(scan->folder, name, channel);
	if (!source) {
		sources->scan_again |= errno == ENOMEM || errno == EMFILE || errno == ENFILE;
		return NULL;
	}
	source->schema = schema_for(sources, source->uid);
	if (!source->schema) {
		source_free(source);
		sources->scan_again = true;
		return NULL;
	}
	LIST_FOR_EACH(other, sources->first)
		source->ordinal += other->channel == channel && other->schema == source->schema;
	source->next = TAKE(sources->first, source);
	return source;
}

/* The unfinished file of a process that was killed while making it. */
static void remove_if_abandoned(int folder, const char *name)
{
	struct stat status;

	if (!fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) &&
	    status.st_ctime + ABANDONED_AFTER_SECONDS < time(NULL))
		unlinkat(folder, name, 0);
}

static bool visit(void *context, const char *name)
{
	const struct scan *scan = context;
	struct source *source = scan->sources->first;
	struct ring_name set;
	uint64_t channel;
	int spare;

	if (*name == '.')
		remove_if_abandoned(scan->folder, name);
	if (!ring_name_parse(name, &channel, &set, &spare))
		return true;
	while (source && strcmp(source->name.text, set.text) != 0)
		source = source->next;
	if (!source)
		source = add_source(scan, channel, set.text);
	if (source && spare >= 0 && !source_add_spare(source, scan->folder, name, (uint32_t)spare))
		scan->sources->scan_again = true;
	return true;
}

bool sources_scan(struct sources *sources, bool thorough)
{
	/* A second change within the kernel's tick leaves the same time. */
	const int64_t tick_ns = 20 * NS_PER_MS;
	struct timespec now;
	struct stat status;

	clock_gettime(CLOCK_REALTIME, &now);
	if (stat(sources->folder, &status) ||
	    (!thorough && !sources->scan_again &&
	     !memcmp(&status.st_ctim, &sources->folder_changed, sizeof(status.st_ctim))))
		return false;
	sources->folder_changed = status.st_ctim;
	sources->scan_again = llabs((now.tv_sec - status.st_ctim.tv_sec) * (int64_t)NS_PER_S +
				    now.tv_nsec - status.st_ctim.tv_nsec) < tick_ns;

	AUTO_CLOSE int folder = os_open_directory(AT_FDCWD, sources->folder);
	if (folder < 0 || !os_list_directory(folder, visit, &(struct scan){ sources, folder }))
		sources->scan_again = true;
	return true;
}

void sources_free(struct sources *sources)
{
	while (sources->first)
		source_free(TAKE(sources->first, sources->first->next));
	while (sources->schemas)
		schema_free(TAKE(sources->schemas, sources->schemas->next));
	for (struct recorded_channel *channel = sources->channels; channel;)
		free(TAKE(channel, channel->next));
	free(sources->folder);
}
