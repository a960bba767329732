/*
 * What is known of each thread. The kernel's records carry only a tid, and are read when the thread
 * may be gone, so the table starts from /proc and follows a few tracepoints from there: it tells
 * how things stood at the last record it was shown. One thread at a time for a table.
 */
#pragma once

#include "base/error.h"
#include "kernel/wish.h"

#define KERNEL_TASK_NAME_SIZE 16
#define KERNEL_TASK_NO_ID UINT32_MAX

/* Of a thread that was gone before anything was known, pids are -1 and ids KERNEL_TASK_NO_ID. */
struct kernel_task {
	int32_t tid, pid, ppid;
	int32_t vtid, vpid; /* In its own namespace. */
	uint32_t uid, gid, vuid, vgid;
	bool wanted;			  /* The trackers let it record. */
	char name[KERNEL_TASK_NAME_SIZE]; /* Filled up with zeros, of which there is always one. */
};

/* The tracepoints that must be on, and shown to kernel_tasks_observe(). */
#define KERNEL_TASK_HELPERS 4
extern const struct kernel_task_helper {
	const char *system, *name;
} kernel_task_helpers[KERNEL_TASK_HELPERS];

struct kernel_tasks;

/* `tracefs` is the path of tracefs or of an instance, where the helpers' formats are read. */
struct kernel_tasks *kernel_tasks_open(const char *tracefs, struct error *error);
void kernel_tasks_close(struct kernel_tasks *tasks);

/* Copies the wish's trackers and `children`. After a failure the earlier ones hold. */
bool kernel_tasks_track(struct kernel_tasks *tasks, const struct kernel_wish *wish,
			struct error *error);

/*
 * Reads all of /proc anew. For when tracing starts, with the helpers already on, and
 * after the kernel lost records.
 */
void kernel_tasks_scan(struct kernel_tasks *tasks);

/* Once for each round of records: no tracepoint tells of setuid(), so ids are read anew. */
void kernel_tasks_age(struct kernel_tasks *tasks);

/*
 * Takes any raw record, from its common_type on, and quickly passes over all but the helpers'.
 * Records come in the order of time across CPUs, each before it is translated.
 */
void kernel_tasks_observe(struct kernel_tasks *tasks, const void *record, size_t size);

/* Never null; asks /proc once about a new tid. Good until the next call on the table. */
const struct kernel_task *kernel_tasks_find(struct kernel_tasks *tasks, int32_t tid);

/*
 * As kernel_tasks_find(), for a thread whose system call the kernel recorded. If the trackers are
 * such that the kernel follows just the wanted threads, it descends from a tracked process, even
 * though the record of its birth was lost.
 */
const struct kernel_task *kernel_tasks_claim(struct kernel_tasks *tasks, int32_t tid);

/*
 * Visits the threads that /proc has now and the trackers want: what set_event_pid should hold when
 * the pid tracker is limited, with the option event-fork on for the threads they start.
 */
bool kernel_tasks_each_wanted(struct kernel_tasks *tasks, bool (*visit)(void *context, int32_t tid),
			      void *context);
