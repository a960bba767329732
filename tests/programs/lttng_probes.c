/* Creates the probes of two providers. */
#define TRACEPOINT_CREATE_PROBES
#include "lttng_fields_tp.h"

/* LTTng itself needs these to tell that the next provider uses the old names. */
#ifdef REAL_LTTNG
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#endif

#include "lttng_old_tp.h"
