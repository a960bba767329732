#include "relay/live/session.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/os.h"
#include "base/util.h"

struct live_session *session_new(const struct session_identity *identity, const char *folder)
{
	AUTO_FREE struct live_session *session = calloc(1, sizeof(*session));

	if (!session)
		return NULL;
	session->folder = strdup(folder);
	if (!session->folder)
		return NULL;
	session->identity = *identity;
	pthread_mutex_init(&session->lock, NULL);
	TAILQ_INIT(&session->traces);
	TAILQ_INIT(&session->files);
	TAILQ_INIT(&session->watches);
	return TAKE(session, NULL);
}

void session_free(struct live_session *session)
{
	for (struct live_file *file = TAILQ_FIRST(&session->files), *next; file; file = next) {
		next = TAILQ_NEXT(file, in_session);
		free(file);
	}
	for (struct live_trace *trace = TAILQ_FIRST(&session->traces), *next; trace; trace = next) {
		next = TAILQ_NEXT(trace, in_session);
		free(trace->path);
		free(trace);
	}
	pthread_mutex_destroy(&session->lock);
	free(session->folder);
	free(session);
}

size_t declarations_start(const char *text, size_t size)
{
	static const char first[] = "\nstream {\n";
	const char *found = size ? memmem(text, size, first, strlen(first)) : NULL;

	return found ? (size_t)(found - text) : size;
}

bool declarations_update(struct declarations *known, const char *text, size_t size)
{
	const size_t start = declarations_start(text, size);
	const bool grown = !known->size || (size - start >= known->size &&
					    hash_bytes(text + start, known->size) == known->hash);

	known->size = size - start;
	known->hash = known->size ? hash_bytes(text + start, known->size) : 0;
	return grown;
}

static void free_trace_if_unused(struct live_session *session, struct live_trace *trace)
{
	if (trace->expected || !TAILQ_EMPTY(&trace->files))
		return;
	TAILQ_REMOVE(&session->traces, trace, in_session);
	session->trace_count--;
	free(trace->path);
	free(trace);
}

static void drop_file(struct live_session *session, struct live_file *file)
{
	struct live_trace *trace = file->trace;

	if (--file->references)
		return;
	TAILQ_REMOVE(&trace->files, file, in_trace);
	free(file);
	free_trace_if_unused(session, trace);
}

static void finish_file(struct live_session *session, struct live_file *file)
{
	if (TAKE(file->finished, true))
		return;
	session->open_count--;
	session->finished_count++;
}

static void finish_files(struct live_session *session, struct live_trace *trace)
{
	struct live_file *file;

	TAILQ_FOREACH(file, &trace->files, in_trace)
		finish_file(session, file);
}

/* May free it. */
static void close_trace(struct live_session *session, struct live_trace *trace)
{
	finish_files(session, trace);
	trace->closed = true;
	trace->expected = false;
	free_trace_if_unused(session, trace);
}

/* Fails the viewers that have not heard of this file: they would miss it without a word. */
static void overrun(struct live_session *session, uint64_t file)
{
	struct live_watch *watch;

	TAILQ_FOREACH(watch, &session->watches, in_session)
		watch->overrun |= watch->next_file <= file;
}

static void forget_old_files(struct live_session *session)
{
	uint64_t wanted = UINT64_MAX;
	struct live_watch *watch;

	TAILQ_FOREACH(watch, &session->watches, in_session)
		if (!watch->overrun)
			wanted = SMALLER(wanted, watch->next_file);
	for (struct live_file *file = TAILQ_FIRST(&session->files), *next; file; file = next) {
		next = TAILQ_NEXT(file, in_session);
		if (session->open_count > LIVE_MAX_FILES)
			finish_file(session, file);
		else if (session->finished_count <=
			 (file->id < wanted ? LIVE_KEPT_FILES : LIVE_MAX_FILES))
			break;
		else if (file->finished) {
			overrun(session, file->id);
			TAILQ_REMOVE(&session->files, file, in_session);
			session->finished_count--;
			drop_file(session, file);
		}
	}
}

/* Keeps the busy ones in front. */
static struct live_trace *find_trace(struct live_session *session, const char *path, size_t size)
{
	struct live_trace *trace;

	TAILQ_FOREACH(trace, &session->traces, in_session)
		if (!trace->closed && !strncmp(trace->path, path, size) && !trace->path[size]) {
			TAILQ_REMOVE(&session->traces, trace, in_session);
			TAILQ_INSERT_HEAD(&session->traces, trace, in_session);
			break;
		}
	return trace;
}

static struct live_trace *add_trace(struct live_session *session, const char *path, size_t size)
{
	AUTO_FREE struct live_trace *trace = calloc(1, sizeof(*trace));

	if (!trace)
		return NULL;
	trace->path = strndup(path, size);
	if (!trace->path)
		return NULL;
	trace->revision = 1;
	TAILQ_INIT(&trace->files);
	TAILQ_INSERT_HEAD(&session->traces, trace, in_session);
	session->trace_count++;
	return TAKE(trace, NULL);
}

static const char *name_in(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static size_t folder_size(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (size_t)(slash - path) : 0;
}

/* `trace` is null if it is not known yet. */
static struct live_file *add_file(struct live_session *session, struct live_trace *trace,
				  const char *path, uint64_t start,
				  const struct ctf_packet_header *first)
{
	const size_t name_size = strlen(name_in(path)) + 1;
	struct live_file *file = calloc(1, sizeof(*file) + name_size);

	if (file && !trace)
		trace = add_trace(session, path, folder_size(path));
	if (!file || !trace) {
		free(file);
		overrun(session, UINT64_MAX);
		return NULL;
	}
	memcpy(file->name, name_in(path), name_size);
	file->trace = trace;
	file->id = session->next_file++;
	file->references = 1;
	file->start = file->end = start;
	file->stream_class = first->stream_class;
	file->instance = first->stream_instance;
	TAILQ_INSERT_HEAD(&trace->files, file, in_trace);
	TAILQ_INSERT_TAIL(&session->files, file, in_session);
	session->open_count++;
	return file;
}

void session_adopt(struct live_session *session, const char *path, uint64_t size,
		   const struct ctf_packet_header *first)
{
	struct live_trace *trace = find_trace(session, path, folder_size(path));
	struct live_file *file = add_file(session, trace, path, 0, first);

	if (!file)
		return;
	file->end = size;
	finish_file(session, file);
	forget_old_files(session);
}

/* The size of "NAME_" in "NAME_12", or zero. */
static size_t before_number(const char *name, size_t size)
{
	size_t at = size;

	while (at && isdigit((unsigned char)name[at - 1]))
		at--;
	return at && at < size && name[at - 1] == '_' ? at : 0;
}

/*
 * Under a size limit CHANNEL_STREAM_1 follows CHANNEL_STREAM_0, and no change says that this one is
 * finished. A wrong guess costs only another run.
 */
static void finish_predecessors(struct live_session *session, const struct live_file *newest,
				uint64_t begin)
{
	const size_t stem = before_number(newest->name, strlen(newest->name));

	if (!stem || !before_number(newest->name, stem - 1))
		return;
	for (struct live_file *file = TAILQ_NEXT(newest, in_trace); file;
	     file = TAILQ_NEXT(file, in_trace))
		if (!file->finished && file->stream_class == newest->stream_class &&
		    file->last.end <= begin + 1 && !strncmp(file->name, newest->name, stem))
			finish_file(session, file);
}

static struct live_file *find_file(const struct live_trace *trace, const char *name)
{
	struct live_file *file;

	TAILQ_FOREACH(file, &trace->files, in_trace)
		if (!strcmp(file->name, name))
			break;
	return file;
}

static struct ctf_packet_header last_header(const struct change *change)
{
	struct ctf_packet_header header = { 0 };

	for (size_t at = 0; at + sizeof(header) <= change->size;
	     at += LARGER(header.packet_bits / 8, sizeof(header)))
		memcpy(&header, (const char *)change->data + at, sizeof(header));
	return header;
}

static void lose_files(struct live_session *session, struct live_trace *trace, const char *name)
{
	struct live_file *file;

	TAILQ_FOREACH(file, &trace->files, in_trace)
		if (!strcmp(file->name, name)) {
			file->gone = true;
			finish_file(session, file);
		}
}

/* The packet before a run whose trace was closed for its metadata, so that its losses show. */
static struct ctf_packet_header last_in_closed_trace(const struct live_session *session,
						     const struct live_file *file)
{
	const struct live_trace *trace;

	TAILQ_FOREACH(trace, &session->traces, in_session) {
		const struct live_file *earlier =
			trace->closed && !strcmp(trace->path, file->trace->path)
				? find_file(trace, file->name)
				: NULL;

		if (earlier && earlier->end == file->start && earlier->instance == file->instance &&
		    !trace->gone)
			return earlier->last;
	}
	return (struct ctf_packet_header){ 0 };
}

static void note_packets(struct live_session *session, const struct change *change)
{
	const uint64_t offset = change->value, end = offset + change->size;
	struct ctf_packet_header first;

	if (change->size < sizeof(first))
		return;
	memcpy(&first, change->data, sizeof(first));

	struct live_trace *trace = find_trace(session, change->path, folder_size(change->path));
	struct live_file *file = trace ? find_file(trace, name_in(change->path)) : NULL;
	const bool same = file && !file->gone && file->stream_class == first.stream_class &&
			  file->instance == first.stream_instance;

	/* The scan knows no packets, and may have found a large one half written. */
	if (same && !file->last.magic)
		file->end = SMALLER(file->end, offset);
	if (same && end <= file->end)
		return;
	if (!same || file->finished || offset > file->end) {
		struct live_file *earlier = file;

		if (earlier && !offset && !same)
			lose_files(session, trace, earlier->name);
		else if (earlier)
			finish_file(session, earlier);
		file = add_file(session, trace, change->path,
				same ? LARGER(offset, earlier->end) : offset, &first);
		if (!file)
			return;
		if (same && earlier->end == offset)
			file->before = earlier->last;
		else if (!earlier && offset)
			file->before = last_in_closed_trace(session, file);
		if (!offset)
			finish_predecessors(session, file, first.begin);
	}
	file->end = end;
	file->last = last_header(change);
}

/*
 * babeltrace2 2.0.4 makes room for the tags of variants and the lengths of sequences when it opens
 * a stream, and writes past that room for any that are declared later. Each stream class has a tag.
 */
static bool declares_references(const char *text, size_t size)
{
	const char *end = text + size;

	for (const char *at = text; (at = memchr(at, '[', (size_t)(end - at))) && ++at < end;)
		if (!isdigit((unsigned char)*at))
			return true;
	return memmem(text, size, "stream {", strlen("stream {")) ||
	       memmem(text, size, "variant", strlen("variant"));
}

/* A trace that a viewer cannot take as an addition to what it has is a new one to it. */
static void note_metadata(struct live_session *session, const struct change *change)
{
	const size_t size = strlen(change->path);
	struct live_trace *trace = find_trace(session, change->path, size);
	struct declarations declared = trace ? trace->declared : (struct declarations){ 0 };
	const size_t known = declared.size;
	const bool grown = declarations_update(&declared, change->data, change->size);
	const size_t added = grown ? declared.size - known : 0;

	if (trace && (!grown || declares_references(
					(const char *)change->data + change->size - added, added)))
		close_trace(session, TAKE(trace, NULL));
	if (!trace && session->trace_count < LIVE_MAX_FILES)
		trace = add_trace(session, change->path, size);
	if (!trace)
		return;
	trace->declared = declared;
	trace->expected = true;
	trace->revision++;
}

static void move_trace(struct live_trace *trace, size_t old_size, const struct change *change)
{
	char *path;

	trace->moves++;
	if (asprintf(&path, "%.*s%s%s", (int)change->size, (const char *)change->data,
		     old_size ? "" : "/", trace->path + old_size) < 0)
		trace->gone = true;
	else
		free(TAKE(trace->path, path));
}

static void note_folder(struct live_session *session, const struct change *change)
{
	const size_t size = strlen(change->path);

	for (struct live_trace *trace = TAILQ_FIRST(&session->traces), *next; trace; trace = next) {
		next = TAILQ_NEXT(trace, in_session);
		if (trace->gone || strncmp(trace->path, change->path, size) != 0 ||
		    (size && trace->path[size] && trace->path[size] != '/'))
			continue;
		if (change->kind == CHANGE_MOVE)
			move_trace(trace, size, change);
		trace->gone |= change->kind == CHANGE_REMOVE;
		close_trace(session, trace);
	}
}

void live_note(struct live_session *session, const struct change *change)
{
	struct live_file *file;

	if (!session)
		return;
	pthread_mutex_lock(&session->lock);
	switch (change->kind) {
	case CHANGE_METADATA:
		note_metadata(session, change);
		break;
	case CHANGE_PACKETS:
		note_packets(session, change);
		break;
	case CHANGE_MOVE:
	case CHANGE_REMOVE:
	case CHANGE_SEAL:
		note_folder(session, change);
		break;
	case CHANGE_BEACON:
		session->beacon = LARGER(session->beacon, change->value);
		break;
	case CHANGE_END:
		session->ended = true;
		TAILQ_FOREACH(file, &session->files, in_session)
			finish_file(session, file);
		break;
	case CHANGE_KINDS:
		break;
	}
	session->changes++;
	forget_old_files(session);
	pthread_mutex_unlock(&session->lock);
}

static void advance_horizon(struct live_watch *watch)
{
	const struct live_session *session = watch->session;

	if (watch->next_file == session->next_file)
		watch->horizon = session->ended ? UINT64_MAX : session->beacon;
}

static void take_files(struct live_watch *watch, bool whole, struct buffer *starts)
{
	struct live_session *session = watch->session;
	struct live_file *file;

	if (watch->next_file != session->next_file)
		TAILQ_FOREACH(file, &session->files, in_session) {
			if (file->id < watch->next_file || file->gone || file->trace->gone ||
			    (file->finished && (!whole || file->start == file->end)))
				continue;

			const struct live_start start = { file, whole ? file->start : file->end,
							  whole ? file->before : file->last };
			buffer_append(starts, &start, sizeof(start));
			file->references += !starts->failed;
		}
	watch->next_file = session->next_file;
	advance_horizon(watch);
}

void session_watch(struct live_session *session, struct live_watch *watch, bool from_beginning,
		   struct buffer *starts)
{
	*watch = (struct live_watch){ .session = session };
	pthread_mutex_lock(&session->lock);
	TAILQ_INSERT_TAIL(&session->watches, watch, in_session);
	take_files(watch, from_beginning, starts);
	pthread_mutex_unlock(&session->lock);
}

bool session_take_files(struct live_watch *watch, struct buffer *starts)
{
	struct live_session *session = watch->session;

	pthread_mutex_lock(&session->lock);
	const bool ended = session->ended;
	if (watch->overrun)
		starts->failed = true;
	else
		take_files(watch, true, starts);
	pthread_mutex_unlock(&session->lock);
	return ended;
}

void session_unwatch(struct live_watch *watch)
{
	struct live_session *session = watch->session;

	pthread_mutex_lock(&session->lock);
	TAILQ_REMOVE(&session->watches, watch, in_session);
	forget_old_files(session);
	pthread_mutex_unlock(&session->lock);
}

void session_look(struct live_watch *watch, const struct live_file *file, struct live_view *view)
{
	struct live_session *session = watch->session;

	pthread_mutex_lock(&session->lock);
	advance_horizon(watch);
	*view = (struct live_view){
		.end = file->end,
		.revision = file->trace->revision,
		.moves = file->trace->moves,
		.changes = session->changes,
		.horizon = watch->horizon,
		.finished = file->finished,
		.gone = file->gone || file->trace->gone,
		.trace_gone = file->trace->gone,
		.settled = session->ended,
		.news = watch->next_file != session->next_file,
		.overrun = watch->overrun,
	};
	pthread_mutex_unlock(&session->lock);
}

void session_trace_path(struct live_session *session, const struct live_trace *trace, char *path,
			size_t size)
{
	pthread_mutex_lock(&session->lock);
	snprintf(path, size, "%s/%s/%s", session->identity.hostname, session->identity.folder,
		 trace->path);
	pthread_mutex_unlock(&session->lock);
}

/* Under the lock the disk is at most one change ahead, too few to put another trace in its place.
 */
int session_open_file(struct live_session *session, const struct live_trace *trace,
		      const char *name)
{
	char path[PATH_MAX];
	int fd = -1;

	pthread_mutex_lock(&session->lock);
	if (!trace->gone && (size_t)snprintf(path, sizeof(path), "%s/%s/%s", session->folder,
					     trace->path, name) < sizeof(path))
		fd = os_open_regular(AT_FDCWD, path, O_RDONLY);
	pthread_mutex_unlock(&session->lock);
	return fd;
}

void session_abandon_file(struct live_session *session, struct live_file *file)
{
	pthread_mutex_lock(&session->lock);
	finish_file(session, file);
	pthread_mutex_unlock(&session->lock);
}

void session_drop_file(struct live_session *session, struct live_file *file)
{
	pthread_mutex_lock(&session->lock);
	drop_file(session, file);
	pthread_mutex_unlock(&session->lock);
}

/* The store changes the disk before it says so: the next note explains a failure, or none will. */
bool patience_lasts(struct patience *patience, const struct live_view *view)
{
	if (!patience->failing || patience->moves != view->moves)
		*patience = (struct patience){ true, view->moves, view->changes };
	return !view->settled && view->changes < patience->changes + 2;
}
