/* What <lttng/tracef.h> and <lttng/tracelog.h> share. */
#ifndef FURROW_LTTNG_MESSAGES_H
#define FURROW_LTTNG_MESSAGES_H

#include <lttng/furrow-abi.h>
#include <lttng/furrow-loading.h>
#include <lttng/tracepoint.h>

/* clang-format off */

FURROW_LTTNG_RESERVED_BEGIN_

FURROW_LTTNG_AT_LOAD_ static void furrow_lttng_messages_load_(void)
{
	if (furrow_lttng_messages_register)
		furrow_lttng_messages_register();
}

FURROW_LTTNG_RESERVED_END_

#define FURROW_LTTNG_PRINT_(function, event, ...) \
	do { \
		const unsigned furrow_message_ = event; \
		if (FURROW_IS_ON_(furrow_lttng_messages_enabled[furrow_message_])) { \
			function(furrow_message_, __VA_ARGS__); \
			FURROW_NO_TAIL_CALL_; \
		} \
	} while (0)

/* clang-format on */

#endif
