/* What the one command of this process did, and what else must be known to say it as LTTng does. */
#pragma once

#include "cli/command.h"

/* The release of LTTng whose commands these are. */
#define LTTNG_MAJOR "2"
#define LTTNG_MINOR "13"
#define LTTNG_PATCH "0"
#define LTTNG_VERSION LTTNG_MAJOR "." LTTNG_MINOR "." LTTNG_PATCH

#define DEFAULT_CHANNEL "channel0"

struct outcome {
	const struct call *call;
	/* Each result, and each refused request with the member `refused`. */
	json_t *steps;
	/* The sessions or triggers before the command, if it takes something away. */
	json_t *before;
	bool incomplete; /* Memory ran out. */
};

extern struct outcome outcome;

bool outcome_begin(const struct call *call, struct error *error);
void outcome_add(const json_t *step, bool refused);
void outcome_end(void);

/* Asks the daemon apart from the command. The caller owns the reply; null if there is none. */
json_t *outcome_ask(const char *request, const char *session, struct error *error);

/* The object in an array whose `name` this is, or null. */
json_t *find_named(const json_t *array, const char *name);

/* The session that a step, which may be null, is about; "" if there is none. */
const char *outcome_session(const json_t *step);

/* The channel that LTTng would say a step is about. */
const char *outcome_channel(const json_t *step);

/* The value of the command's first operand, or null. */
json_t *outcome_operand(void);
