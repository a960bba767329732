#include "tracer/sink.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/rundir.h"
#include "rules/glob.h"
#include "shm/process_file.h"
#include "tracer/heap.h"
#include "tracer/spare.h"

struct sink *sinks;

static void release(void *memory)
{
	struct sink *sink = memory;

	spares_unmap(sink);
	heap_free((void *)sink->spares);
	ring_file_unmap(sink->file, &sink->channel.geometry);
	if (sink->gate)
		munmap((void *)sink->gate, sizeof(*sink->gate));
	presence_forget_channel(sink->presence, sink->channel.id);
}

static struct sink *find_or_add(struct presence *presence, const struct state_session *session,
				const struct state_channel *channel)
{
	LIST_FOR_EACH(sink, sinks)
		if (sink->presence == presence && sink->channel.id == channel->id)
			return sink;
	if (!ring_geometry_valid(&channel->geometry) || !channel->geometry.catalogue_size ||
	    !channel->cpus)
		return NULL;

	const size_t size =
		strlen(presence->path) + sizeof("/" RUNDIR_SESSIONS "/") + sizeof(struct id_name);
	struct sink *sink = heap_alloc(sizeof(*sink) + size);
	if (!sink) {
		presence_report(presence, "had no memory to join a session");
		return NULL;
	}
	snprintf(sink->folder, size, "%s/" RUNDIR_SESSIONS "/%s", presence->path,
		 id_name(session->id).text);
	sink->presence = presence;
	sink->channel = *channel;
	sink->garbage = (struct garbage){ .memory = sink, .release = release };
	LIST_APPEND(sinks, sink);
	return sink;
}

static void add_context(struct sink *sink, const char *name)
{
	const struct context_type *type = context_find(name);

	if (!type || sink->context_count == MAX_CONTEXTS) {
		presence_report(sink->presence, "has a libfurrow that lacks the context %s", name);
		return;
	}

	const uint32_t end = type->offset + type->field.size * LARGER(type->field.count, 1);
	sink->context_fields[sink->context_count] = type->field;
	sink->context_places[sink->context_count++] = type->offset;
	sink->context_size = LARGER(sink->context_size, (uint32_t)round_up(end, 8));
}

void sinks_apply(struct presence *presence, struct state_cursor state, bool join_stopped)
{
	const struct state_session *session = NULL;
	struct sink *current = NULL;
	enum state_tag tag;

	LIST_FOR_EACH(sink, sinks)
		if (sink->presence == presence)
			sink->published = sink->recording = false;

	for (const void *body; (body = state_next(&state, &tag));) {
		if (tag == STATE_SESSION) {
			session = body;
			current = NULL;
		} else if (tag == STATE_CHANNEL && session) {
			current = find_or_add(presence, session, body);
			if (!current)
				continue;
			/* A state that can no longer be read would keep it for ever. */
			current->published = !current->gate || !LOAD(current->gate->ended);
			current->recording =
				current->published && (session->active || join_stopped);
			current->items = (struct state_cursor){ state.at, state.at };
			current->context_count = current->context_size = 0;
			current->mapping_tried = false;
		} else if (current) {
			current->items.end = state.at;
			if (tag == STATE_CONTEXT)
				add_context(current, body);
		}
	}
}

void sinks_retire(void)
{
	for (struct sink **link = &sinks; *link;) {
		struct sink *sink = *link;

		if (sink->published) {
			link = &sink->next;
			continue;
		}
		*link = sink->next;
		garbage_add(&sink->garbage);
	}
}

bool sink_wants(const struct sink *sink, const struct furrow_event *event)
{
	const int level = SMALLER(LARGER(event->level, FURROW_EMERG), FURROW_DEBUG);
	const size_t length = strlen(event->name);
	struct state_cursor items = sink->items;
	enum state_tag tag;

	for (const struct state_rule *rule; sink->recording && (rule = state_next(&items, &tag));)
		if (tag == STATE_RULE && rule->levels & 1U << level &&
		    glob_matches(rule->pattern, event->name, length))
			return true;
	return false;
}

static const struct shm_gate *map_gate(int folder)
{
	AUTO_CLOSE int fd = os_open_regular(folder, GATE_FILE, O_RDONLY);
	struct shm_gate copy;

	if (fd < 0)
		return NULL;
	if (pread(fd, &copy, sizeof(copy), 0) != sizeof(copy) ||
	    !shm_magic_is(copy.magic, SHM_KIND_GATE)) {
		errno = EPROTO;
		return NULL;
	}

	const void *gate = mmap(NULL, sizeof(copy), PROT_READ, MAP_SHARED, fd, 0);
	return gate == MAP_FAILED ? NULL : gate;
}

static bool map_rings(struct sink *sink)
{
	AUTO_CLOSE int folder = os_open_directory(AT_FDCWD, sink->folder);
	const struct state_channel *channel = &sink->channel;

	if (folder < 0)
		return false;
	if (!sink->gate)
		sink->gate = map_gate(folder);
	if (sink->gate && !sink->spares)
		sink->spares = heap_alloc(MAX_SPARE_RINGS * sizeof(*sink->spares));
	if (!sink->spares)
		return false;

	sink->name = ring_name_for_user(channel->id, geteuid());
	sink->file = ring_file_join(folder, sink->name.text, &channel->geometry, 0);
	if (!sink->file && errno == EPERM) {
		/* Somebody else took this user's name. Nobody can guess this one. */
		sink->name = ring_name_for_process(channel->id, os_unique_id());
		sink->file = ring_file_join(folder, sink->name.text, &channel->geometry, 0);
	}
	return sink->file;
}

void sink_map(struct sink *sink)
{
	if (sink->file || sink->mapping_tried)
		return;
	sink->mapping_tried = true;
	if (!map_rings(sink))
		presence_report(sink->presence, "could not map a channel's buffers: %s",
				strerrordesc_np(errno));
	else if (!thread_has_rseq())
		spares_prepare(sink);
}
