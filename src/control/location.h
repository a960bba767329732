/* The place of a probe: from the text of LTTng's command line to its parts, and back. */
#pragma once

#include <jansson.h>
#include <limits.h>
#include <stdint.h>

#include "base/error.h"

enum {
	LOCATION_NAME_SIZE = 256
};

/* SYMBOL, SYMBOL+OFFSET or ADDRESS. */
struct kernel_location {
	char symbol[LOCATION_NAME_SIZE]; /* Empty for an address. */
	uint64_t offset;		 /* Or the address. */
};

/* [elf:]PATH:FUNCTION or sdt:PATH:PROVIDER:NAME, where a backslash escapes a colon. */
struct user_location {
	char path[PATH_MAX];
	char provider[LOCATION_NAME_SIZE]; /* Empty for a function. */
	char name[LOCATION_NAME_SIZE];
};

bool location_parse_kernel(const char *text, struct kernel_location *location, struct error *error);
bool location_parse_user(const char *text, struct user_location *location, struct error *error);

/* These return a new string; null without memory. */
json_t *location_of_kernel(const char *symbol, uint64_t offset);
json_t *location_of_user(const char *path, const char *provider, const char *name);
