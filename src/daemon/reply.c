#include "daemon/reply.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

json_t *json_text(const char *text)
{
	json_t *string = json_string(text);
	AUTO_FREE char *copy = string ? NULL : strdup(text);

	if (!copy)
		return string;
	for (char *c = copy; *c; c++)
		if (*c & 0x80)
			*c = '?';
	return json_string(copy);
}

void warn_user(json_t *warnings, const char *format, ...)
{
	va_list arguments;
	char text[2048];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	json_array_append_new(warnings, json_text(text));
}
