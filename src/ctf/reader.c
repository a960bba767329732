/* Groups files into streams, and merges those through a heap. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/util.h"
#include "ctf/reader_parts.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

enum {
	/* Streams beyond this many open their file each time that they read. */
	MAX_DESCRIPTORS = 256,
};

void reader_remark(struct ctf_reader *reader, const char *format, ...)
{
	char sentence[2048];
	va_list arguments;

	if (!reader->options.skipped)
		return;
	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	reader->options.skipped(reader->options.context, sentence);
}

/* Reads the first sound head, which says whose the file is. */
static bool identify(struct ctf_reader *reader, struct reader_file *file)
{
	AUTO_CURSOR struct ctf_cursor cursor = { .schema = &file->trace->schema };
	AUTO_WINDOW struct reader_window window;
	struct reader_packet packet;

	reader_window_open(&window, reader, file);
	if (!reader_packet_at(&window, &cursor, 0, &packet) &&
	    !reader_packet_from(&window, &cursor, 1, &packet)) {
		/* A file that has made way in a ring is no part of the trace any more. */
		if (window.failure != ENOENT)
			reader_remark(reader, "%s is skipped: %s", file->path,
				      window.failure ? strerror(window.failure)
						     : "it has no sound packet");
		return false;
	}
	file->start = packet.offset;
	file->sequence = packet.sequence;
	file->begin = cursor.head[TSDL_BEGIN].type ? packet.begin : INT64_MIN;
	file->class = cursor.head[TSDL_STREAM].value;
	file->has_instance = cursor.head[TSDL_INSTANCE].type && cursor.head[TSDL_BEGIN].type;
	file->instance = file->has_instance ? cursor.head[TSDL_INSTANCE].value : 0;
	return true;
}

/* The order that babeltrace2 gives to events of the same time. */
static int compare_streams(const struct reader_file *a, const struct reader_file *b)
{
	const struct tsdl *left = &a->trace->schema, *right = &b->trace->schema;

	if (a->trace != b->trace)
		return ORDER(right->has_uuid, left->has_uuid)
			       ?: memcmp(left->uuid, right->uuid, TSDL_UUID_SIZE)
			       ?: strcmp(a->trace->input.path, b->trace->input.path);
	return ORDER(a->class, b->class)
		       ?: ORDER(a->instance, b->instance)
		       ?: (a->has_instance ? 0 : strcmp(a->path, b->path));
}

static int compare_files(const void *left, const void *right)
{
	const struct reader_file *a = left, *b = right;

	return compare_streams(a, b) ?: ORDER(a->begin, b->begin) ?: ORDER(a->sequence, b->sequence) ?: strverscmp(a->path, b->path);
}

static const struct reader_file *end_of_stream(const struct ctf_reader *reader,
					       const struct reader_file *first)
{
	const struct reader_file *file = first + 1;

	while (file < reader->files + reader->file_count && !compare_streams(first, file))
		file++;
	return file;
}

static inline bool precedes(const struct reader_turn *a, const struct reader_turn *b)
{
	return (a->time < b->time) | ((a->time == b->time) & (a->first < b->first));
}

static inline void sink(struct ctf_reader *reader, size_t at, struct reader_turn turn)
{
	struct reader_turn *heap = reader->heap;
	const size_t count = reader->turn_count;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count)
			child += precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], &turn))
			break;
		heap[at] = heap[child];
	}
	heap[at] = turn;
}

static bool line_up(struct ctf_reader *reader)
{
	size_t kept = 0;

	for (size_t i = 0; i < reader->file_count; i++) {
		if (identify(reader, &reader->files[i])) {
			reader->total += reader->files[i].size;
			reader->files[kept++] = reader->files[i];
		} else {
			free(reader->files[i].path);
		}
	}
	reader->file_count = kept;
	if (!kept)
		return !reader->lacks_memory;
	qsort(reader->files, kept, sizeof(*reader->files), compare_files);
	reader->heap = calloc(kept, sizeof(*reader->heap));
	if (!reader->heap)
		return false;
	for (const struct reader_file *file = reader->files; file < reader->files + kept;
	     file = end_of_stream(reader, file))
		reader->heap[reader->turn_count++] =
			(struct reader_turn){ reader->options.unmerged ? 0 : file->begin, file,
					      NULL };
	for (size_t i = reader->turn_count / 2; i--;)
		sink(reader, i, reader->heap[i]);
	return !reader->lacks_memory;
}

struct ctf_reader *ctf_reader_open(const char *const *paths, size_t count,
				   const struct ctf_read_options *options, struct error *error)
{
	AUTO_READER struct ctf_reader *reader = calloc(1, sizeof(*reader));
	struct rlimit limit = { 0 };

	if (!reader) {
		fail_memory(error);
		return NULL;
	}
	reader->options = *options;
	if (!options->has_range) {
		reader->options.begin = INT64_MIN;
		reader->options.end = INT64_MAX;
	}
	getrlimit(RLIMIT_NOFILE, &limit);
	reader->spare_descriptors = SMALLER(limit.rlim_cur / 4, (rlim_t)MAX_DESCRIPTORS);
	if (!reader_find(reader, paths, count, error) || !(line_up(reader) || fail_memory(error)))
		return NULL;
	return TAKE(reader, NULL);
}

void ctf_reader_close(struct ctf_reader **reader)
{
	if (!*reader)
		return;
	for (size_t i = 0; i < (*reader)->turn_count; i++)
		reader_stream_close((*reader)->heap[i].stream);
	free((*reader)->heap);
	reader_forget(*reader);
	free(TAKE(*reader, NULL));
}

static const struct ctf_item *give_top(struct ctf_reader *reader)
{
	const struct reader_turn *heap = reader->heap;
	struct reader_stream *stream = heap[0].stream;

	reader->running = reader_stream_is_plain(stream) ? stream : NULL;
	reader->rival_time = INT64_MAX;
	for (size_t i = 1; !reader->options.unmerged && i < SMALLER(reader->turn_count, 3U); i++)
		reader->rival_time = SMALLER(reader->rival_time, heap[i].time);
	return &stream->item;
}

/*
 * The stream at the top has given its item, or has not begun, unless it `has_stepped` to the next.
 * Every other open one holds one.
 */
static __attribute__((noinline)) const struct ctf_item *
change_turns(struct ctf_reader *reader, bool has_stepped, struct error *error)
{
	while (LIKELY(reader->turn_count && !reader->lacks_memory)) {
		struct reader_turn turn = reader->heap[0];

		if (UNLIKELY(!turn.stream))
			turn.stream = reader_stream_open(reader, turn.first,
							 end_of_stream(reader, turn.first));
		if (turn.stream &&
		    (TAKE(has_stepped, false) || reader_stream_advance(turn.stream))) {
			turn.time = reader->options.unmerged ? 0 : turn.stream->last_time;
		} else {
			reader_stream_close(turn.stream);
			turn = reader->heap[--reader->turn_count];
		}
		sink(reader, 0, turn);
		if (LIKELY(reader->turn_count && reader->heap[0].stream))
			return give_top(reader);
	}
	reader->running = NULL;
	error->code = NULL;
	if (reader->lacks_memory)
		fail_memory(error);
	return NULL;
}

const struct ctf_item *ctf_reader_next(struct ctf_reader *reader, struct error *error)
{
	struct reader_stream *stream = reader->running;
	const bool has_stepped = stream && reader_stream_step(stream, reader->options.end);

	if (LIKELY(has_stepped && stream->last_time < reader->rival_time))
		return &stream->item;
	return change_turns(reader, has_stepped, error);
}

size_t ctf_reader_inputs(const struct ctf_reader *reader)
{
	return reader->trace_count;
}

const struct ctf_input *ctf_reader_input(const struct ctf_reader *reader, size_t number)
{
	return &reader->traces[number]->input;
}

static int64_t end_of_file(const struct reader_file *file)
{
	struct ctf_reader alone = { .spare_descriptors = 1 };
	AUTO_CURSOR struct ctf_cursor cursor = { .schema = &file->trace->schema };
	AUTO_WINDOW struct reader_window window;
	struct reader_packet packet;
	int64_t end = file->begin;

	reader_window_open(&window, &alone, file);
	for (uint64_t at = reader_bisect(&window, &cursor, INT64_MAX);
	     reader_packet_at(&window, &cursor, at, &packet) ||
	     reader_packet_from(&window, &cursor, at, &packet);
	     at = packet.offset + packet.size)
		end = packet.end;
	return end;
}

bool ctf_reader_span(const struct ctf_reader *reader, int64_t *begin, int64_t *end)
{
	int64_t first = INT64_MAX, last = INT64_MIN;

	for (size_t i = 0; i < reader->file_count; i++) {
		const struct reader_file *file = &reader->files[i];

		if (file->begin == INT64_MIN)
			continue;
		first = SMALLER(first, file->begin);
		if (i + 1 == reader->file_count || compare_streams(file, file + 1)) {
			const int64_t time = end_of_file(file);

			last = LARGER(last, time);
		}
	}
	if (first > last)
		return false;
	*begin = first;
	*end = last;
	return true;
}

void ctf_reader_progress(const struct ctf_reader *reader, uint64_t *done, uint64_t *total)
{
	*done = reader->done;
	*total = reader->total;
}
