#include "cli/command.h"

const struct command add_trigger_command = { .name = "add-trigger" };
const struct command list_triggers_command = { .name = "list-triggers" };
const struct command remove_trigger_command = { .name = "remove-trigger" };
const struct command watch_command = { .name = "watch" };
