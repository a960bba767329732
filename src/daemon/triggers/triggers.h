/*
 * Triggers: actions that the daemon takes when something happens. They and their watchers are under
 * a lock of their own, which recorders take too. So it comes after the daemon's lock, and nobody
 * waits with it. Call with that lock, unless a function says otherwise.
 */
#pragma once

#include "daemon/daemon.h"

struct trigger;

struct triggers {
	pthread_mutex_t lock;
	pthread_cond_t work;	 /* For the thread that runs actions. */
	pthread_cond_t progress; /* That thread took a step, or a watcher left. */
	struct trigger *first;
	size_t count;
	bool closing;
};

extern struct triggers triggers;

/* Holds the triggers' lock to the end of the scope. */
#define WITH_TRIGGERS \
	__attribute__((cleanup(triggers_unlock), unused)) const int locked_ = \
		pthread_mutex_lock(&triggers.lock)

static inline void triggers_unlock(const int *locked)
{
	(void)locked;
	pthread_mutex_unlock(&triggers.lock);
}

struct trigger *triggers_find(uid_t owner, const char *name);

/* Says that the user has no such trigger, and suggests one. Returns false. */
bool triggers_fail_to_find(uid_t user, const char *name, struct error *error);

/* Names the trigger if it has no name, and lists it. */
bool triggers_add(struct daemon *daemon, struct trigger *trigger, struct error *error);

/* Waits for the actions that are due, and frees the trigger. Call with no lock. */
void triggers_remove(struct trigger *trigger);

/* Ends all triggers and watchers, before the daemon closes. Call with no lock. */
void triggers_close(void);
