/* What the parts of the reader share. One thread at a time. */
#pragma once

#include <sys/stat.h>

#include "ctf/reader.h"

/* The folders that have one UUID, under the fullest metadata among them. */
struct reader_trace {
	struct ctf_input input;
	struct tsdl schema;
};

/* A stream file as it was when it was listed. What is appended later is not read. */
struct reader_file {
	char *path;
	struct reader_trace *trace;
	uint64_t size, inode;
	struct statx_timestamp birth;
	/* Of its first sound packet. Without an instance, the file is a stream of its own. */
	uint64_t start, class, instance, sequence;
	int64_t begin;
	bool has_instance;
};

/* The part of a file that is in memory. Files are not mapped, since they may shrink. */
struct reader_window {
	struct ctf_reader *reader;
	const struct reader_file *file;
	int fd;
	uint8_t *data;
	size_t capacity, filled;
	uint64_t offset; /* Of `data`. */
	uint64_t size;	 /* Of the file, less what turned out to be unreadable. */
	int failure;	 /* Why that is less, as an errno. */
};

struct reader_packet {
	uint64_t offset, size, content_bits;
	uint64_t last_cycle; /* No event is later. */
	uint64_t sequence, discarded;
	int64_t begin, end;
	bool has_end;
};

struct reader_stream {
	struct ctf_item item;
	struct ctf_cursor cursor;
	/* If `counts_ns`, an event's time is `zero` plus the cursor's. */
	bool counts_ns, in_packet, has_packet, repeats;
	int64_t zero;
	int64_t last_time; /* The item's, before the range cut it, which decides its turn. */
	uint64_t last_cycle;
	struct reader_packet packet;
	uint64_t dropped; /* The bytes between the packet's head and the rest of it in memory. */
	struct ctf_item losses[2];
	unsigned loss_count, losses_told;

	struct reader_window window;
	const struct reader_file *next_file, *files_end;
	uint64_t next;	  /* Where the next packet should be. */
	uint64_t sound;	  /* Where the search for one begins if it is not. */
	uint64_t counted; /* As progress. */
	struct {
		uint64_t places, first;
		const char *cause;
	} damage;
};

/* A place in the heap. `stream` is null until the stream's time has come. */
struct reader_turn {
	int64_t time;
	const struct reader_file *first;
	struct reader_stream *stream;
};

struct ctf_reader {
	struct ctf_read_options options;
	struct reader_trace **traces;
	void *models; /* A tree of search.h: the schemas that those of the traces borrow from. */
	struct reader_file *files; /* Those of a stream together; streams in the order of ties. */
	struct reader_turn *heap;
	/* The stream at the top if it is plain, and the time at which another has its turn. */
	struct reader_stream *running;
	int64_t rival_time;
	size_t trace_count, file_count, turn_count;
	size_t open_streams, spare_descriptors;
	uint64_t done, total;
	bool lacks_memory;
};

/* reader.c */
void reader_remark(struct ctf_reader *reader, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* reader_find.c: fills `traces`, and `files` up to their `birth`. */
bool reader_find(struct ctf_reader *reader, const char *const *paths, size_t count,
		 struct error *error);
void reader_forget(struct ctf_reader *reader);

/* reader_window.c */
#define AUTO_WINDOW __attribute__((cleanup(reader_window_close)))
void reader_window_open(struct reader_window *window, struct ctf_reader *reader,
			const struct reader_file *file);
void reader_window_close(struct reader_window *window);

/* Keeps the CTF_MAX_HEAD bytes at `head`, and reads behind them. Returns how many it read. */
size_t reader_window_slide(struct reader_window *window, const uint8_t *head, uint64_t offset,
			   size_t least);

/* Reads the head at `offset` into the cursor, with as many events as the window holds. */
bool reader_packet_at(struct reader_window *window, struct ctf_cursor *cursor, uint64_t offset,
		      struct reader_packet *packet);

/* The same for the first sound packet from `offset` on. */
bool reader_packet_from(struct reader_window *window, struct ctf_cursor *cursor, uint64_t offset,
			struct reader_packet *packet);

/* The offset of a late packet that ends before `time`, or else of the first. */
uint64_t reader_bisect(struct reader_window *window, struct ctf_cursor *cursor, int64_t time);

/* reader_stream.c */
struct reader_stream *reader_stream_open(struct ctf_reader *reader, const struct reader_file *first,
					 const struct reader_file *end);
void reader_stream_close(struct reader_stream *stream);

/* Fills the stream's item. False at its end, and if the reader `lacks_memory`. */
bool reader_stream_advance(struct reader_stream *stream);

/* Whether its item is an event that reader_stream_step() may go on from. */
static inline bool reader_stream_is_plain(const struct reader_stream *stream)
{
	return stream->item.kind == CTF_ITEM_EVENT && stream->counts_ns && !stream->repeats;
}

/* Reads an event that raises no doubt. If it is false, reader_stream_advance() has to look. */
static inline bool reader_stream_step(struct reader_stream *stream, int64_t end)
{
	struct ctf_cursor *cursor = &stream->cursor;
	const uint64_t start = cursor->position, before = cursor->time;

	if (LIKELY(ctf_read_next(cursor))) {
		const int64_t time = (int64_t)((uint64_t)stream->zero + cursor->time);

		if (LIKELY(time >= stream->last_time && time <= end &&
			   cursor->time <= stream->packet.last_cycle && (uint16_t)cursor->time)) {
			stream->item.time = stream->last_time = time;
			return true;
		}
	}
	cursor->position = start;
	cursor->time = before;
	return false;
}
