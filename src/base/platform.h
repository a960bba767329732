/* The oldest system that furrow runs on. Any thread. */
#pragma once

#include "base/error.h"

/* Refuses a kernel or C library that is too old, by name. */
bool platform_check(struct error *error);
