/*
 * The daemon's state, under one lock. A command holds the lock except while it waits, and keeps
 * its session to itself meanwhile. Call with the lock, unless a function says otherwise.
 */
#pragma once

#include <pthread.h>

#include "daemon/session.h"

/* The session that commands from this user and home mean when they name none. */
struct current_session {
	struct current_session *next;
	struct session *session;
	uid_t uid;
	char home[];
};

struct daemon {
	char rundir_path[PATH_MAX];
	int rundir;
	int processes;
	gid_t group; /* In root's daemon, its members may connect. -1 if there is none. */

	pthread_mutex_t lock;
	pthread_cond_t session_released;
	struct session *sessions;
	size_t session_count;
	struct current_session *currents;
	bool adopting;
	bool closing;
};

/* Runs a statement that may take long without the lock. */
#define UNLOCKED(daemon, ...) \
	do { \
		pthread_mutex_unlock(&(daemon)->lock); \
		__VA_ARGS__; \
		pthread_mutex_lock(&(daemon)->lock); \
	} while (0)

struct session *daemon_session(const struct daemon *daemon, const char *name);
struct session *daemon_current(const struct daemon *daemon, uid_t uid, const char *home);
bool daemon_set_current(struct daemon *daemon, uid_t uid, const char *home,
			struct session *session);

/* Waits until no other command has the session of that name. NULL if there is none by then. */
struct session *daemon_take_session(struct daemon *daemon, const char *name);
void daemon_release_session(struct daemon *daemon, struct session *session);

/* Frees a session that the caller has taken. */
void daemon_remove_session(struct daemon *daemon, struct session *session);

/* Drains and ends every session. An output that does not take what is left is logged. */
void daemon_close(struct daemon *daemon);

/* To standard error. Any thread. */
void daemon_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
