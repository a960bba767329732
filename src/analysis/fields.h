/* Walks the typed values of an event that was read, for outputs of any syntax. Any thread. */
#pragma once

#include "ctf/decoder.h"

enum fields_kind {
	FIELDS_UNSIGNED,
	FIELDS_SIGNED,
	FIELDS_REAL,
	FIELDS_TEXT,
	FIELDS_UNKNOWN, /* A floating-point number of neither 32 nor 64 bits. */
	FIELDS_RECORD,	/* Named values follow. A variant is a record of its chosen option. */
	FIELDS_LIST,	/* Values without names follow. */
	FIELDS_RECORD_END,
	FIELDS_LIST_END,
};

struct fields_value {
	enum fields_kind kind;
	const struct ctf_field *field;
	const char *name; /* Null in a list, and at an end. */
	union {
		uint64_t number;
		double real;
		struct {
			const char *text; /* Any bytes, with no terminator. */
			size_t length;
		};
	};
};

typedef void fields_visitor(void *context, const struct fields_value *value);

/*
 * Visits the members of a scope in their order. False if the values are malformed, or far more
 * than the event has bits, as in a long list of empty records; the walk has then stopped midway.
 */
bool fields_walk(struct ctf_cursor *cursor, enum tsdl_scope scope, fields_visitor *visit,
		 void *context);

/* The labels of an enumeration's value, each name once: null gives the first, and is the end. */
const struct tsdl_label *fields_next_label(const struct fields_value *value,
					   const struct tsdl_label *previous);
