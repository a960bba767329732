/* A daemon in the private directory, with no socket of any kind. */
#pragma once

#include "daemon/commands.h"
#include "fuzz.h"

extern struct daemon lone_daemon;

void lone_daemon_start(void);

/* Takes over the request. Returns the reply, or null for a refusal. */
json_t *lone_daemon_ask(json_t *request);
