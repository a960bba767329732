/* Failures, in LTTng's words and with its exit statuses. */
#pragma once

#include "cli/command.h"

enum status {
	STATUS_ERROR = 1,
	STATUS_UNDEFINED = 2,
	STATUS_FATAL = 3,
	STATUS_WARNING = 4,
	STATUS_ALREADY_STARTED = 80,
	STATUS_ALREADY_STOPPED = 81,
	STATUS_UNKNOWN_MI = 165,
};

/* From now on, failures only set the status. */
void refusal_be_quiet(void);

/* The face's hooks. Both set the call's status, unless it has one. */
void refusal_note(struct call *call, const json_t *request, struct error *error);
void refusal_report(struct call *call, const struct error *error);
