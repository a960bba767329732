/* A feed's state, which feed.c sets up and feed_pump.c moves events with. */
#pragma once

#include "kernel/feed.h"
#include "kernel/feed_plan.h"
#include "kernel/feed_ring.h"
#include "shm/catalogue.h"

struct feed_cpu {
	unsigned number;
	struct feed_ring *writer;
	uint64_t lost; /* The kernel's count, as far as it is in the ring's. */
	const struct kernel_raw_event *event;
	bool observed; /* The task table has seen `event`, which waits for room. */
};

struct kernel_feed {
	struct kernel_instance *instance;
	struct kernel_probes *probes;
	struct kernel_tasks *tasks;
	struct shm_rings *file;
	struct catalogue catalogue;
	struct shm_gate *gate;
	bool ticks, urgent, recording;

	/* The first judges the oldest event, and the last is what the kernel has been told. */
	struct feed_plan *plans;
	uint64_t scan_due; /* After a loss: when to read /proc again. Else zero. */

	struct feed_ring *writers;
	struct feed_cpu *cpus;
	unsigned cpu_count;

	bool in_round;
	bool ran_ahead; /* Events that are later than the round have left the kernel. */
	uint64_t round_end;
	/* The CPUs that have events in this round, as a heap by the time of the first. */
	struct feed_cpu **heap;
	unsigned heap_size;

	bool dump_wanted;
	struct kernel_dump *dump;

	struct feed_context_values context_values;
	struct kernel_values values;
};

/* By the instance's clock. */
uint64_t feed_now(const struct kernel_feed *feed);

void feed_ring_doorbell(void *feed);

/* Pumps up to the present, unless that would take more room than the rings have. */
void feed_catch_up(struct kernel_feed *feed);
