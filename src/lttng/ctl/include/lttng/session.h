/* Making, listing and destroying sessions. */
#ifndef FURROW_LTTNG_SESSION_H
#define FURROW_LTTNG_SESSION_H

#include <lttng/lttng-error.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_destruction_handle;
struct lttng_session_descriptor;

struct lttng_session {
	char name[LTTNG_NAME_MAX];
	char path[LTTNG_PATH_MAX];
	uint32_t enabled;
	uint32_t snapshot_mode;
	unsigned int live_timer_interval;
	char alignment_padding[4];
	union {
		char padding[8];
		void *ptr;
	} extended;
};

/* `url` is an absolute path, with or without file://, a net:// URL, or null for no output. */
int lttng_create_session(const char *name, const char *url);
int lttng_create_session_snapshot(const char *name, const char *url);
enum lttng_error_code lttng_create_session_ext(struct lttng_session_descriptor *descriptor);

/* A null `url` is the relay on 127.0.0.1. The interval is in microseconds. */
int lttng_create_session_live(const char *name, const char *url, unsigned int timer_interval);

/* All three return once the trace is written. `handle` may be null. */
int lttng_destroy_session(const char *name);
int lttng_destroy_session_no_wait(const char *name);
enum lttng_error_code lttng_destroy_session_ext(const char *name,
						struct lttng_destruction_handle **handle);

/* Returns the length of the array, which the caller releases with one free(). */
int lttng_list_sessions(struct lttng_session **sessions);

/* In seconds since 1970, for a session of that array. */
enum lttng_error_code lttng_session_get_creation_time(const struct lttng_session *session,
						      uint64_t *time);

#ifdef __cplusplus
}
#endif

#endif
