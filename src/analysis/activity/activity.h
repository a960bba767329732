/*
 * What the events of a trace mean: whose they are, which functions their addresses name, and the
 * slices of time that pairs of them enclose. Give it every item of a merged reader, in order, and
 * then call activity_finish(). Memory does not grow with the events. One thread at a time.
 *
 * Every string comes from the trace or a binary as it is, so escape it. Times are in nanoseconds.
 */
#pragma once

#include "ctf/reader.h"

/* Within a thread, the slices of one kind nest. Those of different kinds need not. */
enum activity_kind {
	ACTIVITY_FUNCTION,
	ACTIVITY_SPAN,	  /* Named "provider:span". */
	ACTIVITY_SYSCALL, /* Named like "read". */
	ACTIVITY_OFF_CPU, /* Named "preempted", "sleeping" or "blocked". */
	ACTIVITY_LOCK,	  /* The wait for a mutex, named after the function that asked for it. */
	ACTIVITY_KINDS,
};

enum {
	ACTIVITY_MAX_DEPTH = 4096,
	/* Beyond it, threads that have long been silent are forgotten. */
	ACTIVITY_MAX_THREADS = 32768,
	ACTIVITY_MAX_NAMES = 1 << 20,
	ACTIVITY_MAX_NODES = 1 << 19,
	ACTIVITY_NAME_SIZE = 32,
};

/* A pointer to one lasts until the next item. Keep its `number`, or a copy. */
struct activity_thread {
	uint32_t number;  /* From zero, in the order of appearance, and never used again. */
	uint32_t host;	  /* From zero, in the order of the inputs. Each has ids of its own. */
	int64_t pid, tid; /* Zero if unknown. */
	/* The trace does not tell threads apart: this is a stream, and `tid` is made up. */
	bool is_guess;
	/* Empty if unknown. They may change. */
	char name[ACTIVITY_NAME_SIZE], process_name[ACTIVITY_NAME_SIZE];
};

/* At its beginning, only the members up to `start` and `address` are set. */
struct activity_slice {
	enum activity_kind kind;
	const struct activity_thread *thread;
	uint32_t name;	/* For activity_name(). No two kinds share one. */
	uint32_t depth; /* From zero, among the thread's slices of this kind. */
	uint32_t node;	/* Of a function or a span, in the call tree. Otherwise zero. */
	int64_t start, end;
	uint64_t total_ns, self_ns; /* Without the tracer's cost. */
	uint64_t address;	    /* Of the function or the mutex. */
	int64_t result;		    /* Of a system call or a lock. */
	bool is_recursive;	    /* It is within a slice of the same name. */
	/* Its end was not seen, so it ends with the last event that was surely within it. */
	bool is_unbalanced;
};

/* All are optional. Every slice that begins also ends, the inner ones first. */
struct activity_options {
	void (*begin)(void *context, const struct activity_slice *slice);
	/* An end may be told after later events of other threads. */
	void (*end)(void *context, const struct activity_slice *slice);
	void *context;
	/* Follow only threads and libraries, and make no slices. */
	bool without_slices;
};

/* What the item was to the activity. */
enum activity_role {
	ACTIVITY_OTHER,
	ACTIVITY_BEGIN, /* It began a slice, */
	ACTIVITY_END,	/* or was meant to end one, */
	ACTIVITY_STATE, /* or described a process, a library or a switch of threads. */
};

struct activity_event {
	const struct activity_thread *thread; /* Null only for loss. */
	enum activity_role role;
};

struct activity;

struct activity *activity_new(const struct ctf_reader *reader,
			      const struct activity_options *options, struct error *error);

#define AUTO_ACTIVITY __attribute__((cleanup(activity_free)))
void activity_free(struct activity **pointer);

/* Calls `begin` and `end`. The result lasts until the next item. Null if memory ran out. */
const struct activity_event *activity_feed(struct activity *activity, const struct ctf_item *item);

/* Ends the slices that are open, and settles totals, tree and notes. False if memory ran out. */
bool activity_finish(struct activity *activity);

/* Names are numbered from 1, below activity_names(). The text lasts as long as the activity. */
uint32_t activity_names(const struct activity *activity);
const char *activity_name(const struct activity *activity, uint32_t name);

/*
 * The function that holds an address in a thread's process now, or "file+0xoffset", or "0xaddress".
 * It is cached. For a return address (the context `ip` of an allocation or a lock), use
 * activity_site(), which gives "function (file.c:12)" where it can. Zero if memory ran out.
 */
uint32_t activity_function(struct activity *activity, const struct activity_thread *thread,
			   uint64_t address);
uint32_t activity_site(struct activity *activity, const struct activity_thread *thread,
		       uint64_t return_address);

/* Tells address spaces apart: it differs between processes, and after an exec. */
uint32_t activity_space(const struct activity_thread *thread);

/*
 * The sums of a name's slices. Use these rather than sums of your own: recursion counts once in
 * `total_ns`, and some of the tracer's cost is known only at the end. A name may have no calls.
 */
struct activity_totals {
	enum activity_kind kind;
	uint64_t calls, unbalanced, self_ns, total_ns;
	const char *module; /* The path of a function's file, or null. */
};

const struct activity_totals *activity_totals(const struct activity *activity, uint32_t name);

/*
 * The call tree of all threads. Node 0 is the root, and has no name. Its children are outermost
 * functions and outermost spans: the two kinds cover the same time, and no path mixes them. A
 * parent's number is below its children's. `total_ns` is `self_ns` plus the children's `total_ns`.
 */
struct activity_node {
	uint32_t name, parent;
	uint32_t first_child, next_sibling; /* Zero if there is none. */
	uint64_t calls, self_ns, total_ns;
};

/* After activity_finish(). */
const struct activity_node *activity_tree(const struct activity *activity, uint32_t *count);

struct activity_summary {
	uint64_t overhead_ns; /* The tracer's cost for one event, as estimated. Zero if unknown. */
	/* Entries with no exit, and exits with no entry. */
	uint64_t unended[ACTIVITY_KINDS], unbegun[ACTIVITY_KINDS];
	uint32_t threads;
	/* Sentences for the user: missing binaries, guessed threads, limits that were reached. */
	const char *const *notes;
	size_t note_count;
};

/* After activity_finish(). */
const struct activity_summary *activity_summary(const struct activity *activity);
