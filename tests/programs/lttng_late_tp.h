/* A provider that its callers do not link. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER late
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "lttng_late_tp.h"

#if !defined(LATE_TP_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define LATE_TP_H

#include <lttng/tracepoint.h>

#ifndef LATE_NUMBER
#define LATE_NUMBER int
#endif

/* clang-format off */
TRACEPOINT_EVENT(late, step, TP_ARGS(LATE_NUMBER, number, bool, flag),
	TP_FIELDS(ctf_integer(int, number, number) ctf_integer(bool, flag, flag)))

/* Its field takes as long as the caller likes. */
TRACEPOINT_EVENT_CLASS(late, slow, TP_ARGS(__typeof__(int (*)(void)), work),
	TP_FIELDS(ctf_integer(int, result, work())))
TRACEPOINT_EVENT_INSTANCE(late, slow, work, TP_ARGS(__typeof__(int (*)(void)), work))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
