/*
 * What sender.c shares with a sender's thread, the courier, which connects, sends and resumes until
 * the session's end is acknowledged or it is stopped.
 */
#pragma once

#include <pthread.h>

#include "relay/send/settings.h"
#include "relay/send/spool.h"

struct sender {
	struct sender *next; /* In the background. */
	char *path;
	struct settings settings;
	int folder;
	struct spool *spool;
	struct url url;
	struct link_security *security; /* The courier's, once it runs. */
	pthread_t thread;
	int wake;   /* Readable when the courier has something new to look at. */
	int cancel; /* Readable when it should give up connecting. */

	pthread_mutex_t mutex; /* Guards the rest. */
	pthread_cond_t changed;
	struct link *link;
	int64_t attempt_at; /* When the present attempt began; zero between attempts. */
	bool connected;
	struct error cause;
	unsigned failures;
	uint64_t resumed_at, acknowledged, forgotten;

	uint64_t flush_to;
	unsigned waiters;
	bool retry;    /* At once; and if an attempt is under way, it was broken off. */
	bool ending;   /* From now on, only who holds the mutex appends. */
	bool finished; /* All is acknowledged, and the spool is gone. */
	bool stopping;
};

void *courier_run(void *context);

/* Reads the TLS files, if there are any. Keeps what was read before if it fails. */
bool courier_load_security(struct sender *sender, struct error *error);

/* With the mutex: adds CHANGE_END if it is due. On a full disk that takes more than one try. */
void courier_add_end(struct sender *sender);

/* With the mutex: retries at once, unless the link or the attempt at one looks healthy. */
void courier_hurry(struct sender *sender);

/* Ends the thread and frees the sender. */
void courier_stop(struct sender *sender, bool discard);

/* For a sender whose thread does not run. */
void courier_free(struct sender *sender, bool discard);

/* With the mutex: waits for `changed`, until a time of wire_now_ms(). */
void courier_wait(struct sender *sender, int64_t deadline);
