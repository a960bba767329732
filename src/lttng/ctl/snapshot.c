/* Snapshots and their outputs. */
#include <stdio.h>

#include "lttng/ctl/ask.h"

#define SIZE_UNSET UINT64_MAX

struct lttng_snapshot_output {
	uint32_t id;
	uint64_t max_size;
	char name[LTTNG_NAME_MAX];
	char ctrl_url[LTTNG_PATH_MAX];
	char data_url[LTTNG_PATH_MAX];
};

/* A session has at most one output. */
struct lttng_snapshot_output_list {
	struct lttng_snapshot_output output;
	bool unread;
};

struct lttng_snapshot_output *lttng_snapshot_output_create(void)
{
	struct lttng_snapshot_output *output = calloc(1, sizeof(*output));

	if (output)
		output->max_size = SIZE_UNSET;
	return output;
}

void lttng_snapshot_output_destroy(struct lttng_snapshot_output *output)
{
	free(output);
}

uint32_t lttng_snapshot_output_get_id(const struct lttng_snapshot_output *output)
{
	return output->id;
}

uint64_t lttng_snapshot_output_get_maxsize(const struct lttng_snapshot_output *output)
{
	return output->max_size;
}

const char *lttng_snapshot_output_get_name(const struct lttng_snapshot_output *output)
{
	return output->name;
}

const char *lttng_snapshot_output_get_ctrl_url(const struct lttng_snapshot_output *output)
{
	return output->ctrl_url;
}

const char *lttng_snapshot_output_get_data_url(const struct lttng_snapshot_output *output)
{
	return output->data_url;
}

int lttng_snapshot_output_set_id(uint32_t id, struct lttng_snapshot_output *output)
{
	if (!output || !id)
		return -LTTNG_ERR_INVALID;
	output->id = id;
	return 0;
}

int lttng_snapshot_output_set_size(uint64_t size, struct lttng_snapshot_output *output)
{
	if (!output)
		return -LTTNG_ERR_INVALID;
	output->max_size = size;
	return 0;
}

static int set_text(char *member, size_t size, const char *text)
{
	if (!text || strlen(text) >= size)
		return -LTTNG_ERR_INVALID;
	memmove(member, text, strlen(text) + 1);
	return 0;
}

int lttng_snapshot_output_set_name(const char *name, struct lttng_snapshot_output *output)
{
	return output ? set_text(output->name, sizeof(output->name), name) : -LTTNG_ERR_INVALID;
}

int lttng_snapshot_output_set_ctrl_url(const char *url, struct lttng_snapshot_output *output)
{
	return output ? set_text(output->ctrl_url, sizeof(output->ctrl_url), url)
		      : -LTTNG_ERR_INVALID;
}

int lttng_snapshot_output_set_data_url(const char *url, struct lttng_snapshot_output *output)
{
	return output ? set_text(output->data_url, sizeof(output->data_url), url)
		      : -LTTNG_ERR_INVALID;
}

int lttng_snapshot_output_set_local_path(const char *path, struct lttng_snapshot_output *output)
{
	const char *local;

	if (!path || local_path(path, &local))
		return -LTTNG_ERR_INVALID;
	return lttng_snapshot_output_set_ctrl_url(path, output);
}

static bool is_network(const char *url)
{
	return url && network_is_url(url);
}

int lttng_snapshot_output_set_network_url(const char *url, struct lttng_snapshot_output *output)
{
	return is_network(url) ? lttng_snapshot_output_set_ctrl_url(url, output)
			       : -LTTNG_ERR_INVALID;
}

int lttng_snapshot_output_set_network_urls(const char *ctrl_url, const char *data_url,
					   struct lttng_snapshot_output *output)
{
	if (!is_network(data_url))
		return -LTTNG_ERR_INVALID;
	return lttng_snapshot_output_set_network_url(ctrl_url, output)
		       ?: lttng_snapshot_output_set_data_url(data_url, output);
}

/* Sends what is set in the output; the rest stays the session's. */
static int ask_with_output(json_t **reply, const char *command, const char *session_name,
			   const struct lttng_snapshot_output *output)
{
	const bool sized = output->max_size != SIZE_UNSET;
	AUTO_JSON json_t *size = sized ? json_integer((json_int_t)output->max_size) : NULL;
	AUTO_JSON json_t *arguments =
		json_pack("{ss* sO*}", "name", unless_empty(output->name), "max_size", size);

	if (sized && !size)
		return -LTTNG_ERR_NOMEM;
	if (!session_name || !arguments)
		return -LTTNG_ERR_INVALID;
	return add_destination(arguments, output->ctrl_url, output->data_url)
		       ?: ask(reply, command, session_name, "O", arguments);
}

int lttng_snapshot_add_output(const char *session_name, struct lttng_snapshot_output *output)
{
	AUTO_JSON json_t *reply = NULL;

	if (!output || !*output->ctrl_url)
		return -LTTNG_ERR_INVALID;

	const int status = ask_with_output(&reply, "snapshot-add-output", session_name, output);
	if (!status)
		output->id =
			(uint32_t)member_number(json_object_get(reply, "snapshot_output"), "id");
	return status;
}

int lttng_snapshot_del_output(const char *session_name, struct lttng_snapshot_output *output)
{
	if (!session_name || !output)
		return -LTTNG_ERR_INVALID;

	const int status = ask(NULL, "snapshot-del-output", session_name, "{sI ss}", "id",
			       (json_int_t)output->id, "name", output->id ? "" : output->name);
	return status == -LTTNG_ERR_SNAPSHOT_FAIL ? -LTTNG_ERR_INVALID : status;
}

int lttng_snapshot_record(const char *session_name, struct lttng_snapshot_output *output, int wait)
{
	const struct lttng_snapshot_output unset = { .max_size = SIZE_UNSET };
	const int status = ask_with_output(NULL, "snapshot-record", session_name, output ?: &unset);

	(void)wait;
	return status == -LTTNG_ERR_UNK ? -LTTNG_ERR_SNAPSHOT_FAIL : status;
}

int lttng_snapshot_list_output(const char *session_name, struct lttng_snapshot_output_list **list)
{
	AUTO_JSON json_t *session = NULL;
	const int status = list ? ask_description(&session, session_name) : -LTTNG_ERR_INVALID;

	if (status)
		return status;
	if (!member_flag(session, "snapshot") &&
	    (*member_text(session, "output") || network_of(session)))
		return -LTTNG_ERR_NOT_SNAPSHOT_SESSION;
	*list = calloc(1, sizeof(**list));
	if (!*list)
		return -LTTNG_ERR_NOMEM;

	const json_t *from = json_object_get(session, "snapshot_output");
	struct lttng_snapshot_output *output = &(*list)->output;
	(*list)->unread = json_is_object(from);
	output->id = (uint32_t)member_number(from, "id");
	output->max_size = (uint64_t)member_number(from, "max_size");
	(void)COPY_TEXT(output->name, member_text(from, "name"));
	(void)COPY_TEXT(output->ctrl_url, network_of(from)
						  ? network_control_url(network_of(from)).text
						  : member_text(from, "path"));
	(void)COPY_TEXT(output->data_url, network_data_url(network_of(from)).text);
	return 0;
}

struct lttng_snapshot_output *
lttng_snapshot_output_list_get_next(struct lttng_snapshot_output_list *list)
{
	return list && TAKE(list->unread, false) ? &list->output : NULL;
}

void lttng_snapshot_output_list_destroy(struct lttng_snapshot_output_list *list)
{
	free(list);
}
