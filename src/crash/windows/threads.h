/* Stops the program's threads, and keeps their registers and stacks. The reporting thread only. */
#pragma once

#include "crash/windows/cause.h"

#define CRASH_THREADS_MAX 1024

struct crash_thread {
	CONTEXT context;
	DWORD id;
	bool has_context;
	/* The innermost frame is the handler of abort(), which is not shown. */
	bool in_handler;
	/* A copy of the stack from its pointer up, since the thread may be let go early; or null.
	 */
	unsigned char *stack;
	size_t stack_size;
	char name[256];
};

struct crash_threads {
	/* The crashed one comes first. */
	struct crash_thread *list;
	size_t count;
	/* Those past CRASH_THREADS_MAX. */
	size_t missing;
};

/* Returns false if there is no memory. */
bool crash_threads_stop(const struct crash_cause *cause, struct crash_threads *threads);

/* Any thread may call this one, at any time and more than once. */
void crash_threads_resume(void);

void crash_threads_free(struct crash_threads *threads);
