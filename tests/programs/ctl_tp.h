/* The events of ctl_calls.c. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER ctl

#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "ctl_tp.h"

#if !defined(CTL_TP_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define CTL_TP_H

#include <lttng/tracepoint.h>

/* clang-format off */

TRACEPOINT_EVENT_CLASS(ctl, pair,
	TP_ARGS(int, number, const char *, text),
	TP_FIELDS(
		ctf_integer(int, number, number)
		ctf_string(text, text)
	)
)
TRACEPOINT_EVENT_INSTANCE(ctl, pair, plain, TP_ARGS(int, number, const char *, text))
TRACEPOINT_EVENT_INSTANCE(ctl, pair, filtered, TP_ARGS(int, number, const char *, text))
TRACEPOINT_EVENT_INSTANCE(ctl, pair, warning, TP_ARGS(int, number, const char *, text))
TRACEPOINT_LOGLEVEL(ctl, warning, TRACE_WARNING)

/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
