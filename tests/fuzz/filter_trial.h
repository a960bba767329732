#pragma once

#include "fuzz.h"
#include "rules/filter.h"

/* Links a program to fuzz_rich_event and runs it. False if it does not link. */
bool filter_trial(const char *program, size_t size);

/* Ends with null. */
extern const char *const filter_examples[];
