#include "cli/command.h"

const struct command doctor_command = { .name = "doctor" };
