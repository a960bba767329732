/* Sizes and durations as people type and read them. Any thread. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Bytes: 4096, 0x1000, 4k, 4M, 4m, 4MiB, 1.5 GB. Every prefix is binary, as in LTTng. */
bool parse_size(const char *text, uint64_t *bytes, struct error *error);

/* Microseconds: 200000, 200ms, 0.2s, 5m, 1h. */
bool parse_duration(const char *text, uint64_t *microseconds, struct error *error);

/* A whole number with no unit. */
bool parse_count(const char *text, uint64_t *count, struct error *error);

struct size_text {
	char text[24];
};

/* "64 MiB", "1.5 GiB", "600 bytes". */
struct size_text size_text(uint64_t bytes);

/* As an option takes it: "64M", "4k", "100". */
struct size_text size_option(uint64_t bytes);
