/* What tracef() and tracelog() call in programs built with LTTng's headers. Any thread. */
#include "lttng/abi/sites.h"
#include "lttng/source/tracef.h"

/* clang-format off */
/* Call sites read the state of these, often in a copy that the dynamic linker made. */
#define TRACEPOINT(level) lttng_ust_tracepoint_lttng_ust_tracelog___LTTNG_UST_TRACEPOINT_LOGLEVEL_##level
#define DEFINE_TRACEPOINT(level) \
	FURROW_EXPORT struct ust_tracepoint TRACEPOINT(level) = { \
		sizeof(struct ust_tracepoint), "lttng_ust_tracelog", \
		"LTTNG_UST_TRACEPOINT_LOGLEVEL_" #level, .signature = "" \
	};
TRACEF_LEVELS(DEFINE_TRACEPOINT)
FURROW_EXPORT struct ust_tracepoint lttng_ust_tracepoint_lttng_ust_tracef___event = {
	sizeof(struct ust_tracepoint), "lttng_ust_tracef", "event", .signature = ""
};

#define ADDRESS(level) &TRACEPOINT(level),
static struct ust_tracepoint *const tracepoints[] = {
	TRACEF_LEVELS(ADDRESS) &lttng_ust_tracepoint_lttng_ust_tracef___event
};
/* clang-format on */

static struct probe probes[TRACEF_KINDS];

static void switch_sites(unsigned kind, int on)
{
	furrow_lttng_switch(&probes[kind], on);
}

static __attribute__((constructor)) void register_events(void)
{
	for (int kind = 0; kind < TRACEF_KINDS; kind++) {
		probes[kind].provider = tracepoints[kind]->provider;
		probes[kind].event = tracepoints[kind]->event;
		furrow_lttng_attach(&probes[kind]);
	}
	lttng_ust_tracepoint_module_register(tracepoints, TRACEF_KINDS);
	furrow_tracef_register(switch_sites);
}

#define PLACE(...) (&(struct tracef_place){ .ip = __builtin_return_address(0), __VA_ARGS__ })

FURROW_EXPORT void lttng_ust__vtracef(const char *format, va_list arguments)
{
	furrow_tracef_record(TRACEF_PLAIN, PLACE(), format, arguments);
}

FURROW_EXPORT void lttng_ust__tracef(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	furrow_tracef_record(TRACEF_PLAIN, PLACE(), format, arguments);
	va_end(arguments);
}

#define DEFINE_FUNCTIONS(level) \
	FURROW_EXPORT void lttng_ust__vtracelog_LTTNG_UST_TRACEPOINT_LOGLEVEL_##level( \
		const char *file, int line, const char *function, const char *format, \
		va_list arguments) \
	{ \
		furrow_tracef_record(TRACEF_##level, PLACE(file, line, function), format, \
				     arguments); \
	} \
	FURROW_EXPORT void lttng_ust__tracelog_LTTNG_UST_TRACEPOINT_LOGLEVEL_##level( \
		const char *file, int line, const char *function, const char *format, ...) \
	{ \
		va_list arguments; \
\
		va_start(arguments, format); \
		furrow_tracef_record(TRACEF_##level, PLACE(file, line, function), format, \
				     arguments); \
		va_end(arguments); \
	}
TRACEF_LEVELS(DEFINE_FUNCTIONS)
