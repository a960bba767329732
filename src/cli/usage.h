/* Help, written from the rows of a command. */
#pragma once

#include "cli/command.h"

/* For `program`, it lists the commands too. An open document gets the same as a result. */
bool usage_show(const struct command *command, struct error *error);

/* One on each line, for a shell's completion. */
void usage_list_options(const struct command *command);
void usage_list_commands(void);
