/* Resolves the frames of a saved crash report, whatever its form, and tallies the outcome. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/buffer.h"
#include "crash/format.h"
#include "symbols/symbols.h"

struct resolver {
	struct symbols *symbols;
	size_t seen; /* Frames, with or without names. */
	size_t resolved;
	size_t unresolved;
	struct buffer mentioned; /* The modules that a warning has named. */
};

/*
 * `frame` names a module. Fills `found`, numbered from `frame`, and returns how many: none if
 * nothing new is known, or -1 if memory ran out. `is_return` says whether the address is one that a
 * call returns to, and is then set to a guess for the next frame.
 */
int resolver_find(struct resolver *resolver, const struct crash_frame_line *frame, bool *is_return,
		  struct crash_frame_line found[SYMBOLS_MAX_INLINED]);

/* Whether signal handlers return to this function. It need not be terminated. */
bool resolver_ends_handlers(const char *function);

/* Inlined frames take numbers, which moves the later frames and folds of their stack. */
struct renumbering {
	struct buffer moves;
	uint64_t shift;
};

/* The frame that was `number` has `added` new ones before it. */
void renumbering_add(struct renumbering *renumbering, uint64_t number, uint64_t added);
void renumbering_fold(struct renumbering *renumbering, uint64_t *first, uint64_t *last,
		      uint64_t repeats);

/* Copies `input` to `output`, with the frames resolved. */
bool resolver_copy_text(struct resolver *resolver, FILE *input, FILE *output, struct error *error);

bool resolver_is_report(const json_t *value);
bool resolver_update_report(struct resolver *resolver, json_t *report, struct error *error);
