/* The layout of a trace, parsed from CTF 1.8 metadata. Zeroed memory is an empty schema. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
	TSDL_MAX_NAME = 1024,
	TSDL_MAX_DEPTH = 32,
	/* The fields of a type with those of its parts, which bounds the work of walking it. */
	TSDL_MAX_WEIGHT = 65536,
	TSDL_MAX_MEMORY = 1 << 30,
	TSDL_MAX_TEXT = 256 << 20,
	/* The comparisons of names that finding all lengths, tags and options may take. */
	TSDL_MAX_STEPS = 1 << 28,
	TSDL_UUID_SIZE = 16,
};

enum tsdl_kind {
	TSDL_INTEGER, /* An enumeration is an integer with labels. */
	TSDL_FLOAT,
	TSDL_STRING,
	TSDL_ARRAY,
	TSDL_SEQUENCE,
	TSDL_STRUCT,
	TSDL_VARIANT,
};

enum tsdl_order {
	TSDL_NATIVE,
	TSDL_LITTLE,
	TSDL_BIG,
};

/* What a field of this name means in a header or a packet's context. */
enum tsdl_role {
	TSDL_NO_ROLE,
	TSDL_MAGIC,
	TSDL_UUID,
	TSDL_STREAM,
	TSDL_INSTANCE,
	TSDL_BEGIN,
	TSDL_END,
	TSDL_CONTENT_BITS,
	TSDL_PACKET_BITS,
	TSDL_SEQUENCE_NUMBER,
	TSDL_DISCARDED,
	TSDL_CPU,
	TSDL_ID,
	TSDL_TIME,
	TSDL_ROLES
};

enum tsdl_space {
	TSDL_ALIASES,
	TSDL_STRUCTS,
	TSDL_VARIANTS,
	TSDL_ENUMS,
	TSDL_SPACES
};

/* The offset is from 1970 to the clock's zero. */
struct tsdl_clock {
	uint64_t frequency, offset_ns;
};

/* The right side of `key = value;`. The text of a number is null. */
struct tsdl_value {
	const char *text;
	uint64_t number;
};

/* A schema has one of these for each spelling, so names compare by address. */
struct tsdl_name {
	const char *text;
	enum tsdl_role role;
	const struct tsdl_clock *clock;
	const struct tsdl_value *environment;
	/* The newest label of this name, and its enumeration. */
	struct tsdl_label *label;
	const struct tsdl_type *labelled;
	const struct tsdl_type *types[TSDL_SPACES];
};

struct tsdl_member {
	struct tsdl_member *next;
	const struct tsdl_name *name;
	const struct tsdl_type *type;
};

struct tsdl_label {
	struct tsdl_label *next;
	const struct tsdl_name *name;
	uint64_t first, last;
};

struct tsdl_type {
	enum tsdl_kind kind;
	enum tsdl_order order;
	bool is_signed, is_text;
	uint32_t bits, base, align, depth, weight;
	uint64_t count;
	const struct tsdl_name *clock;
	const struct tsdl_name *reference; /* The path of a length or a tag. */
	const struct tsdl_type *element;
	struct tsdl_member *members;
	struct tsdl_label
		*labels; /* Those of one name are together, where the first was declared. */
};

/* The parts of a packet, in their order. */
enum tsdl_scope {
	TSDL_PACKET_HEADER,
	TSDL_PACKET_CONTEXT,
	TSDL_EVENT_HEADER,
	TSDL_STREAM_CONTEXT,
	TSDL_EVENT_CONTEXT,
	TSDL_PAYLOAD,
	TSDL_SCOPES
};

/* Fields that are read in one go, compiled; see layout.h. */
struct tsdl_layout {
	const struct ctf_field *first, *end;
	/* If `is_fixed`, they take `bits` from any multiple of `align`. */
	bool is_fixed;
	uint32_t align;
	uint64_t bits;
	/* If they are also all little-endian numbers or packed arrays, a load for each. */
	const struct ctf_load *loads, *loads_end;
};

/* The usual form of an event's header: one little-endian word with a low id and a short time. */
struct tsdl_short_header {
	uint64_t id_count; /* Zero if there is no such form. */
	uint64_t id_mask, time_mask;
	uint32_t time_shift, bits;
};

/* A stream class, or an event class, which has an `owner`. It lives as long as its schema. */
struct tsdl_class {
	uint64_t stream, event;
	struct tsdl_class *next;
	const struct tsdl_class *owner;
	size_t number;	  /* Its place among all classes, for tables of those who read them. */
	const char *name; /* Null if it has none. */
	int level;	  /* -1 if it has none. */
	/* Null for a scope that it lacks. An event class has those of its stream too. */
	const struct tsdl_type *types[TSDL_SCOPES];
	const struct ctf_field *scopes[TSDL_SCOPES];
	uint32_t slots; /* The values that reading it takes. */
	struct tsdl_layout body;

	/* Of a stream class only. */
	struct tsdl_layout packet_context, event_header;
	struct tsdl_short_header short_header;
	const struct ctf_field *time;	 /* One of those that hold the time, or null. */
	const struct tsdl_class **by_id; /* The events with low ids. */
	size_t id_count, event_count;
};

struct tsdl {
	bool has_trace, has_uuid, is_big_endian;
	uint8_t uuid[TSDL_UUID_SIZE];
	struct tsdl_layout packet_header;
	struct tsdl_class *classes, *last_class; /* In the order of their declarations. */
	size_t class_count;
	uint32_t slots; /* The most of any class. */
	const struct tsdl_clock *first_clock;
	void *names, *streams, *events; /* Trees of search.h. */
	void *blocks;
	size_t memory, steps;
	uint64_t shape; /* A hash of what was declared, but for the UUID and the environment. */
	bool is_borrower;
	struct buffer text; /* What tsdl_append() was given, of which `parsed` bytes are whole. */
	size_t parsed;
};

enum tsdl_result {
	TSDL_DECLARED,
	TSDL_BLANK,    /* Only blanks and comments are left. */
	TSDL_CUT,      /* The text ends within the declaration. */
	TSDL_UNUSABLE, /* It is whole, but a duplicate, or an event of no known stream. */
	TSDL_INVALID,  /* The error says why. */
};

/* Adds the first declaration of `text`. `used` is its size, if it is whole. */
enum tsdl_result tsdl_declare(struct tsdl *schema, const char *text, size_t size, size_t *used,
			      struct error *error);

/* Adds the next piece of plain metadata, which may end anywhere. */
bool tsdl_append(struct tsdl *schema, const char *text, size_t size, struct error *error);

/* Takes the whole metadata again, and adds what is new. Known classes stay as they are. */
bool tsdl_replace(struct tsdl *schema, const char *text, size_t size, struct error *error);

/* These three give null for what is not declared. */
const struct tsdl_value *tsdl_environment(const struct tsdl *schema, const char *key);
const struct tsdl_class *tsdl_stream(const struct tsdl *schema, uint64_t stream);
const struct tsdl_class *tsdl_event(const struct tsdl *schema, uint64_t stream, uint64_t event);

/*
 * Makes `schema` the same as `original`, in little memory: it takes all but the UUID and the
 * environment from a `model` of that `shape`, which must outlive it. It cannot be added to.
 */
bool tsdl_borrow(struct tsdl *schema, const struct tsdl *original, const struct tsdl *model,
		 struct error *error);

#define AUTO_TSDL __attribute__((cleanup(tsdl_free)))
void tsdl_free(struct tsdl *schema);
