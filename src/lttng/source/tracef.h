/*
 * The events of tracef() and tracelog(), for programs built with furrow's headers and with LTTng's.
 * Each of the two libraries has a copy. Any thread.
 */
#pragma once

#include <furrow/abi.h>
#include <stdarg.h>

/* clang-format off */
#define TRACEF_LEVELS(X) \
	X(EMERG) X(ALERT) X(CRIT) X(ERR) X(WARNING) X(NOTICE) X(INFO) X(DEBUG_SYSTEM) \
	X(DEBUG_PROGRAM) X(DEBUG_PROCESS) X(DEBUG_MODULE) X(DEBUG_UNIT) X(DEBUG_FUNCTION) \
	X(DEBUG_LINE) X(DEBUG)

/* An event of tracelog() has the number of its level, and that of tracef() follows. */
#define TRACEF_KIND(level) TRACEF_##level,
enum { TRACEF_LEVELS(TRACEF_KIND) TRACEF_PLAIN, TRACEF_KINDS };
/* clang-format on */

/* Only tracelog() has more than `ip`. */
struct tracef_place {
	const void *ip;
	const char *file;
	int line;
	const char *function;
};

/* Call it once. `on_switch` is called with libfurrow's registry locked. */
void furrow_tracef_register(void (*on_switch)(unsigned kind, int on));

/* Keeps errno. */
void furrow_tracef_record(unsigned kind, const struct tracef_place *place, const char *format,
			  va_list arguments) __attribute__((format(printf, 3, 0)));
