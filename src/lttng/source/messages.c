/* What tracef() and tracelog() call in programs built with furrow's headers. Any thread. */
#include <lttng/furrow-abi.h>

#include <pthread.h>

#include "lttng/source/tracef.h"

_Static_assert(FURROW_LTTNG_TRACEF == TRACEF_PLAIN, "programs pass these numbers");

int furrow_lttng_messages_enabled[TRACEF_KINDS];

static void switch_sites(unsigned kind, int on)
{
	__atomic_store_n(&furrow_lttng_messages_enabled[kind], on, __ATOMIC_RELAXED);
}

static void register_events(void)
{
	furrow_tracef_register(switch_sites);
}

void furrow_lttng_messages_register(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_events);
}

void furrow_lttng_print(unsigned event, const char *file, int line, const char *function,
			const char *format, ...)
{
	const struct tracef_place place = { __builtin_return_address(0), file, line, function };
	va_list arguments;

	va_start(arguments, format);
	furrow_tracef_record(event, &place, format, arguments);
	va_end(arguments);
}

void furrow_lttng_vprint(unsigned event, const char *file, int line, const char *function,
			 const char *format, va_list arguments)
{
	const struct tracef_place place = { __builtin_return_address(0), file, line, function };

	furrow_tracef_record(event, &place, format, arguments);
}
