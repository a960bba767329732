/* Dropping what a session has recorded so far. */
#ifndef FURROW_LTTNG_CLEAR_H
#define FURROW_LTTNG_CLEAR_H

#include <lttng/clear-handle.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `handle` may be null. */
enum lttng_error_code lttng_clear_session(const char *session_name,
					  struct lttng_clear_handle **handle);

#ifdef __cplusplus
}
#endif

#endif
