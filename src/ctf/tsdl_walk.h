/* Steps through a packet by its schema. It allocates nothing and trusts nothing that it reads. */
#pragma once

#include "ctf/tsdl.h"

enum {
	/* The bytes of a packet's header and context. */
	TSDL_MAX_HEAD = 4096,
	/* The lengths and tags in scope at once. */
	TSDL_MAX_REFERENCES = 4096,
};

/* A field that was read. Its type is null if there was none. */
struct tsdl_field {
	const struct tsdl_type *type;
	const struct tsdl_name *name;
	uint64_t position, value;
};

/* Positions are in bits from the start of the packet. */
struct tsdl_walk {
	const struct tsdl *schema;
	const uint8_t *packet;
	uint64_t position, limit;
	uint64_t time;
	const struct tsdl_class *stream;
	struct tsdl_field head[TSDL_ROLES];
	struct tsdl_field *roles;
	size_t reference_count, head_references;
	struct tsdl_field references[TSDL_MAX_REFERENCES];
};

/* Reads the header and context of a packet, of which `size` bytes exist. Needs only `schema`. */
bool tsdl_walk_head(struct tsdl_walk *walk, const uint8_t *packet, size_t size);

/* Passes one event and sets `time`. False if it is undeclared, malformed or beyond `limit`. */
bool tsdl_walk_event(struct tsdl_walk *walk);

/* Writes a field's value into a copy of its packet. */
void tsdl_store(const struct tsdl *schema, const struct tsdl_field *field, uint8_t *packet);
