/* A command whose process exists, and so can be named to the kernel, before it is executed. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct held_command {
	pid_t pid;
	int socket;
	const char *name;
};

/* As process_spawn(), but the child waits after `prepare`, and ends if this program does. */
bool held_start(struct held_command *held, char *const *words, bool (*prepare)(const void *context),
		const void *context, struct error *error);

/* The child's next system call is execve. If that fails it is reaped, and errno says why. */
bool held_release(struct held_command *held, struct error *error);

void held_cancel(struct held_command *held);
