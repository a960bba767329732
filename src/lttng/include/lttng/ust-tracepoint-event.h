/* Some providers end in this header, in place of <lttng/tracepoint-event.h> or after it. */
#if defined(LTTNG_UST_TRACEPOINT_INCLUDE) || defined(TRACEPOINT_INCLUDE)
#ifndef FURROW_LTTNG_CREATED_
#include <lttng/tracepoint-event.h>
#endif
#endif
