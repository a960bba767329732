/* Lists of sessions, of their domains, and of what running programs offer. */
#include <stdio.h>

#include "base/buffer.h"
#include "lttng/ctl/kernel.h"

int lttng_list_sessions(struct lttng_session **sessions)
{
	AUTO_JSON json_t *reply = NULL;

	if (!sessions)
		return -LTTNG_ERR_INVALID;
	*sessions = NULL;

	const int status = ask(&reply, "list", NULL, "{}");
	const json_t *list = json_object_get(reply, "sessions");
	const size_t count = json_array_size(list);
	if (!count)
		return status;
	*sessions = calloc(count, sizeof(**sessions) + sizeof(uint64_t));
	if (!*sessions)
		return -LTTNG_ERR_NOMEM;

	uint64_t *creation_times = (void *)(*sessions + count);
	for (size_t i = 0; i < count; i++) {
		const json_t *from = json_array_get(list, i);
		struct lttng_session *session = *sessions + i;

		session->enabled = member_flag(from, "active");
		session->snapshot_mode = member_flag(from, "snapshot");
		(void)COPY_TEXT(session->name, member_text(from, "name"));
		if (!session->snapshot_mode)
			(void)COPY_TEXT(session->path,
					network_of(from) ? network_output(network_of(from)).text
							 : member_text(from, "output"));
		session->live_timer_interval = (unsigned)member_number(network_of(from), "live");
		creation_times[i] = (uint64_t)member_number(from, "created");
		session->extended.ptr = &creation_times[i];
	}
	return (int)count;
}

enum lttng_error_code lttng_session_get_creation_time(const struct lttng_session *session,
						      uint64_t *time)
{
	if (!session || !session->extended.ptr || !time)
		return LTTNG_ERR_INVALID;
	*time = *(const uint64_t *)session->extended.ptr;
	return LTTNG_OK;
}

static bool has_channel_of(const json_t *channels, const char *domain)
{
	for (size_t i = 0; i < json_array_size(channels); i++)
		if (!strcmp(member_text(json_array_get(channels, i), "domain"), domain))
			return true;
	return false;
}

int lttng_list_domains(const char *session_name, struct lttng_domain **domains)
{
	AUTO_JSON json_t *session = NULL;

	if (!domains)
		return -LTTNG_ERR_INVALID;
	*domains = NULL;

	const int status = ask_description(&session, session_name);
	const json_t *channels = json_object_get(session, "channels");
	const json_t *first = control_first_user_channel(session);
	if (!json_array_size(channels))
		return status;
	*domains = calloc(LTTNG_DOMAIN_PYTHON, sizeof(**domains));
	if (!*domains)
		return -LTTNG_ERR_NOMEM;

	const enum lttng_buffer_type owner = strcmp(member_text(first, "buffers"), "pid")
						     ? LTTNG_BUFFER_PER_UID
						     : LTTNG_BUFFER_PER_PID;
	int count = 0;
	if (has_channel_of(channels, "kernel"))
		(*domains)[count++] = (struct lttng_domain){ .type = LTTNG_DOMAIN_KERNEL,
							     .buf_type = LTTNG_BUFFER_GLOBAL };
	for (enum lttng_domain_type type = LTTNG_DOMAIN_UST; type <= LTTNG_DOMAIN_PYTHON; type++)
		if (type == LTTNG_DOMAIN_UST ? first != NULL
					     : has_channel_of(channels, logging_domain(type)))
			(*domains)[count++] =
				(struct lttng_domain){ .type = type, .buf_type = owner };
	return count;
}

typedef void event_adder(struct buffer *array, const struct lttng_event *event,
			 const json_t *fields);

static void add_event(struct buffer *array, const struct lttng_event *event, const json_t *fields)
{
	(void)fields;
	buffer_append(array, event, sizeof(*event));
}

/* An event without fields has one entry, without a name. */
static void add_fields(struct buffer *array, const struct lttng_event *event, const json_t *fields)
{
	static const char *const types[] = {
		[LTTNG_EVENT_FIELD_INTEGER] = "integer",
		[LTTNG_EVENT_FIELD_ENUM] = "enum",
		[LTTNG_EVENT_FIELD_FLOAT] = "float",
		[LTTNG_EVENT_FIELD_STRING] = "string",
	};

	for (size_t i = 0; i < LARGER(json_array_size(fields), 1); i++) {
		const json_t *from = json_array_get(fields, i);
		struct lttng_event_field field = { .event = *event,
						   .nowrite =
							   !from || member_flag(from, "hidden") };

		(void)COPY_TEXT(field.field_name, member_text(from, "name"));
		for (size_t type = LTTNG_EVENT_FIELD_INTEGER; type < COUNT_OF(types); type++)
			if (!strcmp(types[type], member_text(from, "type")))
				field.type = (enum lttng_event_field_type)type;
		buffer_append(array, &field, sizeof(field));
	}
}

static int list_offered(const struct lttng_handle *handle, event_adder *add, struct buffer *array)
{
	AUTO_JSON json_t *reply = NULL;
	const int status = check_handle(handle)
				   ?: ask(&reply, "list-events", NULL, "{ss*}", "domain",
					  logging_domain(handle->domain.type));
	const json_t *process, *offered;
	size_t i, j;

	json_array_foreach(json_object_get(reply, "processes"), i, process) {
		json_array_foreach(json_object_get(process, "events"), j, offered) {
			struct lttng_event event = { .loglevel =
							     (int)member_number(offered, "level"),
						     .enabled = -1,
						     .pid = (pid_t)member_number(process, "pid") };

			(void)COPY_TEXT(event.name, member_text(offered, "name"));
			add(array, &event, json_object_get(offered, "fields"));
		}
	}
	if (!array->failed)
		return status;
	buffer_free(array);
	*array = (struct buffer){ 0 };
	return -LTTNG_ERR_NOMEM;
}

int lttng_list_tracepoints(struct lttng_handle *handle, struct lttng_event **events)
{
	struct buffer array = { 0 };

	if (!events || !handle)
		return -LTTNG_ERR_INVALID;
	if (is_kernel(handle))
		return kernel_list_events(false, events);

	const int status = list_offered(handle, add_event, &array);
	*events = (void *)array.data;
	return status ?: (int)(array.size / sizeof(**events));
}

int lttng_list_tracepoint_fields(struct lttng_handle *handle, struct lttng_event_field **fields)
{
	struct buffer array = { 0 };

	if (!fields || !handle)
		return -LTTNG_ERR_INVALID;
	*fields = NULL;
	/* LTTng lists no fields of the kernel either. */
	if (is_kernel(handle))
		return -LTTNG_ERR_UND;

	const int status = list_offered(handle, add_fields, &array);
	*fields = (void *)array.data;
	return status ?: (int)(array.size / sizeof(**fields));
}

int lttng_list_syscalls(struct lttng_event **events)
{
	return events ? kernel_list_events(true, events) : -LTTNG_ERR_INVALID;
}
