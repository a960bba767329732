/*
 * What a session has seen of applications, to say why it recorded less than was meant. Its size is
 * bounded, however many ran. Call with the daemon's lock.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

enum {
	MAX_NOTES = 8,
	KNOWN_TABLES = 1024,
};

/* The hashes of tables of classes that need no second look. It may forget some. */
struct known_tables {
	uint64_t *hashes;
};

/* Adds the hash, and returns whether it was there. */
bool known_tables_add(struct known_tables *known, uint64_t hash);
void known_tables_forget(struct known_tables *known);

/* Zeroed memory is that of a new session. */
struct diagnosis {
	bool watching; /* From the start until the first summary after the stop. */
	struct timespec first_started;
	bool saw_program;
	bool saw_tracked;
	bool saw_unreadable; /* A program whose events are not all known. */
	bool had_events;     /* Or may have had: then there is no empty trace to explain. */
	struct known_tables known;
	char *elsewhere;	/* A sentence about a program in another run directory. */
	char *notes[MAX_NOTES]; /* What processes that have ended could not do. */
	json_t *said_at_stop;
};

/* Applications have been told that the session is active. */
void diagnosis_watch(struct diagnosis *diagnosis);

void diagnosis_note(struct diagnosis *diagnosis, const char *note);
void diagnosis_free(struct diagnosis *diagnosis);
