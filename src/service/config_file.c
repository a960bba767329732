#include "service/config_file.h"

#include <err.h>
#include <string.h>

#include "base/text.h"
#include "base/util.h"
#include "service/places.h"

enum {
	MAX_LINE = 2 * PATH_MAX,
	MAX_LINES = 100000,
};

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

struct reading {
	const struct option_row *const *tables;
	const char *section; /* With its brackets. */
	const char *path;
	unsigned line;
	enum {
		BEFORE_SECTIONS,
		IN_OURS,
		IN_ANOTHER
	} place;
	bool found; /* Our section. */
};

/* For what LTTng's daemons accept, and so cannot be refused. */
static void remark(const struct reading *reading, const char *text)
{
	warnx("%s:%u: %s", reading->path, reading->line, text);
}

static bool read_property(const struct reading *reading, char *line, struct error *error)
{
	const char *name = trim(strsep(&line, "=:"));
	const struct option_row *row = option_tables_find(reading->tables, name);

	if (!line)
		return fail(error, "usage", "expected OPTION=VALUE");
	if (!row)
		return fail(error, "usage", "there is no option '%s'", name);
	if (!strcmp(row->name, "config")) {
		remark(reading, "'config' has no effect in a file");
		return true;
	}
	if (strstr(line, " #") || strstr(line, "\t#"))
		remark(reading,
		       "the '#' is part of the value; after a value, a comment starts with ';'");
	if (!row->placeholder)
		return set_flag(row, trim(line), error);
	return option_set(row, trim(line), error);
}

static void read_heading(struct reading *reading, char *line)
{
	const size_t length = strlen(reading->section) - 2;
	char *rest = line + 1;
	const char *name = trim(strsep(&rest, "]"));

	if (!rest || !strchr("#;", *trim(rest)))
		remark(reading, "expected [SECTION] on a line of its own");
	reading->place = strlen(name) == length && !strncasecmp(name, reading->section + 1, length)
				 ? IN_OURS
				 : IN_ANOTHER;
	reading->found |= reading->place == IN_OURS;
}

static bool read_line(struct reading *reading, char *line, struct error *error)
{
	char *comment = strstr(line, " ;") ?: strstr(line, "\t;");

	if (comment)
		*comment = '\0';
	line = trim(line + text_mark_size(line));
	if (!*line || strchr("#;", *line))
		return true;
	if (*line == '[')
		read_heading(reading, line);
	else if (reading->place == IN_OURS)
		return read_property(reading, line, error);
	else if (reading->place == BEFORE_SECTIONS)
		remark(reading, "this is in no [SECTION], and has no effect");
	return true;
}

static bool read_lines(struct reading *reading, FILE *file, struct error *error)
{
	const char *path = reading->path;
	char buffer[MAX_LINE];
	struct error cause;

	while (fgets(buffer, sizeof(buffer), file)) {
		if (++reading->line > MAX_LINES || (!strchr(buffer, '\n') && !feof(file)))
			return fail(error, "usage",
				    "%s:%u: expected text, in at most %d lines of under %d bytes",
				    path, reading->line, MAX_LINES, MAX_LINE);
		if (!read_line(reading, buffer, &cause))
			return fail(error, cause.code, "%s:%u: %s", path, reading->line,
				    cause.message);
	}
	return !ferror(file) || fail_errno(error, "cannot read %s", path);
}

static bool read_file(const struct option_row *const *tables, const char *section, const char *path,
		      bool required, struct error *error)
{
	struct reading reading = { .tables = tables, .section = section, .path = path };
	FILE *file = fopen(path, "re");

	if (!file && required)
		return fail_errno(error, "cannot read %s", path);
	if (!file) {
		if (!access(path, F_OK))
			warnx("cannot read %s; going on without it", path);
		return true;
	}

	const bool read = read_lines(&reading, file, error);
	fclose(file);
	if (read && required && !reading.found)
		warnx("%s has no section %s, and so no effect", path, section);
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
