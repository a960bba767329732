/* liblttng-ctl on furrow. Any thread may make any call; an object is for one thread at a time. */
#ifndef FURROW_LTTNG_LTTNG_H
#define FURROW_LTTNG_LTTNG_H

#include <lttng/channel.h>
#include <lttng/clear.h>
#include <lttng/destruction-handle.h>
#include <lttng/session-descriptor.h>
#include <lttng/session.h>
#include <lttng/snapshot.h>

#ifdef __cplusplus
extern "C" {
#endif

/* 1 if a daemon answers, 0 if there is none, and otherwise an error. */
int lttng_session_daemon_alive(void);

/* Changes nothing: root's daemon itself knows which group it admits. */
int lttng_set_tracing_group(const char *name);

int lttng_start_tracing(const char *session_name);
int lttng_stop_tracing(const char *session_name);
int lttng_stop_tracing_no_wait(const char *session_name);

/* For a stopped session: 0 if its trace is complete, and 1 if its output is still behind. */
int lttng_data_pending(const char *session_name);

int lttng_regenerate_metadata(const char *session_name);
int lttng_regenerate_statedump(const char *session_name);

#ifdef __cplusplus
}
#endif

#endif
