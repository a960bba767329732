/* The crashed program, as the helper reaches it: its memory, its request and its files in /proc. */
#pragma once

#include <signal.h>
#include <sys/types.h>
#include <sys/ucontext.h>

#include "base/error.h"
#include "crash/request.h"

struct crash_program {
	pid_t pid;
	pid_t reachable; /* A live thread. The first one may have ended. */
	uint64_t request_address;
	struct crash_request request;
	char path[4096]; /* Empty if unknown. */
	char name[256];
};

bool crash_program_open(struct crash_program *program, pid_t pid, uint64_t request_address,
			struct error *error);

/* Both move all of it, or fail. */
bool crash_program_read(const struct crash_program *program, uint64_t address, void *data,
			size_t size);
bool crash_program_write(const struct crash_program *program, uint64_t address, const void *data,
			 size_t size);

/* Whether it is a 32-bit program, and this helper is not. */
bool crash_program_is_narrow(const struct crash_program *program);

/* What the kernel gave a thread's signal handler. False if there are no registers. */
bool crash_program_fault(const struct crash_program *program, const struct crash_fault *fault,
			 siginfo_t *info, mcontext_t *registers);

/* Reads /proc/PID/task/TID/FILE, less its last newline. `text` is empty after a failure. */
bool crash_task_text(pid_t pid, pid_t tid, const char *file, char *text, size_t size);
