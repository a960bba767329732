/*
 * A linked filter: steps, then the text of its literals. Steps work on numbered slots whose types
 * the linker knows, and only ever lead forward. It is private to one process, and holds no pointer.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

union value {
	uint64_t bits;
	int64_t integer;
	double real;
};

enum operation {
	/* These put 0 or 1 in their slot, and go to that `next`. */
	STEP_LEADING_RANGE, /* STEP_RANGE in slot 0, where no other slot is in use. */
	STEP_RANGE,
	STEP_BRANCH,
	STEP_NOT,
	STEP_NOT_REAL,
	STEP_COMPARE,
	STEP_COMPARE_REAL,
	STEP_COMPARE_TEXT,
	STEP_MATCH,

	/* These go to the step after them, or reject the event. */
	STEP_REJECT,
	STEP_CONSTANT,
	STEP_SCALAR,
	STEP_CONTEXT,
	STEP_ARRAY_ELEMENT,
	STEP_SEQUENCE_ELEMENT, /* Its slot holds the length. */
	STEP_TO_REAL,
	STEP_TO_INTEGER,
	STEP_ADD,
	STEP_SUBTRACT,
	STEP_MULTIPLY,
	STEP_DIVIDE,
	STEP_REMAINDER,
	STEP_SHIFT_LEFT,
	STEP_SHIFT_RIGHT,
	STEP_BIT_AND,
	STEP_BIT_XOR,
	STEP_BIT_OR,
	STEP_ADD_REAL,
	STEP_SUBTRACT_REAL,
	STEP_MULTIPLY_REAL,
	STEP_DIVIDE_REAL,
};

/* A comparison holds for a set of these. */
enum {
	IF_LESS = 1,
	IF_EQUAL = 2,
	IF_GREATER = 4,
	IF_UNORDERED = 8
};

/* A `next` is a distance in bytes, or one of these. */
enum {
	NEXT_REJECT,
	NEXT_ACCEPT
};

enum text_source {
	TEXT_STRING, /* The piece numbered `at`. */
	TEXT_PIECE,  /* The same, up to a terminator or `size` bytes. */
	TEXT_CONTEXT,
	TEXT_LITERAL, /* `at` bytes after the step. */
	TEXT_PREFIX,  /* The same, and equal to all that starts with it. */
};

struct text_operand {
	uint32_t source;
	uint32_t at;
	uint32_t size;
};

struct step {
	uint8_t operation;
	uint8_t slot;	   /* Of the result and the left operand. */
	uint8_t outcomes;  /* Of a comparison. */
	bool has_constant; /* Else the right operand is in the next slot. */
	uint32_t at;	   /* An offset in the scalars or contexts, or the number of a piece. */
	uint32_t next[2];
	union {
		/*
		 * Any comparison of an integer field with a constant asks whether the field is in a
		 * range that may wrap around. All three are shifted to the field's place in a word.
		 */
		struct {
			uint64_t first, mask, span;
		} range;
		struct {
			uint64_t index;
			uint8_t type, size;
			bool swapped;
		} load;
		union value constant;
		struct text_operand texts[2];
	};
};
