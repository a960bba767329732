/* Help, written from the rows of a command. */
#pragma once

#include "cli/command.h"

/* For `program`, it lists the commands too. */
bool usage_show(const struct command *command, struct error *error);
