#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/document.h"
#include "cli/face.h"
#include "cli/options.h"
#include "cli/process.h"
#include "cli/terminal.h"
#include "cli/view/lines.h"
#include "cli/view/pager.h"
#include "control/network.h"
#include "rules/filter.h"

enum {
	EVENT = READING_PARAMETER_COUNT,
	FILTER,
	SYMBOLS,
	TRACE_PATH,
	VIEWER
};

static const struct parameter parameters[] = {
	READING_PARAMETERS,
	[EVENT] = { "event", 0, KIND_LIST, "PATTERNS", .help = "Only events whose names match" },
	[FILTER] = { "filter", 0, KIND_TEXT, "EXPRESSION",
		     .help = "Only events for which it holds, as in enable-event" },
	[SYMBOLS] = { "symbols", .help = "Show the function and line behind each address" },
	[TRACE_PATH] = { "trace-path", 't', KIND_PATH, "DIR",
			 .help = "A trace, even if a session has that name" },
	[VIEWER] = { "viewer", 'e', KIND_TEXT, "COMMAND",
		     .help = "Run this reader, with its options, instead" },
};

static const char *viewer_of(const struct call *call)
{
	return call->values[VIEWER] ? option_text(call, VIEWER) : "babeltrace2";
}

static bool is_live(const struct reading *reading)
{
	for (size_t i = 0; i < reading->path_count; i++)
		if (network_is_url(reading->paths[i]))
			return true;
	return false;
}

static bool refuse_own_options(const struct call *call, const char *reason, struct error *error)
{
	for (size_t row = READING_BEGIN; row <= SYMBOLS; row++)
		if (call->values[row])
			return fail(error, "usage", "--%s does not go with %s",
				    parameters[row].name, reason);
	return true;
}

/* Returns only if it fails. */
static bool become_viewer(struct call *call, const struct reading *reading, struct error *error)
{
	const char *viewer = viewer_of(call);
	AUTO_FREE char *text = strdup(viewer);
	AUTO_FREE char **words = calloc(strlen(viewer) + reading->path_count + 2, sizeof(*words));
	size_t count = 0;
	char *rest;

	if (!text || !words)
		return fail_memory(error);
	for (char *word = strtok_r(text, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
		words[count++] = word;
	if (!count)
		return fail(error, "usage", "--viewer: the value is empty");
	if (!call->values[VIEWER])
		words[count++] = "--input-format=lttng-live";
	memcpy(words + count, reading->paths, reading->path_count * sizeof(*words));
	call_warn(call);
	execvp(words[0], words);
	call->status = process_failure_status(errno);
	if (errno == ENOENT)
		return fail(error, "system",
			    "cannot find '%s'; install it, or name a reader with --viewer",
			    words[0]);
	return fail_errno(error, "cannot run '%s'", words[0]);
}

static bool present_paths(struct call *call, const struct reading *reading, struct error *error)
{
	AUTO_JSON json_t *paths = json_array();

	for (size_t i = 0; i < reading->path_count; i++)
		if (json_array_append_new(paths, json_string_nocheck(reading->paths[i])))
			return fail_memory(error);
	return call_present(call, json_pack("{sO so sO*}", "path", json_array_get(paths, 0),
					    "viewer", json_string_nocheck(viewer_of(call)), "paths",
					    reading->path_count > 1 ? paths : NULL)) ||
	       fail_memory(error);
}

static void warn(const char *sentence)
{
	say_warning("%s", sentence);
}

static bool print(struct call *call, struct reading *reading, struct error *error)
{
	const size_t count = json_array_size(call->values[EVENT]);
	AUTO_FREE const char **patterns = calloc(count + 1, sizeof(*patterns));
	AUTO_SIEVE struct sieve sieve = { .patterns = patterns, .pattern_count = count };
	const bool is_terminal = isatty(STDOUT_FILENO);
	const bool is_capable = is_terminal && strcmp(getenv("TERM") ?: "", "dumb") != 0;
	const struct view_style style = { .colour = is_capable && !*(getenv("NO_COLOR") ?: ""),
					  .for_terminal = is_terminal,
					  .symbols = call->values[SYMBOLS] };
	struct pager pager = { 0 };
	struct stat output;

	if (!patterns)
		return fail_memory(error);
	for (size_t i = 0; i < count; i++)
		patterns[i] = json_string_value(json_array_get(call->values[EVENT], i));
	if (call->values[FILTER] &&
	    !filter_compile(option_text(call, FILTER), &sieve.program, error))
		return false;
	/* Whatever reads a pipe may well write to the terminal. */
	reading->no_progress =
		is_terminal || fstat(STDOUT_FILENO, &output) || S_ISFIFO(output.st_mode);
	reading->needs_libraries = style.symbols;
	if (!reading_open(reading, call, error))
		return false;
	sieve_check(&sieve, reading->reader, warn);
	if (sieve.failed)
		return fail_memory(error);

	/* The face without JSON is LTTng's, whose users and scripts expect no pager. */
	const bool printed = (!is_capable || face.lacks_json || pager_start(&pager, error)) &&
			     view_print_lines(reading, &sieve, style, error);
	return pager_finish(&pager, error) && printed;
}

static bool run(struct call *call, struct error *error)
{
	AUTO_READING struct reading reading = { 0 };

	if (call->values[TRACE_PATH]) {
		if (call->values[READING_TARGETS])
			return fail(error, "usage", "give %s or --trace-path, not both",
				    parameters[READING_TARGETS].placeholder);
		if (!(call->values[READING_TARGETS] = json_pack("[O]", call->values[TRACE_PATH])))
			return fail_memory(error);
	}
	if (!reading_find(&reading, call, error))
		return false;
	if (document_is_open())
		return refuse_own_options(
			       call, "--json, which prints no events; see 'export --format=jsonl'",
			       error) &&
		       present_paths(call, &reading, error);
	if (call->values[VIEWER])
		return refuse_own_options(call, "--viewer", error) &&
		       become_viewer(call, &reading, error);
	if (is_live(&reading))
		return refuse_own_options(call,
					  "a live session, which babeltrace2 follows; see 'tail'",
					  error) &&
		       become_viewer(call, &reading, error);
	return print(call, &reading, error);
}

const struct command view_command = {
	.name = "view",
	.summary = "Print the events of a session or a trace",
	.example = "view demo --event 'app:*' --filter 'size > 4096'",
	PARAMETERS(parameters),
	.run = run,
};
