/*
 * The kernel's dynamic events for one channel: kprobes, uprobes, and event probes that fetch path
 * names. They are in a group named after the run directory and the channel, and each is named after
 * its rule, so a later daemon finds and goes on with those of a killed one. This module defines and
 * removes them; the caller enables them in its instance. One thread at a time for a set.
 */
#pragma once

#include "base/error.h"
#include "kernel/wish.h"

/* The group of every furrow's probes begins so. They are no tracepoints for globs and lists. */
#define KERNEL_PROBE_GROUP_PREFIX "furrow_"

enum {
	KERNEL_PROBE_NAME_SIZE = 256,
	KERNEL_PROBE_EVENTS_MAX = 2,
};

struct kernel_probe_event {
	const char *system; /* Lasts as long as the set. With `event`, a folder of tracefs. */
	char event[64];
	char name[KERNEL_PROBE_NAME_SIZE]; /* In the trace. */
};

struct kernel_probes;

/* Touches nothing in the kernel. */
struct kernel_probes *kernel_probes_open(const char *rundir, uint64_t channel, struct error *error);

/*
 * Removes the probes, after the instance is gone. None goes earlier: removing a probe makes the
 * kernel empty every instance that once had it enabled, with no count of what was there.
 */
void kernel_probes_close(struct kernel_probes *probes);

/*
 * Defines the events of a probe, function or userspace-probe rule, unless they exist, and returns
 * how many there are (two for a function), or -1. Rules that differ only in their filters share.
 */
int kernel_probes_add(struct kernel_probes *probes, const struct kernel_rule *rule,
		      struct kernel_probe_event events[KERNEL_PROBE_EVENTS_MAX],
		      struct error *error);

/*
 * For kernels whose system-call events lack user strings. Defines a twin of `source`, such as
 * "sys_enter_openat", to be enabled in its place; `fetches` are its translator's `path_fetches`.
 * A string that was not in memory is empty or "(fault)". On failure, use `source` itself.
 */
bool kernel_probes_add_paths(struct kernel_probes *probes, const char *source, const char *fetches,
			     struct kernel_probe_event *twin, struct error *error);

/* The rest is for any thread. */

/* Checks the name and the place of a rule, and creates nothing. A file's path must be absolute. */
bool kernel_probe_check(const struct kernel_rule *rule, struct error *error);

/* Removes this run directory's probes that no open set has. Remove their instances first. */
void kernel_probes_sweep(const char *rundir);
