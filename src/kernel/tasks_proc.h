/* What /proc says of threads. Any thread. Readers fail if the thread is gone. */
#pragma once

#include <dirent.h>

#include "kernel/tasks.h"

struct kernel_proc_stat {
	char name[KERNEL_TASK_NAME_SIZE];
	char state;
	bool is_kernel;
	int32_t ppid;
	uint32_t cpu;
	uint64_t started_ns; /* By CLOCK_BOOTTIME, rounded down to a tick. */
};

bool kernel_proc_read_stat(int32_t tid, struct kernel_proc_stat *stat);

/* Sets all but `wanted`. vuid and vgid cost more, and without `virtual_ids` are uid and gid. */
bool kernel_proc_read_task(int32_t tid, bool virtual_ids, struct kernel_task *task);

/* The next entry that is a number; -1 at the end, and for a null directory. */
int32_t kernel_proc_next_number(DIR *directory);

/* Opens /proc/PID/NAME. */
DIR *kernel_proc_open(int32_t pid, const char *name);
