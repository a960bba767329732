#include "service/config_file.h"

#include <string.h>

#include "base/text.h"
#include "base/util.h"
#include "service/places.h"

enum {
	MAX_LINE = 2 * PATH_MAX,
	MAX_LINES = 100000,
};

/* Options point into these for as long as the process lives. */
static struct value {
	struct value *next;
	char text[];
} * values;

static char *trim(char *text)
{
	return text_trim_end(text + strspn(text, " \t\r\n"));
}

bool config_parse_flag(const char *name, const char *value, bool *flag, struct error *error)
{
	static const char *const words[][2] = {
		{ "no", "yes" }, { "false", "true" }, { "off", "on" }, { "0", "1" }
	};

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		*flag = !strcasecmp(value, words[i][1]);
		if (*flag || !strcasecmp(value, words[i][0]))
			return true;
	}
	return fail(error, "usage", "'%s' is yes or no, not '%s'", name, value);
}

static bool set_flag(const struct option_row *row, const char *value, struct error *error)
{
	/* LTTng's verbosity is a number. */
	bool on = !strcmp(row->name, "verbose") && !value[strspn(value, "0123456789")] &&
		  value[strspn(value, "0")];

	return (on || config_parse_flag(row->name, value, &on, error)) &&
	       option_set(row, on ? "" : NULL, error);
}

static bool read_property(const struct option_row *const *tables, char *line, struct error *error)
{
	const char *name = trim(strsep(&line, "=:"));
	const struct option_row *row = option_tables_find(tables, name);

	if (!line)
		return fail(error, "usage", "expected OPTION=VALUE");
	if (!row)
		return fail(error, "usage", "there is no option '%s'", name);
	if (!row->placeholder)
		return set_flag(row, trim(line), error);

	const char *text = trim(line);
	const size_t size = strlen(text) + 1;
	struct value *value = malloc(sizeof(*value) + size);
	if (!value)
		return fail_memory(error);
	memcpy(value->text, text, size);
	value->next = values;
	values = value;
	return option_set(row, value->text, error);
}

static bool read_lines(const struct option_row *const *tables, const char *section, FILE *file,
		       const char *path, struct error *error)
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

		char *line = trim(buffer + text_mark_size(buffer));
		if (*line == '[')
			inside = !strcasecmp(line, section);
		else if (inside && *line && !strchr("#;", *line) &&
			 !read_property(tables, line, &cause))
			return fail(error, cause.code, "%s:%u: %s", path, number, cause.message);
	}
	return !ferror(file) || fail_errno(error, "cannot read %s", path);
}

static bool read_file(const struct option_row *const *tables, const char *section, const char *path,
		      bool required, struct error *error)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return !required || fail_errno(error, "cannot read %s", path);

	const bool read = read_lines(tables, section, file, path, error);
	fclose(file);
	return read;
}

bool config_files_apply(const struct option_row *const *tables, const char *section,
			const char *extra, struct error *error)
{
	char own[PATH_MAX];

	return (!uses_system_files() ||
		read_file(tables, section, SYSTEM_CONFIG_FOLDER "/lttng.conf", false, error)) &&
	       (!home_place(own, "/lttng.conf") || read_file(tables, section, own, false, error)) &&
	       (!extra || read_file(tables, section, extra, true, error));
}
