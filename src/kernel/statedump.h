/*
 * The state of the system as LTTng's lttng_statedump_* events, read from /proc and /sys a step at a
 * time. One thread at a time for a dump.
 */
#pragma once

#include "furrow/abi.h"
#include "kernel/tasks.h"

enum kernel_dump_kind {
	KERNEL_DUMP_START,
	KERNEL_DUMP_PROCESS_STATE,
	KERNEL_DUMP_FILE_DESCRIPTOR,
	KERNEL_DUMP_NETWORK_INTERFACE,
	KERNEL_DUMP_INTERRUPT,
	KERNEL_DUMP_BLOCK_DEVICE,
	KERNEL_DUMP_END,
	KERNEL_DUMP_KINDS
};

/* Rules match their names as they do a tracepoint's. */
extern const struct furrow_event kernel_dump_events[KERNEL_DUMP_KINDS];

/* The arguments are as furrow_emit() takes them. False if there is no room: it will come again. */
typedef bool kernel_dump_emit(void *context, enum kernel_dump_kind kind, const void *scalars,
			      const struct furrow_piece *pieces);

struct kernel_dump;

/*
 * `kinds` has bit 1 << kind for each event that is wanted. Threads and descriptors are only of the
 * processes that `tasks` wants, which must outlive the dump. Null without memory.
 */
struct kernel_dump *kernel_dump_open(struct kernel_tasks *tasks, unsigned kinds);
void kernel_dump_close(struct kernel_dump *dump);

/* Goes on until `emit` refuses or a few hundred events are out. True once the dump is complete. */
bool kernel_dump_step(struct kernel_dump *dump, kernel_dump_emit *emit, void *context);
