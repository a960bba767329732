/*
 * What one rule has met in the programs that ran. Its size is bounded, however many did. Call with
 * the daemon's lock.
 */
#pragma once

#include "shm/class.h"

/* How near an event came to being recorded. Later ones are nearer. */
enum reach {
	REACH_NONE,
	REACH_OWN, /* It is libfurrow's own, and the rule was not written for those. */
	REACH_EXCLUDED,
	REACH_LEVEL,
	REACH_UNTRACKED,
	REACH_FILTER, /* All but the filter, which cannot apply. */
	REACH_MATCHED,
};

enum {
	MAX_MISFITS = 3
};

/* Zeroed memory is that of a new rule. */
struct finding {
	enum reach reach;
	char *event; /* The first that came that near; for REACH_NONE, the nearest name. */
	int level;
	size_t distance;
	/* Whether it matched any of libfurrow's own events, and any others. */
	bool wants_own;
	bool wants_others;
	/* Events to which the filter cannot apply. */
	size_t misfit_count;
	bool more_misfits;
	struct misfit {
		char *event;
		char *reason;
	} misfits[MAX_MISFITS];
};

struct rule;

/* Whether the rule was written for the events with which libfurrow describes a process. */
bool names_own_events(const struct rule *rule);

/* `tracked` is about the process that has the class. Looking for near names is slow. */
void finding_consider(struct finding *finding, const struct rule *rule,
		      const struct class_description *class, bool tracked, bool suggest);

void finding_keep_misfit(struct finding *finding, const char *event, const char *reason);

/* Whether no further class could change it. */
bool finding_is_final(const struct finding *finding, const struct rule *rule);
void finding_free(struct finding *finding);
