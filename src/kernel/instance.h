/*
 * A tracefs instance that belongs to one channel: its settings, its events, and its buffers, read
 * without waiting. One thread at a time. All that is under "Reading" works with any credentials.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "kernel/mount.h"

#define KERNEL_OWNER_SIZE 24

struct kernel_instance_options {
	const char *rundir;
	uint64_t channel;
	uint64_t buffer_size; /* For each CPU. */
	bool ticks;	      /* The cycle counter; else `mono`. */
	bool urgent;	      /* Wake at any event; else when a buffer is filling. */
	bool adopt;	      /* Keep an instance of this name as it is, with its events. */
	/* Called from a thread of the instance; then not again until kernel_instance_rearm(). */
	void (*wake)(void *context);
	void *context;
};

struct kernel_instance;

/* A new one is stopped, has no event enabled, follows every task, and drops when it is full. */
struct kernel_instance *kernel_instance_open(const struct kernel_instance_options *options,
					     struct error *error);

/* Removes it from the kernel. Takes null. */
void kernel_instance_close(struct kernel_instance *instance);

bool kernel_instance_adopted(const struct kernel_instance *instance);

struct kernel_event_name {
	const char *system;
	const char *name;  /* Null for all of the system's. */
	const char *probe; /* Null, or the user's name for it, for a refusal. */
};

/* Makes these the enabled events, and touches only the difference. A refusal changes nothing. */
bool kernel_instance_set_events(struct kernel_instance *instance,
				const struct kernel_event_name *events, size_t count,
				struct error *error);

/*
 * Has the kernel record only these threads and, with `descendants`, every thread and process that
 * they start from now on. `tids` null: every task. `count` zero: none. The list replaces the
 * kernel's, with the descendants that it has gathered: see kernel_instance_add_tasks().
 */
bool kernel_instance_set_tasks(struct kernel_instance *instance, const uint32_t *tids, size_t count,
			       bool descendants, struct error *error);

/* Adds to a list that kernel_instance_set_tasks() has set. */
bool kernel_instance_add_tasks(struct kernel_instance *instance, const uint32_t *tids, size_t count,
			       struct error *error);

/* Whether system-call events can carry user memory: paths, and data buffers. */
bool kernel_instance_has_syscall_buffers(const struct kernel_instance *instance);

/*
 * Makes sure that events carry at least `size` bytes of a data buffer. The kernel has one limit for
 * paths and data, so it is always at its highest, and the reader must drop what was not asked for.
 */
bool kernel_instance_set_syscall_buffers(struct kernel_instance *instance, uint32_t size,
					 struct error *error);

bool kernel_instance_set_recording(struct kernel_instance *instance, bool on, struct error *error);

/* Replaces the text of any other of its files, such as "events/sched/sched_switch/filter". */
bool kernel_instance_write(struct kernel_instance *instance, const char *file, const char *text,
			   struct error *error);

/* Reading */

/* One more than the highest CPU that can ever be online. Absent ones have no events. */
unsigned kernel_instance_cpus(const struct kernel_instance *instance);

struct kernel_raw_event {
	uint64_t time;
	const void *data; /* From `common_type` on; aligned to four bytes only. */
	uint32_t size;
};

/*
 * The CPU's oldest event, good until it is skipped; null if there is none now. Each null costs a
 * system call, so ask an empty CPU once in a round.
 */
const struct kernel_raw_event *kernel_instance_peek(struct kernel_instance *instance, unsigned cpu);
void kernel_instance_skip(struct kernel_instance *instance, unsigned cpu);

/* Since the instance was made, by whichever daemon. */
struct kernel_counts {
	uint64_t lost; /* Events that never reach a reader. */
	/*
	 * Events that have left the kernel's buffer. Just after adoption, this less the number that
	 * the killed daemon had skipped is what died with it.
	 */
	uint64_t read;
};

bool kernel_instance_counts(struct kernel_instance *instance, unsigned cpu,
			    struct kernel_counts *counts);

/* Lets `wake` be called again: at the end of a round. Free unless it has been called. */
void kernel_instance_rearm(struct kernel_instance *instance);

/* The rest is for any thread. */

/* "furrow_" and a hash: how the names of a run directory's instances and probe groups begin. */
void kernel_owner_name(const char *rundir, char name[KERNEL_OWNER_SIZE]);
