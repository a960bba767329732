/* What happened, as the crashed thread hands it over, and the same in words. Any thread. */
#pragma once

#include "crash/format.h"
#include "crash/windows/system.h"

struct crash_cause {
	DWORD thread;
	/* Null for abort(). */
	const EXCEPTION_RECORD *exception;
	const CONTEXT *context;
};

/* "EXCEPTION_ACCESS_VIOLATION", "SIGABRT", or null for a code that has no name here. */
const char *crash_cause_name(const struct crash_cause *cause);

/* "cannot write", "abort was called", or null if the name says it all. */
const char *crash_cause_detail(const struct crash_cause *cause);

/* The memory that could not be reached, or else the instruction. abort() has none. */
bool crash_cause_address(const struct crash_cause *cause, uint64_t *address);

/* "0xc0000005 EXCEPTION_ACCESS_VIOLATION, cannot write, at 0x0" */
void crash_cause_describe(const struct crash_cause *cause, struct crash_text *text);
