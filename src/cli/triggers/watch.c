#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "cli/call.h"
#include "cli/document.h"
#include "cli/terminal.h"

enum {
	NAMES
};

static const struct parameter parameters[] = {
	[NAMES] = { .kind = KIND_REST,
		    .placeholder = "NAME",
		    .help = "The triggers to watch (default: all, and those added later)" },
};

/* The options that follow the first name have not been read. */
static bool read_names(struct call *call, json_t *names, struct error *error)
{
	for (char **word = call->rest; word && *word; word++) {
		if (!strcmp(*word, "--json")) {
			if (!document_is_open() && !document_open(call->command, error))
				return false;
		} else if (**word == '-' && word != call->rest) {
			return fail(error, ERROR_SYNTAX, "%.100s goes before the names of triggers",
				    *word);
		} else if (json_array_append_new(names, json_string(*word))) {
			return fail(error, "usage", "the name '%.300s' is not valid UTF-8", *word);
		}
	}
	return true;
}

/* This request has many replies, so it takes the connection over. */
static bool subscribe(struct call *call, struct error *error)
{
	AUTO_JSON json_t *names = json_array();

	if (!names)
		return fail_memory(error);
	if (!read_names(call, names, error))
		return false;

	AUTO_JSON json_t *greeting = call_ask(call, error, "version", "{}");
	if (!greeting)
		return false;

	AUTO_JSON json_t *request =
		json_pack("{si ss sO}", "version", 1, "command", "watch", "names", names);
	AUTO_FREE char *line = json_dumps(request, JSON_COMPACT);
	if (!line)
		return fail_memory(error);

	const size_t size = strlen(line) + 1;
	line[size - 1] = '\n';
	return send(call->control.fd, line, size, MSG_NOSIGNAL) == (ssize_t)size ||
	       fail_errno(error, "cannot ask the session daemon");
}

static bool take_line(struct call *call, const char *line, size_t size, bool *ended,
		      struct error *error)
{
	AUTO_JSON json_t *message = json_loadb(line, size, 0, NULL);

	if (!json_is_object(message))
		return fail(error, "system", "the session daemon's reply is not a JSON object");
	if (!control_accepted(message, error))
		return false;
	*ended = member_flag(message, "ended");
	if (*ended) {
		say_aside("The session daemon has ended.");
	} else if (json_object_get(message, "watching")) {
		const json_int_t count = member_number(message, "watching");

		/* Also with --json: scripts wait for it before they cause what they watch for. */
		if (document_is_open())
			fprintf(stderr, "Watching %lld trigger%s.\n", count, count == 1 ? "" : "s");
		say_aside("Watching %lld trigger%s.", count, count == 1 ? "" : "s");
	} else {
		call_present(call, json_incref(message));
	}
	return true;
}

static bool run(struct call *call, struct error *error)
{
	AUTO_BUFFER struct buffer input = { 0 };
	bool ended = false;

	if (!subscribe(call, error))
		return false;
	while (!ended) {
		char part[16384];
		const ssize_t count =
			TEMP_FAILURE_RETRY(read(call->control.fd, part, sizeof(part)));

		if (count <= 0)
			return fail(error, CONTROL_NO_DAEMON,
				    "the session daemon is gone; its last firings may be missing");
		buffer_append(&input, part, (size_t)count);
		if (input.failed)
			return fail_memory(error);

		const char *line = input.data;
		for (const char *end; (end = strchr(line, '\n')); line = end + 1)
			if (!take_line(call, line, (size_t)(end - line), &ended, error))
				return false;
		input.size -= (size_t)(line - input.data);
		memmove(input.data, line, input.size + 1);
		if (!terminal_flush(error))
			return false;
	}
	return true;
}

static void append_value(struct buffer *line, const json_t *value)
{
	AUTO_FREE char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));

	line->failed |= !text;
	buffer_printf(line, "%s", json_is_null(value) || !text ? "unavailable" : text);
}

static void append_event(struct buffer *line, const json_t *firing)
{
	const char *separator = ": ", *name;
	json_t *value;

	buffer_printf(line, "%s", member_text(firing, "event"));
	json_object_foreach(json_object_get(firing, "captures"), name, value) {
		buffer_printf(line, "%s%s = ", TAKE(separator, ", "), name);
		append_value(line, value);
	}
	if (member_flag(firing, "truncated"))
		buffer_printf(line, " (truncated)");
}

static void append_sighting(struct buffer *line, const json_t *firing)
{
	buffer_printf(line, "session %s: ", member_text(firing, "session"));
	if (json_object_get(firing, "channel"))
		buffer_printf(line, "a ring of channel %s holds %lld of %lld bytes",
			      member_text(firing, "channel"), member_number(firing, "used"),
			      member_number(firing, "capacity"));
	else if (json_object_get(firing, "consumed"))
		buffer_printf(line, "%lld bytes written", member_number(firing, "consumed"));
	else if (json_object_get(firing, "path"))
		buffer_printf(line, "rotation %lld finished: %s", member_number(firing, "rotation"),
			      member_text(firing, "path"));
	else
		buffer_printf(line, "rotation %lld began", member_number(firing, "rotation"));
}

static void show(const struct call *call, const json_t *result)
{
	const json_int_t missed = member_number(result, "missed");
	const uint64_t time = (uint64_t)member_number(result, "time_ns");
	const time_t seconds = (time_t)(time / NS_PER_S);
	AUTO_BUFFER struct buffer line = { 0 };
	char date[32] = "";
	struct tm local;

	(void)call;
	if (missed) {
		say("Missed %lld firing%s, which came faster than they were read.", missed,
		    missed == 1 ? "" : "s");
		return;
	}
	if (localtime_r(&seconds, &local))
		strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S", &local);
	if (json_object_get(result, "event"))
		append_event(&line, result);
	else
		append_sighting(&line, result);
	say("[%s.%06u] %s: %s", date, (unsigned)(time % NS_PER_S / 1000),
	    member_text(result, "trigger"), line.failed ? "[out of memory]" : line.data);
}

const struct command watch_command = {
	.name = "watch",
	.summary = "Print each firing of the triggers that notify, as it happens",
	.example = "watch slow-requests",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
