/* Why a program does not link to an event class. Any thread. */
#pragma once

#include "rules/filter.h"
#include "rules/filter/program.h"

enum kind {
	KIND_INTEGER,
	KIND_REAL,
	KIND_TEXT,
	KIND_LIST,   /* An array or sequence that is not text. */
	KIND_ABSENT, /* An application's context, or something computed from one. */
	KIND_BRANCH, /* The left side of && or ||, until the right side is complete. */
};

/* Where a value comes from: a name, a literal, or, with NODE_NONE, a calculation. */
struct origin {
	enum node node;
	enum kind kind;
	const char *text;	   /* In the program. */
	struct furrow_field field; /* For a name. */
};

enum obstacle {
	OBSTACLE_DAMAGED,
	OBSTACLE_VERSION,
	OBSTACLE_MISSING,
	OBSTACLE_NOT_A_LIST,
	OBSTACLE_INDEX,
	OBSTACLE_OPERAND, /* Of `node`, or the whole filter if that is NODE_NONE. */
	OBSTACLE_MISMATCH,
};

struct link_problem {
	enum obstacle obstacle;
	enum node node;
	struct origin subject, other;
};

/* False if the program links. */
bool link_find_problem(const void *program, size_t size, const struct filter_scope *scope,
		       struct link_problem *problem);
