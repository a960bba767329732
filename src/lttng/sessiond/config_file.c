#include "lttng/sessiond/config_file.h"

#include <string.h>

#include "base/util.h"
#include "control/client.h"
#include "lttng/sessiond/places.h"

#define SPACE " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	MAX_LINE = 2 * PATH_MAX,
	MAX_LINES = 100000,
};

/* Options point into its strings for as long as the process lives. */
static json_t *values;

static char *trim(char *text)
{
	size_t length = strlen(text += strspn(text, SPACE));

	while (length && strchr(SPACE, text[length - 1]))
		text[--length] = '\0';
	return text;
}

static bool set_flag(const struct option_row *row, const char *value, struct error *error)
{
	static const char *const words[][2] = {
		{ "no", "yes" }, { "false", "true" }, { "off", "on" }, { "0", "1" }
	};

	for (size_t i = 0; i < COUNT_OF(words); i++)
		for (int on = 0; on < 2; on++)
			if (!strcasecmp(value, words[i][on]))
				return options_set(row, on ? "" : NULL, error);
	/* LTTng's verbosity is a number. */
	if (!strcmp(row->name, "verbose") && *value && !value[strspn(value, "0123456789")])
		return options_set(row, "", error);
	return fail(error, "usage", "'%s' is yes or no, not '%s'", row->name, value);
}

static bool read_property(const struct option_row *rows, char *line, struct error *error)
{
	const char *name = trim(strsep(&line, "=:"));
	const struct option_row *row = options_find(rows, name);

	if (!line)
		return fail(error, "usage", "expected OPTION=VALUE");
	if (!row)
		return fail(error, "usage", "there is no option '%s'", name);
	if (!row->placeholder)
		return set_flag(row, trim(line), error);

	json_t *value = json_string_nocheck(trim(line));
	if (!values)
		values = json_array();
	if (json_array_append_new(values, value))
		return fail_memory(error);
	return options_set(row, json_string_value(value), error);
}

static bool read_lines(const struct option_row *rows, FILE *file, const char *path,
		       struct error *error)
{
	char buffer[MAX_LINE];
	bool inside = false;
	struct error cause;

	for (unsigned number = 1; fgets(buffer, sizeof(buffer), file); number++) {
		if (number > MAX_LINES || (!strchr(buffer, '\n') && !feof(file)))
			return fail(error, "usage",
				    "%s:%u: expected text, in at most %d lines of under %d bytes",
				    path, number, MAX_LINES, MAX_LINE);

		char *comment = strstr(buffer, " ;") ?: strstr(buffer, "\t;");
		if (comment)
			*comment = '\0';

		char *line = trim(buffer + (strncmp(buffer, BYTE_ORDER_MARK, 3) ? 0 : 3));
		if (*line == '[')
			inside = !strcasecmp(line, "[sessiond]");
		else if (inside && *line && !strchr("#;", *line) &&
			 !read_property(rows, line, &cause))
			return fail(error, cause.code, "%s:%u: %s", path, number, cause.message);
	}
	return !ferror(file) || fail_errno(error, "cannot read %s", path);
}

static bool read_file(const struct option_row *rows, const char *path, bool required,
		      struct error *error)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return !required || fail_errno(error, "cannot read %s", path);

	const bool read = read_lines(rows, file, path, error);
	fclose(file);
	return read;
}

bool config_files_read(const struct option_row *rows, const char *extra, struct error *error)
{
	char own[PATH_MAX];

	return (!uses_system_files() ||
		read_file(rows, SYSTEM_CONFIG_FOLDER "/lttng.conf", false, error)) &&
	       (!home_place(own, "/lttng.conf") || read_file(rows, own, false, error)) &&
	       (!extra || read_file(rows, extra, true, error));
}
