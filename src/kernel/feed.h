/*
 * A kernel channel's source of events. It owns a tracefs instance, and moves what the kernel puts
 * there into the channel's rings, as records with LTTng's names and fields. It needs the daemon's
 * own credentials, except in kernel_feed_pump(). One thread at a time for a feed.
 */
#pragma once

#include "base/error.h"
#include "kernel/wish.h"
#include "shm/ring.h"

struct kernel_feed_options {
	const char *rundir; /* Tells this daemon's instances and probes from all others. */
	uint64_t channel;
	/* A mapped set with a ring for each CPU, which only the feed writes. The caller keeps it.
	 */
	struct shm_rings *rings;
	struct ring_geometry geometry;
	uint64_t buffer_size;  /* The kernel's own, for each CPU. */
	struct shm_gate *gate; /* Its doorbell is rung when the kernel's buffers fill. */
	bool ticks;	       /* Stamp with the cycle counter. */
	bool urgent;	       /* Ring for every event. */
	bool adopt;	       /* Go on with the instance of a killed daemon, if it is there. */
};

struct kernel_feed;

struct kernel_feed *kernel_feed_open(const struct kernel_feed_options *options,
				     struct error *error);

/* Removes the instance and its probes. */
void kernel_feed_close(struct kernel_feed *feed);

/* At any time. After a refusal, the earlier wish holds. */
bool kernel_feed_apply(struct kernel_feed *feed, const struct kernel_wish *wish,
		       struct error *error);

bool kernel_feed_start(struct kernel_feed *feed, struct error *error);

/* Quick. The kernel stays hooked to system calls until the next kernel_feed_apply(). */
void kernel_feed_stop(struct kernel_feed *feed);

/* Has the next pumps write the state dump, as far as rules want it. Starting does this too. */
void kernel_feed_dump_state(struct kernel_feed *feed);

/*
 * Moves events that the kernel had at the time of the first call of a round into the rings, and its
 * loss into their counters. In discard mode it stops at a full ring and loses nothing. Returns true
 * if the round is not over: drain the rings, and call again.
 */
bool kernel_feed_pump(struct kernel_feed *feed);

/* The rest is for any thread, and needs no feed. */

/* False, with what is missing, if this process cannot trace the kernel. */
bool kernel_check_access(struct error *error);

/* Refuses an exact name, or a probe's place, that this kernel lacks; and a glob that matches none.
 */
bool kernel_check_rule(const struct kernel_rule *rule, struct error *error);
bool kernel_check_context(const char *name, struct error *error);

/* Visits the tracepoints or the system calls, by LTTng's names. */
bool kernel_list(enum kernel_rule_type type, bool (*visit)(void *context, const char *name),
		 void *context, struct error *error);

/* Removes the instances and probes of this run directory's earlier daemons that no feed has. */
void kernel_sweep(const char *rundir);
