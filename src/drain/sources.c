#include "drain/sources.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/os.h"
#include "drain/journal.h"
#include "drain/mend.h"
#include "shm/process_file.h"

#define ROLL_CALL_INTERVAL (100 * NS_PER_MS)
/* A flight recorder keeps the rings of this many ended processes, and of fewer if they are large.
 */
#define KEPT_BYTES (256 * MIB)

enum {
	KEPT_PROCESSES = 64,
	MAX_REPLACEMENTS = 16,
	ABANDONED_AFTER_SECONDS = 60,
};

struct scan {
	struct sources *sources;
	int folder;
};

static struct schema *schema_for(struct sources *sources, const struct source *source)
{
	const bool per_process = source->channel->config.flags & CHANNEL_PER_PROCESS;
	struct schema_key key = { .kernel = source->channel->config.flags & CHANNEL_KERNEL,
				  .uid = source->uid };

	/* Without a token, the rings are shared by processes that could have none of their own. */
	key.token = per_process ? source->file->token : 0;
	if (key.token) {
		key.pid = source->file->pid;
		memcpy(key.process_name, source->file->process_name, sizeof(key.process_name) - 1);
	}
	LIST_FOR_EACH(schema, sources->schemas)
		if (schema->key.kernel == key.kernel && schema->key.uid == key.uid &&
		    schema->key.token == key.token && schema->key.pid == key.pid)
			return schema;

	struct schema *schema = schema_new(sources->origin, &key,
					   key.kernel ? &sources->kernel_chunk : &sources->chunk);
	if (schema) {
		schema->keep_descriptions = sources->keep_descriptions;
		schema->next = TAKE(sources->schemas, schema);
	}
	return schema;
}

static void try_later(struct sources *sources)
{
	sources->scan_again = sources->starved = true;
}

/* Zero if there is no such file. */
static ino_t inode_of(int folder, const char *name)
{
	struct stat status;

	return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) ? 0 : status.st_ino;
}

static struct source *add_source(const struct scan *scan, struct recorded_channel *channel,
				 const char *name)
{
	struct sources *sources = scan->sources;
	struct source *source =
		source_open(scan->folder, name, sources->read_only ? O_RDONLY : O_RDWR, channel);
	if (!source) {
		if (errno == EPROTO || errno == EACCES)
			tally_note_damage(&channel->tally);
		if (errno == ENOMEM || errno == EMFILE || errno == ENFILE)
			try_later(sources);
		return NULL;
	}
	source->inode = inode_of(scan->folder, name);
	source->schema = schema_for(sources, source);
	if (!source->schema) {
		source_free(source);
		try_later(sources);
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

static struct source *find_source(const struct sources *sources, const char *name)
{
	struct source *source = sources->first;

	while (source && strcmp(source->name.text, name) != 0)
		source = source->next;
	return source;
}

/* Applications can put any file in the folder, but none that passes for the kernel's. */
static struct source *add_user_source(const struct scan *scan, uint64_t id, const char *name)
{
	for (struct recorded_channel *channel = scan->sources->channels; channel;
	     channel = channel->next)
		if (channel->config.id == id && !(channel->config.flags & CHANNEL_KERNEL))
			return add_source(scan, channel, name);
	return NULL;
}

static void add_kernel_sources(const struct scan *scan)
{
	for (struct recorded_channel *channel = scan->sources->channels; channel;
	     channel = channel->next) {
		if (!(channel->config.flags & CHANNEL_KERNEL))
			continue;

		const struct ring_name name = kernel_ring_name(channel->config.id);
		if (!find_source(scan->sources, name.text))
			add_source(scan, channel, name.text);
	}
}

/*
 * systemd's RemoveIPC takes a user's files away, and the next program makes them anew. The old
 * rings lose their name but are still read, since programs may have them mapped. Returns whether
 * that has happened.
 */
static bool give_way_if_replaced(struct source *source, int folder)
{
	const ino_t inode = source->schema->key.token ? 0 : inode_of(folder, source->name.text);

	if (!inode || inode == source->inode)
		return false;
	if (source->ordinal < MAX_REPLACEMENTS) {
		source->name = (struct ring_name){ 0 };
		return true;
	}
	source->inode = inode;
	source->channel->tally.lost[LOSS_DAMAGED]++;
	source->lanes->unreported_losses++;
	return false;
}

static bool visit(void *context, const char *name)
{
	const struct scan *scan = context;
	struct ring_name set;
	uint64_t channel;
	int spare;

	if (*name == '.' && !scan->sources->read_only)
		remove_if_abandoned(scan->folder, name);
	if (!ring_name_parse(name, &channel, &set, &spare))
		return true;

	struct source *source = find_source(scan->sources, set.text);
	if (!source || give_way_if_replaced(source, scan->folder))
		source = add_user_source(scan, channel, set.text);
	if (source && spare >= 0 && !source_add_spare(source, scan->folder, name, (uint32_t)spare))
		scan->sources->scan_again = true;
	return true;
}

static bool folder_has_changed(struct sources *sources)
{
	/* A second change within the kernel's tick leaves the same time. */
	const int64_t tick_ns = 20 * NS_PER_MS;
	struct timespec now;
	struct stat status;

	clock_gettime(CLOCK_REALTIME, &now);
	if (stat(sources->folder, &status) ||
	    (!sources->scan_again &&
	     !memcmp(&status.st_ctim, &sources->folder_changed, sizeof(status.st_ctim))))
		return false;
	sources->folder_changed = status.st_ctim;
	sources->scan_again = llabs((now.tv_sec - status.st_ctim.tv_sec) * (int64_t)NS_PER_S +
				    now.tv_nsec - status.st_ctim.tv_nsec) < tick_ns;
	return true;
}

static void scan_folder(struct sources *sources)
{
	AUTO_CLOSE int folder = os_open_path(sources->folder);
	struct scan scan = { sources, folder };

	if (folder >= 0)
		add_kernel_sources(&scan);
	if (folder < 0 || !os_list_directory(folder, visit, &scan))
		sources->scan_again = true;
}

/* Returns whether a process with rings of its own has ended. */
static bool call_the_roll(struct sources *sources, bool all)
{
	AUTO_CLOSE int processes = os_open_directory(AT_FDCWD, sources->processes);
	const uint64_t before = sources->deaths;

	if (processes < 0)
		return false;
	LIST_FOR_EACH(source, sources->first)
		source_release_spares(source, processes);
	LIST_FOR_EACH(schema, all ? sources->schemas : NULL)
		if (schema->key.token && !schema->ended &&
		    process_proven_dead(processes, schema->key.token))
			schema->ended = ++sources->deaths;
	return sources->deaths != before;
}

static void mend_all(struct sources *sources)
{
	AUTO_CLOSE int folder = os_open_path(sources->folder);

	LIST_FOR_EACH(source, sources->first)
		mend_source(source, folder);
}

void sources_act_as_owner(struct sources *sources)
{
	struct error error;

	while (!credentials_assume(&sources->owner, &error))
		sleep(1);
}

void sources_refresh(struct sources *sources, bool thorough)
{
	const uint64_t now = os_monotonic_ns();
	const bool changed = folder_has_changed(sources) || thorough;
	const bool roll_due = thorough || now >= sources->next_roll_call;

	if (!changed && !roll_due)
		return;
	credentials_restore();
	if (changed)
		scan_folder(sources);
	/* A process may have made more rings between that scan and its end. */
	if (!sources->read_only && call_the_roll(sources, roll_due))
		scan_folder(sources);
	if (roll_due && !sources->read_only)
		mend_all(sources);
	if (roll_due)
		sources->next_roll_call = now + ROLL_CALL_INTERVAL;
	sources_act_as_owner(sources);
}

static void remove_schema(struct sources *sources, struct schema *schema)
{
	credentials_restore();

	AUTO_CLOSE int folder = os_open_path(sources->folder);
	for (struct source **link = &sources->first; *link;) {
		if ((*link)->schema != schema) {
			link = &(*link)->next;
			continue;
		}
		source_unlink(*link, folder);
		source_free(TAKE(*link, (*link)->next));
	}
	sources_act_as_owner(sources);
	/* Not before its rings are gone, or a new daemon could add to it. */
	ctf_trace_seal(&schema->output);
	schema_free(schema);
}

/* The memory of a process's rings, or zero if they hold nothing. */
static uint64_t worth_keeping(const struct sources *sources, const struct schema *schema)
{
	uint64_t bytes = 0;
	bool holds_any = false;

	LIST_FOR_EACH(source, sources->first)
		LIST_FOR_EACH(lane, source->schema == schema ? source->lanes : NULL) {
			bytes += lane->ring.size;
			holds_any |= LOAD(lane->ring.shared->head) != lane->position;
		}
	return holds_any ? bytes : 0;
}

/* Returns the one that ended first, if too much is kept. */
static struct schema *one_too_many(const struct sources *sources)
{
	struct schema *oldest = NULL;
	uint64_t bytes = 0, count = 0;

	LIST_FOR_EACH(schema, sources->schemas) {
		if (!schema->ended)
			continue;
		bytes += schema->kept_bytes;
		count++;
		if (!oldest || schema->ended < oldest->ended)
			oldest = schema;
	}
	return count > KEPT_PROCESSES || (count > 1 && bytes > KEPT_BYTES) ? oldest : NULL;
}

void sources_retire(struct sources *sources, bool keep_latest)
{
	for (bool again = sources->deaths; again;) {
		again = false;
		for (struct schema **link = &sources->schemas; *link;) {
			struct schema *schema = *link;

			if (schema->ended && keep_latest && !schema->kept_bytes)
				schema->kept_bytes = worth_keeping(sources, schema);
			if (schema->ended && (!keep_latest || !schema->kept_bytes ||
					      schema == one_too_many(sources))) {
				remove_schema(sources, TAKE(*link, schema->next));
				again = keep_latest;
			} else {
				link = &schema->next;
			}
		}
	}
}

bool sources_await_deaths(const struct sources *sources)
{
	LIST_FOR_EACH(schema, sources->schemas)
		if (schema->key.token && !schema->ended)
			return true;
	return false;
}

void sources_free(struct sources *sources)
{
	while (sources->first)
		source_free(TAKE(sources->first, sources->first->next));
	while (sources->schemas)
		schema_free(TAKE(sources->schemas, sources->schemas->next));
	for (struct recorded_channel *channel = sources->channels; channel;)
		free(TAKE(channel, channel->next));
	ctf_folder_free(&sources->chunk);
	ctf_folder_free(&sources->kernel_chunk);
	free(sources->folder);
	free(sources->processes);
	free(sources->output);
}
