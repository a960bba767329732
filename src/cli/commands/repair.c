#include "cli/command.h"

const struct command repair_command = { .name = "repair" };
