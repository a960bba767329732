#include "cli/command.h"

const struct command save_command = { .name = "save" };
const struct command load_command = { .name = "load" };
