/*
 * The lines of a crash report, and the search for recursion in a stack. Any thread, and any
 * signal handler: nothing here allocates, locks or calls the C library. Windows builds this too,
 * so it is C that MSVC accepts.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Text in the caller's buffer. It always ends in a NUL, which `length` does not count. */
struct crash_text {
	char *data;
	size_t size;
	size_t length;
	/* Something did not fit. The text then ends in "...", and takes only the end of its line.
	 */
	bool clipped;
};

/* `size` is at least 8. */
struct crash_text crash_text_start(char *buffer, size_t size);

void crash_text_add(struct crash_text *text, const char *string);

/* For names that are not ours: control characters, and bytes that are not UTF-8, become \xNN. */
void crash_text_escaped(struct crash_text *text, const char *string);

void crash_text_decimal(struct crash_text *text, uint64_t value);

/* "0x" and at least `digits` digits. */
void crash_text_hex(struct crash_text *text, uint64_t value, unsigned digits);

/* A newline, for which there is room even in a clipped text. */
void crash_text_end_line(struct crash_text *text);

/* What is not known is null, empty or 0. */
struct crash_frame_line {
	uint64_t number;
	uint64_t address;
	const char *function;
	uint64_t function_offset;
	bool inlined;
	const char *file;
	uint64_t line;
	/* These three are shown unless both the function and the file are known. */
	const char *module;
	uint64_t module_offset;
	const char *build_id; /* In hexadecimal. */
};

/*
 * Each of these adds one whole line:
 *
 *   *** app (pid 41, thread 43) crashed: CAUSE
 *   Thread 43 "worker" (crashed):
 *     #0 0x000055d0c0de1139 inner (inlined) at /src/a.c:7
 *     #1 0x000055d0c0de1139 outer+0x19 at /src/a.c:12
 *     #2 0x00007f3a1c02724a ?? in /usr/lib/libx.so+0x2724a (build id 1f2e)
 *     #3 0x00007f3a1c027305 start+0x85 in /usr/lib/libx.so+0x27305 (build id 1f2e)
 *     ... frames #3 to #4 repeat 2000 more times
 *     ... 120 more frames are not shown
 */
void crash_format_heading(struct crash_text *text, const char *program, uint64_t pid,
			  uint64_t thread, const char *cause);
void crash_format_thread(struct crash_text *text, uint64_t thread, const char *name, bool crashed);
void crash_format_frame(struct crash_text *text, const struct crash_frame_line *frame);
void crash_format_fold(struct crash_text *text, uint64_t first, uint64_t last, uint64_t repeats);
/* `at_least`: the stack was not followed to its end, so `missing` (even 0) is a lower bound. */
void crash_format_clipped(struct crash_text *text, uint64_t missing, bool at_least);

/* The longest cycle that is found, and the fewest frames that a fold hides. */
#define CRASH_CYCLE_MAX 64
#define CRASH_FOLD_MIN 3

/* `length` addresses, followed by `repeats` more copies of them. */
struct crash_cycle {
	size_t length;
	size_t repeats;
};

/*
 * The recursion that starts at addresses[0] and covers the most frames; {1, 0} if there is none.
 * So: print `length` frames, fold if `repeats`, go on at length * (repeats + 1). `count` is not 0.
 */
struct crash_cycle crash_find_cycle(const uint64_t *addresses, size_t count);
