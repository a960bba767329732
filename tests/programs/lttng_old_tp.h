/* A second provider, under the names from before LTTng-UST 2.13. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER old

#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "lttng_old_tp.h"

#if !defined(LTTNG_OLD_TP_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define LTTNG_OLD_TP_H

#include <lttng/tracepoint.h>

/* clang-format off */

TRACEPOINT_EVENT(TRACEPOINT_PROVIDER, nothing, TP_ARGS(), TP_FIELDS())

TRACEPOINT_EVENT_CLASS(old, sum,
	TP_ARGS(int, a, int, b, int, c, int, d, int, e, int, f, int, g, int, h, int, i,
		const char *, name),
	TP_FIELDS(
		ctf_integer(int, sum, a + b + c + d + e + f + g + h + i)
		lttng_ust_field_string(name, name)
	)
)
TRACEPOINT_EVENT_INSTANCE(old, sum, ten,
	TP_ARGS(int, a, int, b, int, c, int, d, int, e, int, f, int, g, int, h, int, i,
		const char *, name))
TRACEPOINT_LOGLEVEL(old, ten, TRACE_INFO)

/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
