#include "control/location.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"

static bool parse_offset(const char *text, uint64_t *offset)
{
	char *end;

	errno = 0;
	*offset = strtoull(text, &end, 0);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

bool location_parse_kernel(const char *text, struct kernel_location *location, struct error *error)
{
	const size_t length = strcspn(text, "+");

	*location = (struct kernel_location){ 0 };
	if (isdigit((unsigned char)*text)) {
		if (parse_offset(text, &location->offset))
			return true;
	} else if (length && length < sizeof(location->symbol)) {
		memcpy(location->symbol, text, length);
		if (!text[length] || parse_offset(text + length + 1, &location->offset))
			return true;
	}
	return fail(error, "usage",
		    "the probe location '%.100s' is not SYMBOL, SYMBOL+OFFSET or an address", text);
}

/* Copies up to the next colon, and returns where that is; null if it is empty or too long. */
static const char *take_part(const char *text, char *part, size_t size)
{
	size_t length = 0;

	for (; *text && *text != ':'; text++) {
		if (length + 1 == size)
			return NULL;
		text += *text == '\\' && text[1];
		part[length++] = *text;
	}
	part[length] = '\0';
	return length ? text : NULL;
}

static size_t count_parts(const char *text)
{
	size_t count = 1;

	for (; *text; text++) {
		count += *text == ':';
		text += *text == '\\' && text[1];
	}
	return count;
}

bool location_parse_user(const char *text, struct user_location *location, struct error *error)
{
	const size_t parts = count_parts(text);
	const bool sdt = parts == 4 && !strncasecmp(text, "sdt:", 4);
	const char *rest = parts == 2 ? text : NULL;

	*location = (struct user_location){ 0 };
	if (sdt || (parts == 3 && !strncasecmp(text, "elf:", 4)))
		rest = text + 4;
	if (rest)
		rest = take_part(rest, location->path, sizeof(location->path));
	if (rest && sdt)
		rest = take_part(rest + 1, location->provider, sizeof(location->provider));
	return (rest && take_part(rest + 1, location->name, sizeof(location->name))) ||
	       fail(error, "usage",
		    "the user-space probe location '%.200s' is not [elf:]PATH:FUNCTION or "
		    "sdt:PATH:PROVIDER:NAME",
		    text);
}

json_t *location_of_kernel(const char *symbol, uint64_t offset)
{
	if (*symbol && !offset)
		return json_string(symbol);
	return json_sprintf("%s%s0x%" PRIx64, symbol, *symbol ? "+" : "", offset);
}

static void append_part(struct buffer *text, const char *part)
{
	buffer_append(text, ":", 1);
	for (; *part; part++)
		buffer_printf(text, "%s%c", *part == ':' || *part == '\\' ? "\\" : "", *part);
}

json_t *location_of_user(const char *path, const char *provider, const char *name)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(&text, "%s", *provider ? "sdt" : "elf");
	append_part(&text, path);
	if (*provider)
		append_part(&text, provider);
	append_part(&text, name);
	return text.failed ? NULL : json_stringn_nocheck(text.data, text.size);
}
