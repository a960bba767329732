#include "lttng/ctl/ask.h"

#include <stdarg.h>

#define FILE_SCHEME "file://"
#define INCOMPLETE "The trace is not complete"

int ask(json_t **reply, const char *command, const char *session, const char *format, ...)
{
	struct control control = CONTROL_INIT;
	AUTO_JSON json_t *answer = NULL;
	struct error error;
	json_error_t cause;
	va_list values;

	va_start(values, format);
	AUTO_JSON json_t *arguments = json_vpack_ex(&cause, 0, format, values);
	va_end(values);
	if (!arguments)
		return json_error_code(&cause) == json_error_out_of_memory ? -LTTNG_ERR_NOMEM
									   : -LTTNG_ERR_INVALID;
	if (session && json_object_set_new(arguments, "session", json_string_nocheck(session)))
		return -LTTNG_ERR_NOMEM;
	if (control_connect_chosen(&control, &error))
		answer = control_call(&control, command, arguments, &error);
	control_disconnect(&control);
	json_decref(control.warnings);
	if (!answer)
		return -(control_is_kernel(arguments) ? error_number_for_kernel
						      : error_number)(&error);
	if (reply)
		*reply = TAKE(answer, NULL);
	return 0;
}

int ask_description(json_t **description, const char *session)
{
	AUTO_JSON json_t *reply = NULL;
	json_t *each;
	size_t i;

	if (!session)
		return -LTTNG_ERR_INVALID;

	const int status = ask(&reply, "list", NULL, "{}");
	json_array_foreach(json_object_get(reply, "sessions"), i, each)
		if (!strcmp(member_text(each, "name"), session)) {
			*description = json_incref(each);
			return 0;
		}
	return status ?: -LTTNG_ERR_SESS_NOT_FOUND;
}

bool reply_is_incomplete(const json_t *reply)
{
	const json_t *warning;
	size_t i;

	json_array_foreach(json_object_get(reply, "warnings"), i, warning)
		if (!strncmp(json_string_value(warning) ?: "", INCOMPLETE, strlen(INCOMPLETE)))
			return true;
	return false;
}

const char *logging_domain(enum lttng_domain_type type)
{
	static const char *const names[] = {
		[LTTNG_DOMAIN_JUL] = "jul",
		[LTTNG_DOMAIN_LOG4J] = "log4j",
		[LTTNG_DOMAIN_PYTHON] = "python",
	};

	return (size_t)type < COUNT_OF(names) ? names[type] : NULL;
}

const char *domain_name(enum lttng_domain_type type)
{
	return type == LTTNG_DOMAIN_KERNEL ? "kernel" : logging_domain(type);
}

int check_domain(enum lttng_domain_type type)
{
	return type == LTTNG_DOMAIN_UST || domain_name(type) ? 0 : -LTTNG_ERR_UNKNOWN_DOMAIN;
}

int check_handle(const struct lttng_handle *handle)
{
	if (!handle || !IS_TERMINATED(handle->session_name))
		return -LTTNG_ERR_INVALID;
	return check_domain(handle->domain.type);
}

int local_path(const char *url, const char **path)
{
	*path = url + (strncmp(url, FILE_SCHEME, strlen(FILE_SCHEME)) ? 0 : strlen(FILE_SCHEME));
	return **path == '/' ? 0 : -LTTNG_ERR_INVALID;
}

int add_destination(json_t *arguments, const char *url, const char *data_url)
{
	const char *path;
	struct error error;
	struct url address;

	if (!network_is_url(url)) {
		if (*data_url || (*url && local_path(url, &path)))
			return -LTTNG_ERR_INVALID;
		return *url && json_object_set_new(arguments, "output", json_string(path))
			       ? -LTTNG_ERR_INVALID
			       : 0;
	}
	if (json_object_set_new(arguments, "url", json_string(url)) ||
	    (*data_url && json_object_set_new(arguments, "data_url", json_string(data_url))))
		return -LTTNG_ERR_INVALID;
	return network_address(arguments, &address, &error) &&
			       network_add_default_key(arguments, &error)
		       ? 0
		       : -error_number(&error);
}
