/*
 * What instrumentation macros expand to: the binary interface of libfurrow.
 * Programs use <furrow.h>, and name nothing here but the log levels.
 */
#ifndef FURROW_ABI_H
#define FURROW_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FURROW_ABI_VERSION 1
#define FURROW_EXPORT __attribute__((visibility("default")))
#if __has_attribute(noplt)
#define FURROW_EXPORT_HOT FURROW_EXPORT __attribute__((noplt))
#else
#define FURROW_EXPORT_HOT FURROW_EXPORT
#endif

/* The numbers are LTTng's, which has seven more steps of detail between INFO and DEBUG. */
enum furrow_level {
	FURROW_EMERG = 0,
	FURROW_ALERT = 1,
	FURROW_CRIT = 2,
	FURROW_ERROR = 3,
	FURROW_WARNING = 4,
	FURROW_NOTICE = 5,
	FURROW_INFO = 6,
	FURROW_DEBUG = 14
};

enum furrow_shape {
	FURROW_SHAPE_SCALAR,
	FURROW_SHAPE_STRING,  /* Its piece leaves out the terminator. */
	FURROW_SHAPE_ARRAY,   /* Of `count` elements. */
	FURROW_SHAPE_SEQUENCE /* The field before it, an unsigned scalar, counts its elements. */
};

enum furrow_type {
	FURROW_TYPE_UNSIGNED,
	FURROW_TYPE_SIGNED,
	FURROW_TYPE_FLOAT
};

enum furrow_flag {
	FURROW_FLAG_HEX = 1,
	FURROW_FLAG_BIG_ENDIAN = 2, /* The value is given in network order. */
	FURROW_FLAG_TEXT = 4,	    /* An array or sequence of UTF-8 bytes. */
	FURROW_FLAG_HIDDEN = 8	    /* Left out of the trace. */
};

/* A name for the values from `first` to `last`, which have the signedness of the field. */
struct furrow_label {
	const char *name; /* Null ends a list. */
	uint64_t first;
	uint64_t last;
	int automatic; /* Stands for one value: the one after the previous label's, or zero. */
};

struct furrow_field {
	const char *name; /* Null ends a list. */
	uint8_t shape;	  /* enum furrow_shape */
	uint8_t type;	  /* enum furrow_type, of the scalar or of each element */
	uint8_t size;	  /* Of the scalar or of each element: 1, 2, 4 or 8 bytes. */
	uint8_t flags;	  /* enum furrow_flag */
	uint32_t count;
	const struct furrow_label *labels; /* Makes an integer scalar an enumeration. */
};

struct furrow_event {
	/* libfurrow writes these two. Both start as zero. */
	int enabled;
	void *route;

	/* The rest is constant from registration on. */
	const char *name; /* "provider:event" */
	const struct furrow_field *fields;
	int level;
	const char *model_uri; /* Optional. */
	/* Optional. Called after `enabled` changed, with libfurrow's registry locked. */
	void (*changed)(struct furrow_event *event);
};

/*
 * The bytes of one string, array or sequence. An array or sequence that is given fewer bytes than
 * its count calls for is filled up with zeros. `data` may be null if `size` is zero.
 */
struct furrow_piece {
	const void *data;
	size_t size;
};

/*
 * Makes the events in [begin, end) known, and enables those that a session wants before it
 * returns. The range may hold null pointers and duplicates. Calls with the same `begin` nest, so
 * every file of a program may register the program's one table. Not for signal handlers.
 */
FURROW_EXPORT void furrow_register(unsigned abi_version, struct furrow_event *const *begin,
				   struct furrow_event *const *end);

/*
 * After the last matching call libfurrow no longer reaches for the events, so their memory may
 * go. While it stays, as during exit(), they go on recording to the sessions they were in.
 */
FURROW_EXPORT void furrow_unregister(struct furrow_event *const *begin);

/*
 * Records an event. `scalars` holds its scalar fields in order, packed with no padding; it must
 * be readable up to the next multiple of 8 bytes. `pieces` has one entry for each other field, in
 * order. `ip` is the address of the call site.
 *
 * Safe in any thread and in signal handlers, and keeps errno. Does nothing if the event is off.
 */
FURROW_EXPORT_HOT void furrow_emit(struct furrow_event *event, const void *ip, const void *scalars,
				   const struct furrow_piece *pieces);

/* The same, faster, for an event that has only scalars, of 32 bytes at most, passed as words. */
FURROW_EXPORT_HOT void furrow_emit_words(struct furrow_event *event, const void *ip, uint64_t w0,
					 uint64_t w1, uint64_t w2, uint64_t w3);

/* Counts an event that the caller could not put together as lost. As safe as furrow_emit(). */
FURROW_EXPORT void furrow_drop(struct furrow_event *event);

/* Makes the calling thread's next event read its name again. */
FURROW_EXPORT void furrow_thread_renamed(void);

#ifdef __cplusplus
}
#endif

#endif
