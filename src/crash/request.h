/*
 * What the signal handler asks of furrow-crash-helper, and what comes back.
 *
 * The handler starts `furrow-crash-helper PID ADDRESS` (decimal, and hexadecimal with 0x) as a
 * grandchild of the crashed thread, which waits as in vfork and so cannot be stopped by ptrace.
 * The helper reads the request at ADDRESS with
 * process_vm_readv, and writes `reply` in place with process_vm_writev, so neither needs a
 * descriptor.
 *
 * A 32-bit handler puts the crashed thread's frames in `reply` beforehand, for a 64-bit helper.
 *
 * The helper starts with the program's standard error as descriptor 2, /dev/null as 0 and 1, no
 * other descriptor, no signal blocked, and leave to trace the program under Yama. Its environment
 * is the program's at install, cut down to HOME, LTTNG_HOME, PATH, TMPDIR and FURROW_*. It is
 * killed at the deadline. It exits with 0 once it has printed the report; after any other end the
 * handler prints the crashed thread's addresses, unless `reply.printed` is set.
 */
#ifndef FURROW_CRASH_REQUEST_H
#define FURROW_CRASH_REQUEST_H

#include <stdint.h>

#define CRASH_HELPER_NAME "furrow-crash-helper"

enum {
	CRASH_REQUEST_MAGIC = 0x68737263,
	/* A static program may meet a newer helper: add fields at the end only. */
	CRASH_REQUEST_VERSION = 1,
	CRASH_REPLY_FRAMES = 128,
	CRASH_REPLY_TEXT = 8192,
	CRASH_FOLDER_SIZE = 4096,
	CRASH_OTHERS = 64,
};

enum crash_task {
	CRASH_TASK_REPORT,
	/* After a report under `furrow record`: write `reply` as the event, for want of libfurrow.
	 */
	CRASH_TASK_EVENT,
};

/* A thread that stands in the handler. Addresses are in the program. */
struct crash_fault {
	int32_t tid; /* 0: unused. Stored last. */
	int32_t signal;
	int32_t code;	  /* si_code */
	int32_t sender;	  /* si_pid if code <= 0 */
	uint64_t address; /* si_addr if code > 0 */
	uint64_t info;	  /* of its siginfo_t */
	uint64_t context; /* of its ucontext_t, which has the registers at the fault */
};

struct crash_reply {
	uint32_t printed; /* the crashed thread's frames are on standard error */
	uint32_t frame_count;
	uint64_t frames[CRASH_REPLY_FRAMES]; /* the crashed thread's, innermost first */
	char text[CRASH_REPLY_TEXT];	     /* the same as the report's lines; ends with a null */
	char cause[256];		     /* as in the heading; ends with a null */
};

struct crash_request {
	uint32_t magic;
	uint32_t version;
	uint32_t size;	       /* of this struct */
	uint32_t pointer_size; /* of the program */
	int32_t pid;
	uint32_t task;	       /* enum crash_task */
	uint64_t monotonic_ns; /* when the handler was entered */
	uint64_t realtime_ns;
	uint64_t deadline_ns; /* on CLOCK_MONOTONIC */
	uint64_t recent;      /* for crash_events_read(); 0 if not traced */
	struct crash_fault fault;
	/* Threads that crashed too, and wait. They may still arrive while the helper runs. */
	struct crash_fault others[CRASH_OTHERS];
	char folder[CRASH_FOLDER_SIZE]; /* absolute, and may not exist yet; empty: no JSON */
	struct crash_reply reply;
};

_Static_assert(sizeof(struct crash_request) == 16232, "the same for 32-bit and 64-bit programs");

#endif
