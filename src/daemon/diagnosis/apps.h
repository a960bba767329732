/*
 * Applications, as their process files show them. The daemon keeps nothing about them: it reads the
 * folder when it needs to. Any thread, unless a function takes the daemon: then with its lock.
 */
#pragma once

#include <jansson.h>

#include "daemon/daemon.h"

struct app {
	const char *file_name;
	int fd;
	uid_t uid;
	gid_t gid;
	uint64_t file_size;
	uint64_t deadline; /* For reading manifests, of which anyone can leave any amount. */
	bool alive;
	struct shm_process header; /* A copy, with its texts terminated. */
};

void apps_for_each(int processes, void (*visit)(void *context, const struct app *app),
		   void *context);

/*
 * Has every application read the state again. With `warnings`, waits a bounded time for them to
 * have done so, and names those that did not.
 */
void apps_wake(int processes, json_t *warnings);

/* For the system's daemon: wakes those that started before its run directory existed. */
void apps_wake_all_users(void);

/* Removes the files of dead processes, and keeps what sessions need from them. */
void apps_sweep(struct daemon *daemon);

/* The events of this channel that the application had no ring for. */
uint64_t app_unrecorded(const struct app *app, uint64_t channel);

/* A sentence about what the application could not do; false if there is nothing to say. */
bool app_problem(const struct app *app, char *text, size_t size);
