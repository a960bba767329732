/* What lttng_create_session_ext() is to make. A null name or path is chosen for you. */
#ifndef FURROW_LTTNG_SESSION_DESCRIPTOR_H
#define FURROW_LTTNG_SESSION_DESCRIPTOR_H

#include <lttng/constant.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_session_descriptor;

enum lttng_session_descriptor_status {
	LTTNG_SESSION_DESCRIPTOR_STATUS_INVALID = -1,
	LTTNG_SESSION_DESCRIPTOR_STATUS_OK = 0,
	LTTNG_SESSION_DESCRIPTOR_STATUS_UNSET = 1
};

/* Without an output. */
struct lttng_session_descriptor *lttng_session_descriptor_create(const char *name);
struct lttng_session_descriptor *lttng_session_descriptor_snapshot_create(const char *name);

/* These return null if the path is not absolute. */
struct lttng_session_descriptor *lttng_session_descriptor_local_create(const char *name,
								       const char *path);
struct lttng_session_descriptor *lttng_session_descriptor_snapshot_local_create(const char *name,
										const char *path);

/* A net:// URL and null, or two tcp:// URLs. Without either, the relay is the one on 127.0.0.1. */
struct lttng_session_descriptor *lttng_session_descriptor_network_create(const char *name,
									 const char *control_url,
									 const char *data_url);
struct lttng_session_descriptor *
lttng_session_descriptor_snapshot_network_create(const char *name, const char *control_url,
						 const char *data_url);
struct lttng_session_descriptor *
lttng_session_descriptor_live_network_create(const char *name, const char *control_url,
					     const char *data_url,
					     unsigned long long live_timer_us);
struct lttng_session_descriptor *
lttng_session_descriptor_live_create(const char *name, unsigned long long live_timer_us);

/* A chosen name is known once the session is made. */
enum lttng_session_descriptor_status
lttng_session_descriptor_get_session_name(const struct lttng_session_descriptor *descriptor,
					  const char **name);
void lttng_session_descriptor_destroy(struct lttng_session_descriptor *descriptor);

#ifdef __cplusplus
}
#endif

#endif
