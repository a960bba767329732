/* Events that the C and C++ files of several test programs share. */
#pragma once

#include <furrow.h>

FURROW_EVENT(api, from, FURROW_STRING(place));
