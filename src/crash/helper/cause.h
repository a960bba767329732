/* Why a thread got a fatal signal, in words. */
#pragma once

#include "crash/helper/program.h"

struct crash_cause {
	int signal; /* 0: the thread has not crashed. */
	int code;
	char signal_name[16];
	char words[160]; /* May hold another process's name, not escaped. */
	bool has_address;
	uint64_t address;
	pid_t sender; /* 0 if none, or unknown. */
};

/* `registers` may be null. */
void crash_cause_find(struct crash_cause *cause, const struct crash_program *program,
		      const siginfo_t *info, const mcontext_t *registers);

enum {
	CRASH_CAUSE_SIZE = 256
};

/* "SIGSEGV (11), address not mapped, at 0x0" */
void crash_cause_describe(const struct crash_cause *cause, char text[CRASH_CAUSE_SIZE]);
