#include "control/saved_names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const struct {
	const char *context;
	const char *type;
} types[] = {
	{ "pid", "PID" },
	{ "tid", "TID" },
	{ "ppid", "PPID" },
	{ "vpid", "VPID" },
	{ "vtid", "VTID" },
	{ "procname", "PROCNAME" },
	{ "ip", "IP" },
	{ "pthread_id", "PTHREAD_ID" },
	{ "callstack", "CALLSTACK_USER" },
};

const char *saved_trim_layout(const char *text, size_t *length)
{
	const size_t leading = strspn(text, SAVED_SPACE);

	if (memchr(text, '\n', leading))
		text += leading;
	*length = strlen(text);

	size_t end = *length;
	while (end && strchr(SAVED_SPACE, text[end - 1]))
		end--;
	if (strchr(text + end, '\n'))
		*length = end;
	return text;
}

const char *saved_context_type(const char *context)
{
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (!strcmp(types[i].context, context))
			return types[i].type;
	return NULL;
}

struct saved_context saved_context_of_type(const char *type)
{
	struct saved_context context;

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (!strcasecmp(types[i].type, type))
			type = types[i].context;
	snprintf(context.text, sizeof(context.text), "%s", type);
	for (char *c = context.text; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return context;
}

struct saved_context saved_perf_field(const char *context)
{
	struct saved_context field;

	snprintf(field.text, sizeof(field.text), "%s", context);
	for (char *c = field.text; (c = strpbrk(c, ":-"));)
		*c = '_';
	return field;
}

struct saved_context saved_context_of_perf_field(const char *field)
{
	static const char raw_prefix[] = "perf_thread_raw_";
	/* perf:thread:NAME, or perf:thread:raw:rN:NAME, whose name is the user's. */
	const bool raw = !strncmp(field, raw_prefix, strlen(raw_prefix));
	int colons = raw ? 4 : 2;
	struct saved_context context;

	snprintf(context.text, sizeof(context.text), "%s", field);
	for (char *c = context.text; (c = strchr(c, '_')) && (colons > 0 || !raw); colons--)
		*c = colons > 0 ? ':' : '-';
	return context;
}

bool saved_is_network_setting(const char *key)
{
	return !strcmp(key, "tls") || !strcmp(key, "compress") || !strcmp(key, "spool") ||
	       !strcmp(key, "spool_size");
}
