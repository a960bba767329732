/*
 * Which events this kernel has, under LTTng's names, and how their records become LTTng's fields.
 * All but kernel_translate() and kernel_translator_close() read tracefs. Any thread.
 */
#pragma once

#include <furrow/abi.h>

#include "base/buffer.h"
#include "base/error.h"
#include "kernel/wish.h"

struct kernel_event {
	const char *system; /* These two name its directory in tracefs. */
	const char *ftrace_name;
	const char *name; /* In the trace. */
	/* Of a system call: "openat", and SYSCALL_ENTRY or SYSCALL_EXIT. Else null and zero. */
	const char *call;
	unsigned site;
};

/* The event's strings last for the visit. To fail, set the caller's error and return false. */
typedef bool kernel_event_visitor(void *context, const struct kernel_event *event);

/* The tracepoints or the system calls, in the order of their names. */
struct kernel_inventory {
	struct buffer text;
	struct kernel_entry *entries;
	size_t count;
};

/* Both, each read when a rule first needs it, since that takes milliseconds. Begin with zeros. */
struct kernel_inventories {
	struct kernel_inventory tracepoints, calls;
};

#define AUTO_KERNEL_INVENTORIES __attribute__((cleanup(kernel_inventories_free)))

void kernel_inventories_free(struct kernel_inventories *inventories);

/* Visits, once each, what a rule for tracepoints or system calls selects. Parses no formats. */
bool kernel_events_match(struct kernel_inventories *inventories, const struct kernel_rule *rule,
			 kernel_event_visitor *visit, void *context, struct error *error);

/* For the same two types: refuses a rule that selects nothing, not even from the state dump. */
bool kernel_events_check(const struct kernel_rule *rule, struct error *error);

/* kernel_list(), of feed.h, is in events.c too. */

enum {
	KERNEL_MAX_FIELDS = 128,
};

struct kernel_translator_options {
	/* How many bytes of data buffers to keep, where the kernel gives them. */
	uint32_t syscall_buffers;
	/* If set, records come from this event probe, which was made with `path_fetches`. */
	const char *probe_system;
	const char *probe_name;
};

struct kernel_translator {
	struct furrow_event event; /* For class_encode(). */
	uint16_t id;		   /* The first two bytes of the records that it takes. */
	uint32_t scalar_size;
	uint32_t piece_count;
	/*
	 * Null, unless this is the entry of a system call whose paths the kernel's own event lacks.
	 * Then these are the arguments of an event probe, "e:GROUP/NAME syscalls.FTRACE_NAME ...",
	 * that has them. Open a translator for that probe, and enable it instead of the event.
	 */
	char *path_fetches;
	/* kernel_translate() asks for the process of a task that may be new: see task_newtask. */
	bool needs_processes;
	struct kernel_step *steps;
	uint32_t step_count;
	uint32_t record_size;
};

/* For a probe, fill in `system`, `ftrace_name` and `name`. Keeps nothing of its arguments. */
struct kernel_translator *kernel_translator_open(const struct kernel_event *event,
						 const struct kernel_translator_options *options,
						 struct error *error);
void kernel_translator_close(struct kernel_translator *translator);

struct kernel_values {
	/* The caller sets these two. Gives a thread's process, or -1 if that is not known. */
	int32_t (*process_of)(void *context, int32_t tid);
	void *context;

	/* As furrow_emit() takes them. Pieces point into the record. */
	char scalars[(KERNEL_MAX_FIELDS + 1) * sizeof(uint64_t)];
	struct furrow_piece pieces[KERNEL_MAX_FIELDS];
};

/* `record` begins with the common fields. False if it is too short: count it as lost. */
bool kernel_translate(const struct kernel_translator *translator, const void *record, size_t size,
		      struct kernel_values *values);
