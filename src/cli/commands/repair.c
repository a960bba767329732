#include <stdio.h>

#include "cli/call.h"
#include "cli/options.h"
#include "cli/paths.h"
#include "cli/terminal.h"
#include "ctf/repair.h"

enum {
	TRACE,
	OUTPUT,
	IN_PLACE
};

static const struct parameter parameters[] = {
	[TRACE] = { .kind = KIND_PATH,
		    .placeholder = "TRACE",
		    .help = "A folder with one or more traces",
		    .required = true },
	[OUTPUT] = { "output", 'o', KIND_PATH, "DIR",
		     .help = "Where to write (default: TRACE-repaired)", .choice = 1 },
	[IN_PLACE] = { "in-place", .help = "Change the trace itself", .choice = 1 },
};

static json_t *describe_dropped(const struct repair_tally *tally)
{
	return json_pack("{sI sI sI sI}", "files", (json_int_t)tally->files, "packets",
			 (json_int_t)tally->packets, "bytes", (json_int_t)tally->bytes,
			 "declarations", (json_int_t)tally->declarations);
}

static bool note(void *changes, const char *path, const char *reason,
		 const struct repair_tally *tally)
{
	return !json_array_append_new(
		changes,
		json_pack("{so ss sI so}", "path", json_string_nocheck(path), "reason", reason,
			  "mended", (json_int_t)tally->mended, "dropped", describe_dropped(tally)));
}

static bool name_beside(const char *trace, char path[PATH_MAX], struct error *error)
{
	int length = snprintf(path, PATH_MAX, "%s-repaired", trace);

	for (unsigned number = 2; length < PATH_MAX && !access(path, F_OK); number++)
		length = snprintf(path, PATH_MAX, "%s-repaired-%u", trace, number);
	return length < PATH_MAX || fail(error, "usage", "the path of the trace is too long");
}

static bool run(struct call *call, struct error *error)
{
	AUTO_JSON json_t *changes = json_array();
	char input[PATH_MAX], beside[PATH_MAX];
	struct repair repair = { .input = input,
				 .output = option_text(call, OUTPUT),
				 .note = note,
				 .context = changes };

	if (!changes)
		return fail_memory(error);
	if (!realpath(option_text(call, TRACE), input))
		return fail_errno(error, "cannot read %s", option_text(call, TRACE));
	if (!repair.output && !call->values[IN_PLACE]) {
		if (!name_beside(input, beside, error))
			return false;
		repair.output = beside;
	}
	if (!repair_traces(&repair, error))
		return false;
	return call_present(call,
			    json_pack("{so si sI sI so sO}", "output",
				      json_string_nocheck(repair.output ?: input), "traces",
				      repair.traces, "events", (json_int_t)repair.total.events,
				      "mended", (json_int_t)repair.total.mended, "dropped",
				      describe_dropped(&repair.total), "changes", changes)) ||
	       fail_memory(error);
}

static void say_counts(const char *subject, const char *reason, const json_t *counts)
{
	const json_t *dropped = json_object_get(counts, "dropped");
	const json_int_t files = member_number(dropped, "files"),
			 packets = member_number(dropped, "packets"),
			 declarations = member_number(dropped, "declarations"),
			 bytes = member_number(dropped, "bytes"),
			 mended = member_number(counts, "mended");

	say("%s%s%s: dropped %lld file%s, %lld packet%s, %lld declaration%s, %lld byte%s; "
	    "mended %lld packet%s",
	    subject, *reason ? ": " : "", reason, files, plural(files), packets, plural(packets),
	    declarations, plural(declarations), bytes, plural(bytes), mended, plural(mended));
}

static void show(const struct call *call, const json_t *result)
{
	const json_t *changes = json_object_get(result, "changes"), *change;
	size_t i;

	(void)call;
	json_array_foreach(changes, i, change)
		say_counts(member_text(change, "path"), member_text(change, "reason"), change);
	if (json_array_size(changes))
		say_counts("In all", "", result);
	else
		say("The trace is sound: nothing was dropped.");
	say("%lld events are readable in %s", member_number(result, "events"),
	    member_text(result, "output"));
}

const struct command repair_command = {
	.name = "repair",
	.summary = "Make a torn trace readable, and say what was dropped",
	.example = "repair --output=mended ~/lttng-traces/app-20260101-120000",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
