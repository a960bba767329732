/* The relay that a live session gets if it names none. */
#pragma once

#include "cli/command.h"

/* Starts one, unless something listens where `destination` points, which is on this host. */
bool local_relay_ensure(const json_t *destination, struct error *error);
