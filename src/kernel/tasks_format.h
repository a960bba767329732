/* Reads the records of the tracepoints that the task table follows. Any thread. */
#pragma once

#include "kernel/tasks.h"

enum task_change {
	TASK_NEW,
	TASK_RENAME,
	TASK_EXEC,
	TASK_FREE
};

struct task_place {
	uint32_t offset, size; /* The size of a field that this kernel lacks is zero. */
	bool indirect;
};

struct task_format {
	uint16_t id;
	struct task_place tid, name, flags;
};

/* What a record lacks is zero. */
struct task_news {
	int32_t current; /* The thread that ran. */
	int32_t tid;	 /* The one that it is about. */
	uint64_t clone_flags;
	char name[KERNEL_TASK_NAME_SIZE];
};

bool task_formats_read(const char *tracefs, struct task_format formats[KERNEL_TASK_HELPERS],
		       struct error *error);

struct task_news task_format_decode(const struct task_format *format, const void *record,
				    size_t size);
