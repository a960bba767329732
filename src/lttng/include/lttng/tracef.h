/* Formatted messages, recorded as lttng_ust_tracef:event. */
#ifndef FURROW_LTTNG_TRACEF_H
#define FURROW_LTTNG_TRACEF_H

#include <lttng/furrow-messages.h>

#define lttng_ust_tracef(...) \
	FURROW_LTTNG_PRINT_(furrow_lttng_print, FURROW_LTTNG_TRACEF, "", 0, "", __VA_ARGS__)
#define lttng_ust_vtracef(format, arguments) \
	FURROW_LTTNG_PRINT_(furrow_lttng_vprint, FURROW_LTTNG_TRACEF, "", 0, "", format, arguments)

#if LTTNG_UST_COMPAT_API(0)
#define tracef lttng_ust_tracef
#define vtracef lttng_ust_vtracef
#endif

#endif
