/* Making and destroying sessions. */
#include <stdio.h>
#include <time.h>

#include "base/rundir.h"
#include "lttng/ctl/ask.h"

struct lttng_session_descriptor {
	char name[LTTNG_NAME_MAX]; /* Empty until one is chosen. */
	char path[LTTNG_PATH_MAX]; /* Or a relay's URL. Empty for the default. */
	char data_url[LTTNG_PATH_MAX];
	unsigned long long live_timer;
	bool has_output;
	bool snapshot;
};

struct lttng_destruction_handle {
	enum lttng_error_code result;
};

static int describe(struct lttng_session_descriptor *descriptor, const char *name, const char *url)
{
	const char *path = url ?: "";
	const int status = url && !network_is_url(url) ? local_path(url, &path) : 0;

	if (status)
		return status;
	if ((name && !*name) || !COPY_TEXT(descriptor->name, name ?: "") ||
	    !COPY_TEXT(descriptor->path, path))
		return -LTTNG_ERR_INVALID;
	return 0;
}

static bool fill_in_defaults(struct lttng_session_descriptor *descriptor)
{
	const time_t now = time(NULL);
	char stamp[32] = "";
	struct tm local;

	if (localtime_r(&now, &local))
		strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", &local);
	if (descriptor->has_output && !*descriptor->path &&
	    (!*rundir_home() ||
	     snprintf(descriptor->path, sizeof(descriptor->path), "%s/lttng-traces/%s-%s",
		      rundir_home(), unless_empty(descriptor->name) ?: "auto",
		      stamp) >= (int)sizeof(descriptor->path)))
		return false;
	if (!*descriptor->name)
		snprintf(descriptor->name, sizeof(descriptor->name), "auto-%s", stamp);
	return true;
}

static int create(struct lttng_session_descriptor *descriptor)
{
	AUTO_JSON json_t *before = NULL;
	const json_t *other;
	size_t i;

	if (strchr(descriptor->name, '/'))
		return -LTTNG_ERR_SESSION_INVALID_CHAR;
	if (!fill_in_defaults(descriptor))
		return -LTTNG_ERR_INVALID;

	AUTO_JSON json_t *arguments = json_pack("{sb}", "snapshot", descriptor->snapshot);
	if (!arguments || (descriptor->live_timer &&
			   json_object_set_new(arguments, "live",
					       json_integer((json_int_t)descriptor->live_timer))))
		return -LTTNG_ERR_NOMEM;

	int status = add_destination(arguments, descriptor->path, descriptor->data_url)
			     ?: ask(&before, "list", NULL, "{}");
	if (status)
		return status;
	status = ask(NULL, "create", descriptor->name, "O", arguments);
	if (status == -LTTNG_ERR_UNK && network_is_url(descriptor->path))
		return -LTTNG_ERR_RELAYD_CONNECT_FAIL;
	if (status)
		return status == -LTTNG_ERR_UNK && *descriptor->path ? -LTTNG_ERR_CREATE_DIR_FAIL
								     : status;
	/* A program's session must not take the place of the one that its user is working on. */
	json_array_foreach(json_object_get(before, "sessions"), i, other)
		if (member_flag(other, "current"))
			ask(NULL, "set-session", member_text(other, "name"), "{}");
	return 0;
}

int lttng_create_session(const char *name, const char *url)
{
	struct lttng_session_descriptor descriptor = { .snapshot = false };

	return describe(&descriptor, name, url) ?: create(&descriptor);
}

int lttng_create_session_snapshot(const char *name, const char *url)
{
	struct lttng_session_descriptor descriptor = { .snapshot = true };

	return describe(&descriptor, name, url) ?: create(&descriptor);
}

int lttng_create_session_live(const char *name, const char *url, unsigned int timer_interval)
{
	struct lttng_session_descriptor descriptor = { .live_timer = timer_interval };

	if (!timer_interval || (url && !network_is_url(url)))
		return -LTTNG_ERR_INVALID;
	return describe(&descriptor, name, url ?: NETWORK_LIVE_URL) ?: create(&descriptor);
}

enum lttng_error_code lttng_create_session_ext(struct lttng_session_descriptor *descriptor)
{
	return descriptor ? -create(descriptor) ?: LTTNG_OK : LTTNG_ERR_INVALID;
}

static struct lttng_session_descriptor *new_descriptor(const char *name, const char *path,
						       bool has_output, bool snapshot)
{
	AUTO_FREE struct lttng_session_descriptor *descriptor = calloc(1, sizeof(*descriptor));

	if (!descriptor || (path && network_is_url(path)) || describe(descriptor, name, path))
		return NULL;
	descriptor->has_output = has_output;
	descriptor->snapshot = snapshot;
	return TAKE(descriptor, NULL);
}

struct lttng_session_descriptor *lttng_session_descriptor_create(const char *name)
{
	return new_descriptor(name, NULL, false, false);
}

struct lttng_session_descriptor *lttng_session_descriptor_snapshot_create(const char *name)
{
	return new_descriptor(name, NULL, false, true);
}

struct lttng_session_descriptor *lttng_session_descriptor_local_create(const char *name,
								       const char *path)
{
	return new_descriptor(name, path, true, false);
}

struct lttng_session_descriptor *lttng_session_descriptor_snapshot_local_create(const char *name,
										const char *path)
{
	return new_descriptor(name, path, true, true);
}

struct lttng_session_descriptor *lttng_session_descriptor_network_create(const char *name,
									 const char *control_url,
									 const char *data_url)
{
	AUTO_FREE struct lttng_session_descriptor *descriptor =
		new_descriptor(name, NULL, true, false);
	const char *url = control_url ?: NETWORK_LIVE_URL;
	struct error ignored;
	struct url address;

	if (!descriptor || !url_parse(url, RELAY_CONTROL_PORT, &address, &ignored) ||
	    (data_url &&
	     (!control_url || !url_parse(data_url, RELAY_DATA_PORT, &address, &ignored))) ||
	    !COPY_TEXT(descriptor->path, url) || !COPY_TEXT(descriptor->data_url, data_url ?: ""))
		return NULL;
	return TAKE(descriptor, NULL);
}

struct lttng_session_descriptor *
lttng_session_descriptor_snapshot_network_create(const char *name, const char *control_url,
						 const char *data_url)
{
	struct lttng_session_descriptor *descriptor =
		lttng_session_descriptor_network_create(name, control_url, data_url);

	if (descriptor)
		descriptor->snapshot = true;
	return descriptor;
}

struct lttng_session_descriptor *
lttng_session_descriptor_live_network_create(const char *name, const char *control_url,
					     const char *data_url, unsigned long long live_timer_us)
{
	struct lttng_session_descriptor *descriptor =
		live_timer_us && live_timer_us <= UINT32_MAX
			? lttng_session_descriptor_network_create(name, control_url, data_url)
			: NULL;

	if (descriptor)
		descriptor->live_timer = live_timer_us;
	return descriptor;
}

struct lttng_session_descriptor *
lttng_session_descriptor_live_create(const char *name, unsigned long long live_timer_us)
{
	return lttng_session_descriptor_live_network_create(name, NULL, NULL, live_timer_us);
}

enum lttng_session_descriptor_status
lttng_session_descriptor_get_session_name(const struct lttng_session_descriptor *descriptor,
					  const char **name)
{
	if (!descriptor || !name)
		return LTTNG_SESSION_DESCRIPTOR_STATUS_INVALID;
	*name = unless_empty(descriptor->name);
	return *name ? LTTNG_SESSION_DESCRIPTOR_STATUS_OK : LTTNG_SESSION_DESCRIPTOR_STATUS_UNSET;
}

void lttng_session_descriptor_destroy(struct lttng_session_descriptor *descriptor)
{
	free(descriptor);
}

int lttng_destroy_session(const char *name)
{
	AUTO_JSON json_t *reply = NULL;
	const int status = name ? ask(&reply, "destroy", name, "{}") : -LTTNG_ERR_INVALID;

	return reply_is_incomplete(reply) ? -LTTNG_ERR_BUFFER_FLUSH_FAILED : status;
}

int lttng_destroy_session_no_wait(const char *name)
{
	return lttng_destroy_session(name);
}

enum lttng_error_code lttng_destroy_session_ext(const char *name,
						struct lttng_destruction_handle **handle)
{
	AUTO_FREE struct lttng_destruction_handle *outcome = malloc(sizeof(*outcome));

	if (!name)
		return LTTNG_ERR_INVALID;
	if (!outcome)
		return LTTNG_ERR_NOMEM;
	outcome->result = -lttng_destroy_session(name) ?: LTTNG_OK;
	/* As in LTTng, whatever the daemon answers is in the handle. */
	if (!handle || outcome->result == LTTNG_ERR_NO_SESSIOND)
		return outcome->result;
	*handle = TAKE(outcome, NULL);
	return LTTNG_OK;
}

enum lttng_destruction_handle_status
lttng_destruction_handle_wait_for_completion(struct lttng_destruction_handle *handle,
					     int timeout_ms)
{
	(void)timeout_ms;
	return handle ? LTTNG_DESTRUCTION_HANDLE_STATUS_COMPLETED
		      : LTTNG_DESTRUCTION_HANDLE_STATUS_INVALID;
}

enum lttng_destruction_handle_status
lttng_destruction_handle_get_result(const struct lttng_destruction_handle *handle,
				    enum lttng_error_code *result)
{
	if (!handle || !result)
		return LTTNG_DESTRUCTION_HANDLE_STATUS_INVALID;
	*result = handle->result;
	return LTTNG_DESTRUCTION_HANDLE_STATUS_OK;
}

void lttng_destruction_handle_destroy(struct lttng_destruction_handle *handle)
{
	free(handle);
}
