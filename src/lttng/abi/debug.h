/* Messages on standard error. Not for libfurrow's thread, whose descriptors are its own. */
#pragma once

#include <stdio.h>

#include "base/util.h"

#define complain(format, ...) \
	do { \
		const int saved_ = errno; \
		dprintf(STDERR_FILENO, "furrow[%d]: " format "\n", getpid(), ##__VA_ARGS__); \
		errno = saved_; \
	} while (0)

#define debug(...) \
	do { \
		if (secure_getenv("LTTNG_UST_DEBUG")) \
			complain(__VA_ARGS__); \
	} while (0)
