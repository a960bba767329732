/* Finding the daemon, and starting, stopping and clearing a session. */
#include <stdio.h>

#include "lttng/ctl/ask.h"

struct lttng_clear_handle {
	enum lttng_error_code result;
};

int lttng_session_daemon_alive(void)
{
	const int status = ask(NULL, "version", NULL, "{}");

	return status == -LTTNG_ERR_NO_SESSIOND ? 0 : status ?: 1;
}

int lttng_set_tracing_group(const char *name)
{
	return name ? 0 : -LTTNG_ERR_INVALID;
}

struct lttng_handle *lttng_create_handle(const char *session_name, struct lttng_domain *domain)
{
	AUTO_FREE struct lttng_handle *handle = calloc(1, sizeof(*handle));

	if (!handle || !COPY_TEXT(handle->session_name, session_name ?: ""))
		return NULL;
	if (domain)
		handle->domain = *domain;
	return TAKE(handle, NULL);
}

void lttng_destroy_handle(struct lttng_handle *handle)
{
	free(handle);
}

int lttng_start_tracing(const char *session_name)
{
	AUTO_JSON json_t *reply = NULL;
	const int status =
		session_name ? ask(&reply, "start", session_name, "{}") : -LTTNG_ERR_INVALID;

	if (status == -LTTNG_ERR_NEED_CHANNEL_NAME)
		return -LTTNG_ERR_NO_CHANNEL;
	return member_flag(reply, "already") ? -LTTNG_ERR_TRACE_ALREADY_STARTED : status;
}

static int stop(const char *session_name, bool wait)
{
	AUTO_JSON json_t *reply = NULL;
	const int status = session_name ? ask(&reply, "stop", session_name, "{sb}", "wait", wait)
					: -LTTNG_ERR_INVALID;

	if (reply_is_incomplete(reply))
		return -LTTNG_ERR_BUFFER_FLUSH_FAILED;
	return member_flag(reply, "already") ? -LTTNG_ERR_TRACE_ALREADY_STOPPED : status;
}

int lttng_stop_tracing(const char *session_name)
{
	return stop(session_name, true);
}

int lttng_stop_tracing_no_wait(const char *session_name)
{
	return stop(session_name, false);
}

int lttng_data_pending(const char *session_name)
{
	AUTO_JSON json_t *reply = NULL;
	const int status =
		session_name ? ask(&reply, "describe", session_name, "{}") : -LTTNG_ERR_INVALID;

	if (member_flag(json_object_get(reply, "summary"), "active"))
		return -LTTNG_ERR_SESSION_STARTED;
	return status
		       ?: reply_is_incomplete(reply) ||
				  member_number(network_of(json_object_get(reply, "summary")),
						"unsent");
}

static int regenerate(const char *session_name, const char *what)
{
	return session_name ? ask(NULL, "regenerate", session_name, "{ss}", "what", what)
			    : -LTTNG_ERR_INVALID;
}

int lttng_regenerate_metadata(const char *session_name)
{
	return regenerate(session_name, "metadata");
}

int lttng_regenerate_statedump(const char *session_name)
{
	return regenerate(session_name, "statedump");
}

enum lttng_error_code lttng_clear_session(const char *session_name,
					  struct lttng_clear_handle **handle)
{
	AUTO_FREE struct lttng_clear_handle *outcome = malloc(sizeof(*outcome));

	if (!session_name)
		return LTTNG_ERR_INVALID;
	if (!outcome)
		return LTTNG_ERR_NOMEM;
	outcome->result = -ask(NULL, "clear", session_name, "{}") ?: LTTNG_OK;
	/* As in LTTng, whatever the daemon answers is in the handle. */
	if (!handle || outcome->result == LTTNG_ERR_NO_SESSIOND)
		return outcome->result;
	*handle = TAKE(outcome, NULL);
	return LTTNG_OK;
}

enum lttng_clear_handle_status
lttng_clear_handle_wait_for_completion(struct lttng_clear_handle *handle, int timeout_ms)
{
	(void)timeout_ms;
	return handle ? LTTNG_CLEAR_HANDLE_STATUS_COMPLETED : LTTNG_CLEAR_HANDLE_STATUS_INVALID;
}

enum lttng_clear_handle_status
lttng_clear_handle_get_result(const struct lttng_clear_handle *handle,
			      enum lttng_error_code *result)
{
	if (!handle || !result)
		return LTTNG_CLEAR_HANDLE_STATUS_INVALID;
	*result = handle->result;
	return LTTNG_CLEAR_HANDLE_STATUS_OK;
}

void lttng_clear_handle_destroy(struct lttng_clear_handle *handle)
{
	free(handle);
}
