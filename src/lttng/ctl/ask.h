/*
 * Requests, with LTTng's negative numbers for their errors. Each has a connection of its own, so
 * the library has no state, and is safe in any thread and after fork().
 */
#pragma once

#include <lttng/lttng.h>
#include <string.h>

#include "base/util.h"
#include "control/client.h"
#include "control/network.h"

#define DEFAULT_CHANNEL "channel0"

/*
 * `format` and what follows are json_pack()'s. With `reply`, the caller owns the reply. A null
 * `session` is for the commands that are about none.
 */
int ask(json_t **reply, const char *command, const char *session, const char *format, ...);

/* The session's description, without counts. Unlike `describe`, it never waits for the output. */
int ask_description(json_t **description, const char *session);

/* Whether a reply of `stop`, `describe` or `destroy` says that the output has not taken it all. */
bool reply_is_incomplete(const json_t *reply);

int error_number(const struct error *error);
int error_number_for_kernel(const struct error *error);

/* The protocol's name for a logging domain; null for any other. */
const char *logging_domain(enum lttng_domain_type type);

/* The same, and the kernel's. */
const char *domain_name(enum lttng_domain_type type);

static inline bool is_kernel(const struct lttng_handle *handle)
{
	return handle->domain.type == LTTNG_DOMAIN_KERNEL;
}

/* Zero for a domain that the library serves. */
int check_domain(enum lttng_domain_type type);
int check_handle(const struct lttng_handle *handle);

/* Points `path` into a URL of a local directory. */
int local_path(const char *url, const char **path);

/* Gives a request its output: a path or a relay's URL. Either text may be empty. */
int add_destination(json_t *arguments, const char *url, const char *data_url);

/* For the arrays of characters in LTTng's structures, which callers need not terminate. */
#define IS_TERMINATED(array) (memchr((array), '\0', sizeof(array)) != NULL)
#define COPY_TEXT(array, text) (snprintf((array), sizeof(array), "%s", (text)) < (int)sizeof(array))

static inline const char *unless_empty(const char *text)
{
	return text && *text ? text : NULL;
}
