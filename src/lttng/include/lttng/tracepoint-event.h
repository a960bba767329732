/*
 * Ends a provider's header. In the file that creates the probes, it reads that header twice more.
 * It has no include guard, since each provider needs it.
 */
#ifndef FURROW_LTTNG_REREADING_

#if defined(LTTNG_UST_TRACEPOINT_CREATE_PROBES) || defined(TRACEPOINT_CREATE_PROBES)

#include <lttng/furrow-probes.h>

#if defined(LTTNG_UST_TRACEPOINT_INCLUDE)
#define FURROW_LTTNG_REREADING_ LTTNG_UST_TRACEPOINT_INCLUDE
#elif defined(TRACEPOINT_INCLUDE)
#define FURROW_LTTNG_REREADING_ TRACEPOINT_INCLUDE
#else
#error "a provider's header must define LTTNG_UST_TRACEPOINT_INCLUDE as its own name"
#define FURROW_LTTNG_REREADING_ <lttng/tracepoint.h>
#endif

#define LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ
#define TRACEPOINT_HEADER_MULTI_READ

/* clang-format off */

#undef FURROW_LTTNG_PASS_
#define FURROW_LTTNG_PASS_ FURROW_LTTNG_DEFINE_
#include FURROW_LTTNG_REREADING_

#undef FURROW_LTTNG_PASS_
#define FURROW_LTTNG_PASS_ FURROW_LTTNG_FINISH_
FURROW_RESERVED_BEGIN_
FURROW_BEFORE_LOAD_ static void FURROW_JOIN_(furrow_lttng_finish_, __COUNTER__)(void)
{
#include FURROW_LTTNG_REREADING_
}
FURROW_RESERVED_END_

#undef FURROW_LTTNG_PASS_
#define FURROW_LTTNG_PASS_ FURROW_LTTNG_FIRST_PASS_

/* clang-format on */

#undef LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ
#undef TRACEPOINT_HEADER_MULTI_READ
#undef FURROW_LTTNG_REREADING_
#define FURROW_LTTNG_CREATED_

/* The next provider may use the old name, and this one would win over it. */
#undef LTTNG_UST_TRACEPOINT_INCLUDE

#endif
#endif
