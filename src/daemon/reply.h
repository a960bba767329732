/* Putting text that may come from anywhere into a reply. Any thread. */
#pragma once

#include <jansson.h>

#include "control/client.h"

/* A JSON string, with question marks for bytes that are not UTF-8. */
json_t *json_text(const char *text);

/* Adds a sentence for the user. `warnings` may be null. */
void warn_user(json_t *warnings, const char *format, ...) __attribute__((format(printf, 2, 3)));
