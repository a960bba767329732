#include "cli/call.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <string.h>

#include "cli/daemon.h"
#include "cli/document.h"
#include "cli/face.h"
#include "cli/options.h"
#include "cli/terminal.h"

static bool add_keyed_values(const struct call *call, json_t *arguments, struct error *error)
{
	for (size_t i = 0; i < call->command->parameter_count; i++) {
		const char *key = call->command->parameters[i].key;

		if (key && call->values[i] && !json_object_get(arguments, key) &&
		    json_object_set(arguments, key, call->values[i]))
			return fail_memory(error);
	}
	return true;
}

bool call_connect(struct call *call, struct error *error)
{
	if (call->control.fd >= 0 || daemon_connect(&call->control,
						    call->no_sessiond		   ? START_NEVER
						    : call->command->starts_daemon ? START_IF_NEEDED
										   : START_TO_ADOPT,
						    error))
		return true;
	if (!strcmp(error->code, CONTROL_NO_DAEMON)) {
		const struct error cause = *error;

		fail(error, cause.code, "%s; '%s create' starts one%s", cause.message,
		     program_name(), call->no_sessiond ? ", without --no-sessiond" : "");
	}
	return false;
}

json_t *call_ask(struct call *call, struct error *error, const char *request, const char *format,
		 ...)
{
	va_list members;

	va_start(members, format);
	AUTO_JSON json_t *result = json_vpack_ex(NULL, 0, format, members);
	va_end(members);
	if (!result) {
		fail_memory(error);
		return NULL;
	}
	if (!add_keyed_values(call, result, error) || !call_connect(call, error))
		return NULL;

	AUTO_JSON json_t *reply = control_call(&call->control, request, result, error);
	if (!reply && face.refused)
		face.refused(call, result, error);
	if (!reply || (json_object_update(result, reply) && !fail_memory(error)))
		return NULL;
	return TAKE(result, NULL);
}

void call_warn(struct call *call)
{
	AUTO_JSON json_t *warnings = TAKE(call->control.warnings, NULL);
	const json_t *warning;
	size_t i;

	for (i = 0; i < COUNT_OF(call->overridden); i++)
		if (TAKE(call->overridden[i], false))
			say_warning("--%s is given more than once, and only the last counts.",
				    call->command->parameters[i].name);
	json_array_foreach(warnings, i, warning)
		if (json_is_string(warning))
			say_warning("%s", json_string_value(warning));
}

bool call_present(struct call *call, json_t *result)
{
	if (!result)
		return false;
	if (face.present)
		face.present(call, result);
	else if (call->command->show)
		call->command->show(call, result);
	if (document_is_open())
		document_add_result(result);
	call_warn(call);
	json_decref(result);
	return true;
}

void call_report(struct call *call, const struct error *error)
{
	call_warn(call);
	if (face.report)
		face.report(call, error);
	else if (document_is_open())
		document_add_error(error);
	else
		say_error(error);
}

bool call_each(struct call *call, const json_t *items,
	       bool (*step)(struct call *call, json_t *item, struct error *error),
	       struct error *error)
{
	bool failed = false;
	json_t *item;
	size_t i;

	json_array_foreach(items, i, item) {
		struct error latest;

		if (step(call, item, &latest))
			continue;
		/* The last error travels on. One that is not about its item is said once. */
		if (failed && strcmp(error->message, latest.message) != 0)
			call_report(call, error);
		failed = true;
		*error = latest;
		if (call->control.fd < 0)
			break;
	}
	return !failed;
}

/* Null is the session that the operand names, or else the current one. */
static bool ask_about(struct call *call, json_t *name, struct error *error)
{
	return call_present(call, call_ask(call, error, call->command->name, "{sO* so*}", "session",
					   name, "wait",
					   call->command != &stop_command
						   ? NULL
						   : json_boolean(!option_named(call, "no-wait"))));
}

static bool ask_about_listed(struct call *call, json_t *name, struct error *error)
{
	/* Someone else may have destroyed it since it was listed. */
	return ask_about(call, name, error) || !strcmp(error->code, "no-session");
}

bool call_sessions(struct call *call, struct error *error)
{
	const char *glob = json_string_value(option_named(call, "glob"));

	if (!glob && !option_named(call, "all"))
		return ask_about(call, NULL, error);

	AUTO_JSON json_t *listing = call_ask(call, error, "list", "{}");
	AUTO_JSON json_t *names = json_array();
	const json_t *session;
	size_t i;

	json_array_foreach(json_object_get(listing, "sessions"), i, session)
		if ((!glob || !fnmatch(glob, member_text(session, "name"), 0)) &&
		    json_array_append(names, json_object_get(session, "name")))
			return fail_memory(error);
	if (listing && !json_array_size(names))
		say("No session found, nothing to do.");
	return listing && call_each(call, names, ask_about_listed, error);
}

void call_end(struct call *call)
{
	call_warn(call);
	control_disconnect(&call->control);
	for (size_t i = 0; i < COUNT_OF(call->values); i++)
		json_decref(call->values[i]);
}
