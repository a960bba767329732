/* Defines tracepoints with dynamic linkage, in a program or in a library. */
#define TRACEPOINT_DEFINE
#define TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include "lttng_late_tp.h"
#undef TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#undef TRACEPOINT_DEFINE

FURROW_EXTERN_ int step(int number);

int step(int number)
{
	/* Unconditional, to show that this is safe without a provider. */
	do_tracepoint(late, step, number, true);
	return tracepoint_enabled(late, step);
}
