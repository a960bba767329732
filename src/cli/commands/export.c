#include "analysis/export/export.h"

#include <strings.h>

#include "cli/document.h"
#include "cli/options.h"
#include "cli/paths.h"
#include "cli/reading.h"
#include "cli/replacement.h"
#include "cli/terminal.h"

enum {
	FORMAT = READING_PARAMETER_COUNT,
	OUTPUT,
};

static const struct parameter parameters[] = {
	READING_PARAMETERS,
	[FORMAT] = { "format", 'f', KIND_TEXT, "FORMAT",
		     .help = "perfetto, chrome, folded, jsonl or csv", .required = true },
	[OUTPUT] = { "output", 'o', KIND_TEXT, "FILE",
		     .help = "Where to write (default: standard output)" },
};

static const struct export_format *find_format(const char *name, struct error *error)
{
	AUTO_BUFFER struct buffer names = { 0 };

	for (const struct export_format *const *format = export_formats; *format; format++) {
		if (!strcasecmp((*format)->name, name))
			return *format;
		buffer_printf(&names, "%s%s", names.size ? ", " : "", (*format)->name);
	}
	fail(error, ERROR_SYNTAX, "unknown format '%.100s'; the formats are %s", name,
	     names.data ?: "");
	return NULL;
}

static void warn(const struct export_format *format, const struct exporter *exporter)
{
	const struct export_tally *tally = export_tally(exporter);
	const struct activity_summary *summary = export_summary(exporter);
	unsigned long long unended = 0, unbegun = 0;

	if (tally->losses)
		say_warning("the trace lacks events that were lost in %llu place%s",
			    (unsigned long long)tally->losses, tally->losses == 1 ? "" : "s");
	if (tally->without_values)
		say_warning("%llu events have more values than bits, and are written without them",
			    (unsigned long long)tally->without_values);
	if (!format->has_slices)
		return;
	for (size_t i = 0; i < summary->note_count; i++)
		say_warning("%s", summary->notes[i]);
	/* A trace always begins and ends amid system calls and sleeps. */
	for (enum activity_kind kind = ACTIVITY_FUNCTION; kind <= ACTIVITY_SPAN; kind++) {
		unended += summary->unended[kind];
		unbegun += summary->unbegun[kind];
	}
	if (unended || unbegun)
		say_warning("of functions and spans, %llu have no end in the trace, and %llu no "
			    "beginning",
			    unended, unbegun);
}

static bool convert(struct reading *reading, struct exporter *exporter, struct error *error)
{
	const struct ctf_item *item;

	while ((item = reading_next(reading, error))) {
		const bool is_taken = !reading_is_early(reading, item)
					      ? export_item(exporter, item, error)
					      : !reading_describes_libraries(item) ||
							export_learn(exporter, item, error);

		if (!is_taken)
			break;
	}
	reading_finish(reading);
	return !item && !error->code && export_finish(exporter, error);
}

static bool run(struct call *call, struct error *error)
{
	const struct export_format *format = find_format(option_text(call, FORMAT), error);
	const char *given = option_text(call, OUTPUT);
	const char *path = given && strcmp(given, "-") != 0 ? given : NULL;
	char expanded[PATH_MAX];
	AUTO_REPLACEMENT struct replacement file = { 0 };
	AUTO_READING struct reading reading = { 0 };

	if (!format)
		return false;
	if (path && !(path = path_expand_home(path, expanded, error)))
		return false;
	if (!path && document_is_open())
		return fail(error, "usage", "--json takes standard output, so it needs --output");
	if (path && !replacement_open(&file, path, error))
		return false;

	const int fd = path ? file.fd : STDOUT_FILENO;

	reading.no_progress = isatty(fd);
	reading.needs_libraries = format->has_slices;
	if (format->is_binary && isatty(fd))
		return fail(error, "usage",
			    "the format %s is binary, and not for a terminal; use --output=FILE",
			    format->name);
	if (!reading_open(&reading, call, error))
		return false;

	AUTO_EXPORTER struct exporter *exporter =
		export_new(format, reading.reader, fd, path ?: "standard output", error);

	if (!exporter || !convert(&reading, exporter, error) ||
	    (path && !replacement_commit(&file, error)))
		return false;
	warn(format, exporter);
	if (!path)
		return true;
	return call_present(call, json_pack("{ss so sI}", "format", format->name, "output",
					    json_string_nocheck(path), "events",
					    (json_int_t)export_tally(exporter)->events)) ||
	       fail_memory(error);
}

/* The file may be standard output by another name. */
static void show(const struct call *call, const json_t *result)
{
	(void)call;
	say_aside("Exported %lld events to %s", member_number(result, "events"),
		  member_text(result, "output"));
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a trace in the format of another tool",
	.example = "export --format=perfetto --output=app.pftrace ./trace",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
