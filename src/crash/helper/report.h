/* What is known of a crash. main.c gathers and prints it, and json.c stores it. */
#pragma once

#include "crash/helper/events.h"
#include "crash/helper/threads.h"

struct crash_report {
	struct crash_program program;
	struct symbols_process *process;
	struct crash_threads threads;
	size_t threads_omitted; /* For lack of time. These are not `shown`. */
	struct crash_events events;
};

/* Writes a new file in the request's folder, and puts its path in `path`. */
bool crash_report_store(const struct crash_report *report, struct buffer *path,
			struct error *error);
