#include "cli/doctor/exam.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"

__attribute__((format(printf, 1, 0))) static json_t *text_of(const char *format, va_list arguments)
{
	AUTO_FREE char *text = NULL;

	if (vasprintf(&text, format, arguments) >= 0)
		return json_string_nocheck(text);
	text = NULL;
	return NULL;
}

void exam_find(struct exam *exam, const char *check, enum verdict verdict, const char *format, ...)
{
	static const char *const words[] = { "ok", "note", "fail" };
	va_list arguments;

	va_start(arguments, format);
	if (json_array_append_new(exam->checks, json_pack("{ss ss so sn}", "check", check,
							  "verdict", words[verdict], "message",
							  text_of(format, arguments), "remedy")))
		exam->out_of_memory = true;
	va_end(arguments);
	exam->failed |= verdict == VERDICT_FAIL;
}

void exam_advise(struct exam *exam, const char *format, ...)
{
	json_t *last = json_array_get(exam->checks, json_array_size(exam->checks) - 1);
	va_list arguments;

	va_start(arguments, format);
	if (json_object_set_new(last, "remedy", text_of(format, arguments)))
		exam->out_of_memory = true;
	va_end(arguments);
}

json_t *exam_ask_daemon(const char *rundir, struct error *error)
{
	struct control control = CONTROL_INIT;
	AUTO_JSON json_t *version = control_connect(&control, rundir, error)
					    ? control_call(&control, "version", NULL, error)
					    : NULL;
	AUTO_JSON json_t *listing = version ? control_call(&control, "list", NULL, error) : NULL;

	control_disconnect(&control);
	json_decref(control.warnings);
	if (!listing || (json_object_update(listing, version) && !fail_memory(error)))
		return NULL;
	return TAKE(listing, NULL);
}
