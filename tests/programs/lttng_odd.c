/* Creates and calls the probes of lttng_odd_tp.h, as C and as C++, for furrow and for LTTng. */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "lttng_odd_tp.h"

#define TRACE(...) tracepoint(TRACEPOINT_PROVIDER, __VA_ARGS__)

int main(void)
{
	tracepoint(odd, bare);
	do_tracepoint(odd, blank);
	TRACE(full, 9, (const char **)16, true); /* NOLINT(performance-no-int-to-ptr) */
	TRACE(full, 0, NULL, false);
	return 0;
}
