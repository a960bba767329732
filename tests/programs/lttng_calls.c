/* Calls each event of lttng_probes.c. Builds as C and as C++, for furrow and for LTTng. */
#include <arpa/inet.h>

#define TRACEPOINT_DEFINE
#include "lttng_fields_tp.h"
#include "lttng_old_tp.h"

#ifdef __cplusplus
#define NOTHING nullptr
#else
#define NOTHING NULL
#endif

int main(void)
{
	const int16_t data[] = { -2, 0x0102, 3 };
	const int states[] = { 0, -3, 15, 20, 99 };

	lttng_ust_tracepoint(fresh, nothing);
	lttng_ust_tracepoint(fresh, scalars, -3, htonl(0x01020304), NOTHING, 0);
	lttng_ust_tracepoint(fresh, lists, data, 3);
	lttng_ust_tracepoint(fresh, lists, data, 0);
	lttng_ust_tracepoint(fresh, text, "hello", "world");
	lttng_ust_tracepoint(fresh, text, "x", NOTHING);
	for (size_t i = 0; i < sizeof(states) / sizeof(states[0]); i++)
		tracepoint(fresh, enter, states[i]);
	if (lttng_ust_tracepoint_enabled(fresh, leave))
		lttng_ust_do_tracepoint(fresh, leave, 0);
	tracepoint(TRACEPOINT_PROVIDER, nothing);
	if (tracepoint_enabled(old, ten))
		do_tracepoint(old, ten, 1, 2, 3, 4, 5, 6, 7, 8, 9, "sum");
	return 0;
}
