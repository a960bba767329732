/*
 * One trigger: what its owner asked for, which never changes, and what has come of it, which is
 * under the lock of triggers.h.
 */
#pragma once

#include "base/buffer.h"
#include "daemon/request.h"
#include "daemon/triggers/capture.h"

enum {
	MAX_TRIGGER_NAME = 200,
	MAX_ACTIONS = 16,
};

enum condition_type {
	CONDITION_EVENT,
	CONDITION_USAGE_HIGH,
	CONDITION_USAGE_LOW,
	CONDITION_CONSUMED,
	CONDITION_ROTATION_ONGOING,
	CONDITION_ROTATION_FINISHED,
};

struct condition {
	enum condition_type type;
	json_t *members; /* Those of the request that its type has. The strings here lie in it. */
	bool kernel;	 /* Its rule or its channel is the kernel's. */
	const char *session;
	const char *channel;
	uint64_t threshold_size;
	double threshold_ratio; /* Negative if the threshold is a size. */
	size_t capture_count;
	struct capture captures[MAX_CAPTURES];
};

struct action {
	json_t *members;
	const char *command; /* The request that it makes; null if it notifies. */
	const char *session;
	/* It is due at the firing with this number and, unless `once`, at each multiple. */
	uint64_t period;
	bool once;

	/* Each firing at which it was due ends up in one of these three. */
	uint64_t done;
	uint64_t merged;
	uint64_t failed;
	struct error last_error;
	/* Lines for the watchers, of firings that wait their turn: see firing.c. */
	struct buffer notices;
};

enum trigger_state {
	TRIGGER_ARRIVING,
	TRIGGER_READY,
	TRIGGER_LEAVING,
};

struct trigger {
	struct trigger *next;
	char name[MAX_TRIGGER_NAME + 1];
	struct client owner;
	struct condition condition;
	size_t action_count;
	struct action actions[MAX_ACTIONS];
	bool controls_sessions;

	/* Unless it is ready, it belongs to the command that adds or removes it. */
	enum trigger_state state;
	uint64_t feed; /* The id of its hidden session. */
	uint64_t fired;
	uint64_t handled; /* The actions are through with the firings up to this number. */
	uint64_t waiting_since;

	/* For a condition about a session. */
	bool holds;
	uint64_t consumed;
	bool in_use; /* By the thread that runs actions, perhaps without the lock. */
};

/* From the `condition` and `actions` of a request. It has no name and no owner yet. */
struct trigger *trigger_parse(const struct request *request, struct error *error);

json_t *trigger_describe(const struct trigger *trigger);
void trigger_free(struct trigger *trigger);

/* How often the action is due in the firings from the first to this one. */
static inline uint64_t action_times_due(const struct action *action, uint64_t firing)
{
	return action->once ? firing >= action->period : firing / action->period;
}

/* Makes a request in the owner's name, and takes over `members`. Call with no lock. */
json_t *trigger_ask(struct daemon *daemon, const struct client *owner, const char *command,
		    json_t *members, struct error *error);
