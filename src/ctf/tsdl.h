/* The layout of a trace, parsed from CTF 1.8 metadata. Zeroed memory is an empty schema. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
	TSDL_MAX_NAME = 1024,
	TSDL_MAX_DEPTH = 32,
	/* The fields of a type with those of its parts, which bounds the work of walking it. */
	TSDL_MAX_WEIGHT = 65536,
	TSDL_MAX_MEMORY = 1 << 30,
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

/* A schema has one of these for each spelling, so names compare by address. */
struct tsdl_name {
	const char *text;
	enum tsdl_role role;
	bool is_referenced; /* As the length of a sequence or the tag of a variant. */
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
	bool is_signed;
	uint32_t bits, align, depth, weight;
	uint64_t count;
	const struct tsdl_name *reference;
	const struct tsdl_type *element;
	struct tsdl_member *members;
	struct tsdl_label *labels;
};

/* A stream class, which has no `event` id, or an event class. Any type may be null. */
struct tsdl_class {
	uint64_t stream, event;
	const struct tsdl_type *packet_context, *event_header, *context, *fields;
};

struct tsdl {
	bool has_trace, has_uuid, is_big_endian;
	uint8_t uuid[TSDL_UUID_SIZE];
	const struct tsdl_type *packet_header;
	void *names, *streams, *events; /* Trees of search.h. */
	void *blocks;
	size_t memory;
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

const struct tsdl_class *tsdl_stream(const struct tsdl *schema, uint64_t stream);
const struct tsdl_class *tsdl_event(const struct tsdl *schema, uint64_t stream, uint64_t event);

#define AUTO_TSDL __attribute__((cleanup(tsdl_free)))
void tsdl_free(struct tsdl *schema);
