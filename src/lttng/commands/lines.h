/* Results in words, where LTTng's differ from furrow's. */
#pragma once

#include "cli/command.h"

/* Shows one result, and sets the call's status if LTTng takes the result for a failure. */
void lines_show(struct call *call, const json_t *result);

/* What is said once, after the whole command has succeeded. */
void lines_conclude(const struct call *call);
