/* The types of a class, flattened into an array of fields in the order that they are read. */
#pragma once

#include "ctf/tsdl.h"

enum ctf_step {
	/* Numbers in this machine's byte order that are aligned to bytes and have no role. */
	CTF_STEP_U8,
	CTF_STEP_U16,
	CTF_STEP_U32,
	CTF_STEP_U64,
	CTF_STEP_S32,
	CTF_STEP_NUMBER, /* Any other of up to 64 bits. */
	CTF_STEP_WIDE,	 /* A longer floating-point number, which has no value. */
	CTF_STEP_STRING,
	CTF_STEP_STRUCT,
	CTF_STEP_PACKED, /* An array or a sequence of numbers with no gaps between them. */
	CTF_STEP_ELEMENTS,
	CTF_STEP_VARIANT,
	CTF_STEP_BROKEN, /* Its length or tag does not exist. */
};

struct ctf_choice {
	uint64_t first, last;
	const struct ctf_field *option;
};

/* Its members, options or element follow it. The next field of its own rank is `span` further. */
struct ctf_field {
	uint8_t step, role;
	bool is_big_endian, is_signed;
	bool is_text; /* A string, or an array or a sequence of characters. */
	uint32_t bits, align, span;
	uint32_t slot; /* Of its value in a cursor. */
	uint32_t choice_count;
	const struct ctf_choice *choices;
	const struct ctf_field *reference; /* Its length or tag. */
	const struct tsdl_type *type;
	const char *name; /* As declared; empty for a scope or an element. */
};

/* The value of a field at a known place is `((word & mask) ^ flip) - bias`, without a branch. */
struct ctf_load {
	uint32_t slot, byte;
	uint64_t position, mask, flip, bias;
};

#define CTF_FOR_EACH_MEMBER(member, parent) \
	for (const struct ctf_field *member = (parent) + 1; member < (parent) + (parent)->span; \
	     member += member->span)

/* Readers drop one leading underscore from the name of a field. */
static inline const char *ctf_bare_name(const char *name)
{
	return name + (name[0] == '_');
}

/* This holds for signed ranges too. */
static inline bool ctf_in_range(uint64_t value, uint64_t first, uint64_t last)
{
	return value - first <= last - first;
}

/* It rounds as babeltrace2 does, so that both print the same times. */
uint64_t ctf_cycles_to_ns(uint64_t frequency, uint64_t cycles);

/* The member of a scope or a structure that has this bare name, or null. `parent` may be null. */
const struct ctf_field *ctf_find_member(const struct ctf_field *parent, const char *name);
