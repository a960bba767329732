/* Where LTTng's names and fields differ from ftrace's. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	KERNEL_NAME_SIZE = 256
};

/* Writes LTTng's name for a tracepoint. False if it does not fit. */
bool kernel_dialect_name(const char *system, const char *ftrace_name, char name[KERNEL_NAME_SIZE]);

enum kernel_change {
	KERNEL_KEEP,
	KERNEL_HEX,
	KERNEL_INT,	     /* An argument that the kernel declares wider than callers know it. */
	KERNEL_PRIORITY,     /* Counts from the first priority that is not real-time. */
	KERNEL_TASK_STATE,   /* A thread that was preempted is just runnable. */
	KERNEL_WITH_PROCESS, /* A tid, to be followed by its process under the name `extra`. */
	KERNEL_WITH_THREAD,  /* To be preceded by the running thread under the name `extra`. */
	KERNEL_REQUEST_FLAGS /* A block request's letters, as bits. */
};

struct kernel_field_rule {
	const char *event; /* A glob, of LTTng's name. */
	const char *field;
	const char *name; /* Null keeps ftrace's. */
	enum kernel_change change;
	const char *extra;
};

/* Never null. */
const struct kernel_field_rule *kernel_dialect_field(const char *event, const char *field);

unsigned kernel_dialect_request_flags(const char *letters, size_t length);
