#include "tracer/sink.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/os.h"
#include "base/rundir.h"
#include "base/text.h"
#include "shm/process_file.h"
#include "shm/ticks.h"
#include "tracer/heap.h"
#include "tracer/room.h"
#include "tracer/spare.h"

enum {
	MAX_ORPHANED_FILES = 64
};

struct sink *sinks;
static bool may_block;

void sinks_init(void)
{
	const char *choice = secure_getenv("FURROW_ALLOW_BLOCKING");

	may_block = choice ? !text_means_off(choice) : !!secure_getenv("LTTNG_UST_ALLOW_BLOCKING");
	ring_files_only_write();
}

struct sink_moment sink_moment_now(void)
{
	return (struct sink_moment){ ticks_now(), os_monotonic_ns() };
}

static void take_mark(struct sink *sink)
{
	sink->ordinal = atomic_fetch_add(&sink->file->joined, 1);
	sink->joined_at = sink_moment_now();
}

void sinks_after_fork(void)
{
	LIST_FOR_EACH(sink, sinks) {
		sink->disowned = sink->file && sink->channel.flags & CHANNEL_PER_PROCESS;
		sink->joined = false;
		if (sink->file && !sink->disowned)
			take_mark(sink);
	}
}

static void release(void *memory)
{
	struct sink *sink = memory;

	spares_unmap(sink);
	heap_free((void *)sink->spares);
	ring_file_unmap(sink->file, &sink->channel.geometry);
	if (sink->gate)
		munmap((void *)sink->gate, sizeof(*sink->gate));
	context_plan_release(sink->contexts);
	if (!sink->disowned)
		presence_forget_channel(sink->presence, sink->channel.id);
}

static struct sink *find_or_add(struct presence *presence, const struct state_session *session,
				const struct state_channel *channel)
{
	LIST_FOR_EACH(sink, sinks)
		if (sink->presence == presence && sink->channel.id == channel->id &&
		    !sink->disowned)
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
	sink->session = session->id;
	sink->channel = *channel;
	sink->blocking_timeout_us = may_block ? channel->blocking_timeout_us : 0;
	sink->garbage = (struct garbage){ .memory = sink, .release = release };
	LIST_APPEND(sinks, sink);
	return sink;
}

static bool is_tracked(const struct state_track *track)
{
	const uint32_t own[TRACK_ATTRIBUTES] = {
		[TRACK_VPID] = (uint32_t)getpid(), [TRACK_VUID] = getuid(), [TRACK_VGID] = getgid()
	};
	const size_t count = (state_body_size(track) - sizeof(*track)) / sizeof(track->values[0]);

	for (size_t i = 0; i < count && track->attribute < TRACK_ATTRIBUTES; i++)
		if (track->values[i] == own[track->attribute])
			return true;
	return false;
}

/* Says whether it began or ceased to record. */
static bool take_up(struct sink *sink, const struct state_session *session, bool wanted)
{
	const bool was_recording = sink->recording, was_joined = sink->joined;

	/* A state that can no longer be read would keep it for ever. */
	sink->published = !sink->gate || !LOAD(sink->gate->ended);
	sink->recording = sink->published && wanted;
	sink->joined = sink->recording && session->active;
	sink->dump_due = sink->joined && (!was_joined || sink->statedump != session->statedump);
	sink->statedump = session->statedump;
	sink->mapping_tried = false;
	context_plan_release(TAKE(sink->contexts, NULL));
	return sink->recording != was_recording;
}

bool sinks_apply(struct presence *presence, struct state_cursor state, bool join_stopped)
{
	const struct state_session *session = NULL;
	struct sink *current = NULL;
	bool wanted = false, changed = false;
	enum state_tag tag;

	LIST_FOR_EACH(sink, sinks)
		if (sink->presence == presence)
			sink->published = false;

	for (const void *body; (body = state_next(&state, &tag));) {
		if (tag == STATE_SESSION) {
			session = body;
			wanted = session->active || join_stopped;
			current = NULL;
		} else if (tag == STATE_TRACK) {
			wanted = wanted && is_tracked(body);
		} else if (tag == STATE_CHANNEL && session) {
			current = find_or_add(presence, session, body);
			if (!current)
				continue;
			changed |= take_up(current, session, wanted);
			current->items = (struct state_cursor){ state.at, state.at };
		} else if (current) {
			current->items.end = state.at;
			if (tag == STATE_CONTEXT && !context_plan_add(&current->contexts, body))
				presence_report(presence,
						"has a libfurrow that cannot add the context %s",
						(const char *)body);
		}
	}

	LIST_FOR_EACH(sink, sinks)
		if (!sink->published) {
			sink->recording = sink->dump_due = false;
			changed = true;
		}
	return changed;
}

static bool is_active(struct state_cursor state, uint64_t id)
{
	enum state_tag tag;

	for (const struct state_session *session; (session = state_next(&state, &tag));)
		if (tag == STATE_SESSION && session->id == id)
			return session->active;
	return false;
}

bool sinks_would_stop(const struct presence *presence, struct state_cursor state)
{
	uint64_t checked = 0;

	LIST_FOR_EACH(sink, sinks)
		if (sink->presence == presence && sink->joined &&
		    TAKE(checked, sink->session) != sink->session && !is_active(state, checked))
			return true;
	return false;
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

/* In a user namespace a user has another number, which on the outside may be somebody else's. */
static struct ring_name name_for_user(int folder, uint64_t channel)
{
	const struct ring_name inner = ring_name_for_user(channel, geteuid());
	struct stat status;

	/* Its own daemon may be on either side, and has made the file. */
	if (!fstatat(folder, inner.text, &status, AT_SYMLINK_NOFOLLOW) &&
	    status.st_uid == geteuid())
		return inner;
	return ring_name_for_user(channel, rundir_outer_uid());
}

static bool count_file(void *count, const char *name)
{
	(void)name;
	return ++*(int *)count < MAX_ORPHANED_FILES;
}

/* Only a daemon removes the rings of processes that have ended. */
static bool rings_pile_up(int folder)
{
	AUTO_CLOSE int gate = os_open_regular(folder, GATE_FILE, O_RDONLY);
	struct statfs space;
	int count = 0;

	if (gate < 0 || process_file_alive(gate))
		return false;
	os_list_directory(folder, count_file, &count);
	return count == MAX_ORPHANED_FILES ||
	       (!fstatfs(folder, &space) && space.f_bavail < space.f_blocks / 2);
}

static bool map_rings(struct sink *sink)
{
	AUTO_CLOSE int folder = os_open_path(sink->folder);
	const struct state_channel *channel = &sink->channel;

	if (folder < 0)
		return false;
	if (!sink->gate)
		sink->gate = map_gate(folder);
	if (sink->gate && !sink->spares)
		sink->spares = heap_alloc(MAX_SPARE_RINGS * sizeof(*sink->spares));
	if (!sink->spares)
		return false;

	/* Without a process file it would count as dead at once, so it shares its user's rings. */
	sink->token = channel->flags & CHANNEL_PER_PROCESS && !rings_pile_up(folder)
			      ? sink->presence->file->token
			      : 0;
	sink->name = sink->token ? ring_name_for_process(channel->id, sink->token)
				 : name_for_user(folder, channel->id);
	sink->file = ring_file_join(folder, sink->name.text, &channel->geometry, sink->token);
	if (!sink->file && errno == EPERM) {
		/* Somebody else took this user's name. Nobody can guess this one. */
		sink->name = ring_name_for_process(channel->id, os_unique_id());
		sink->file =
			ring_file_join(folder, sink->name.text, &channel->geometry, sink->token);
	}
	if (sink->file)
		take_mark(sink);
	if (sink->file && sink->token)
		gate_wake_daemon(sink->gate);
	return sink->file;
}

void sink_map(struct sink *sink)
{
	if (sink->mapping_tried)
		return;
	sink->mapping_tried = true;
	if (!sink->file && !map_rings(sink)) {
		presence_report(sink->presence, "could not map a channel's buffers: %s",
				strerrordesc_np(errno));
		return;
	}
	if (!thread_has_rseq())
		spares_prepare(sink);
	if (sizeof(void *) < 8 && !LOAD(sink->spares[0]))
		presence_report(sink->presence,
				"is a 32-bit program and could not map a ring of %" PRIu64 " MiB: "
				"use smaller or fewer sub-buffers",
				ring_size(&sink->channel.geometry) / MIB);
	context_plan_probe(sink->contexts, sink->presence);
	if (sink->channel.blocking_timeout_us && !may_block)
		presence_report(sink->presence,
				"does not wait for room in a blocking channel: run it with "
				"FURROW_ALLOW_BLOCKING=1 or LTTNG_UST_ALLOW_BLOCKING=1");
}
