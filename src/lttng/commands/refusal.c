#include "lttng/commands/refusal.h"

#include <string.h>

#include "cli/domain.h"
#include "cli/kernel_rule.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "control/trackers.h"
#include "lttng/commands/outcome.h"

/* LTTng's number and words for an error code; without words, furrow's own say more. */
static const struct cause {
	const char *code;
	const struct command *command; /* Null for any. */
	int number;
	const char *words;
} causes[] = {
	{ CONTROL_NO_DAEMON, NULL, 19, "No session daemon is available" },
	{ "no-session", &load_command, 1, "Session file not found" },
	{ "no-session", NULL, 23, "Session name not found" },
	{ "no-memory", NULL, 26, NULL },
	{ "session-exists", NULL, 28, "Session name already exists" },
	{ "permission", NULL, 32, NULL },
	{ "never-started", NULL, 50, "Session needs to be started once" },
	{ "rule-exists", NULL, 55, "UST event already enabled" },
	{ "no-channel", NULL, 59, "UST channel not found" },
	{ "need-channel", &start_command, 72, "No channel found in the session" },
	{ "need-channel", NULL, 83,
	  "Non-default channel exists within session: channel name needs to be specified with '-c "
	  "name'" },
	{ "no-rule", NULL, 76, "UST event not found" },
	{ "filter", NULL, 106, "Invalid filter bytecode" },
	{ "not-active", NULL, 118, "Session not started" },
	{ "channel-exists", NULL, 1, "UST channel already exist" },
	{ "context-exists", NULL, 1, "UST context already exist" },
	{ "not-snapshot", NULL, 1, "Snapshot command can't be applied to a non-snapshot session" },
	{ "output-exists", NULL, 1, "Snapshot output already exists" },
	{ "trigger-exists", NULL, 1, "Failed to register trigger: Trigger already registered." },
};

/* These come first for the kernel domain. */
static const struct cause kernel_causes[] = {
	{ "no-rule", NULL, 29, "Event not found" },
	{ "unsupported", NULL, 33, NULL },
	{ "rule-exists", NULL, 35, "Kernel event already exists" },
	{ "channel-exists", NULL, 37, "Kernel channel already exists" },
	{ "no-channel", NULL, 39, "Kernel channel not found" },
	{ "context-exists", NULL, 42, NULL },
	{ "no-event", NULL, 43, NULL },
	{ "permission", NULL, 79, NULL },
};

/* Failures that share a code, told apart by a part of furrow's message, which is shown too. */
static const struct mistake {
	const char *part;
	int status;
	const char *words; /* After a final blank comes what the message quotes. */
} mistakes[] = {
	{ "--userspace is missing", 1,
	  "Please specify a domain (--kernel/--userspace/--jul/--log4j/--python)." },
	{ "PATTERN or --all", 1, "Missing event name(s)." },
	{ "CHANNEL is missing", 1, "Missing channel name." },
	{ "--loglevel: ", 97, "Unknown loglevel " },
	{ "--loglevel-only: ", 97, "Unknown loglevel " },
	{ "unexpected argument", 1, "Unknown argument: " },
	{ "name cannot hold '/'", 1, "Invalid character found in session name" },
	{ "already exists; --force", 85, "Session file already exists" },
	{ "has been rotated since", 1,
	  "Session was already rotated once since it became inactive" },
	{ "no trace that could be rotated", 1,
	  "Rotation feature not available for this session's creation mode" },
	{ "nowhere to put snapshots", 1, "Snapshot record failed" },
	{ "--ctrl-url and --data-url go together", 1,
	  "Both control and data URLs must be specified." },
	{ "give --snapshot or --live", 1, "Snapshot and live modes are mutually exclusive." },
	{ "a live session needs a relay", 1,
	  "Unsupported output type specified for live session." },
	{ "--live: the time must be more", 1, "Live timer interval must be greater than zero" },
	{ "the URL '", 1, "Unrecognized URL format." },
	{ "nor a net:// or tcp:// URL", 1, "Unrecognized URL format." },
	{ "no such snapshot output", 1, "Invalid parameter" },
};

static bool quiet;
/* Whether the command's refusals are said as they come. */
static bool said;

void refusal_be_quiet(void)
{
	quiet = true;
}

static bool is(const struct error *error, const char *code)
{
	return !strcmp(error->code, code);
}

static bool is_about_kernel(const struct call *call)
{
	return call->command && domain_chosen(call) == DOMAIN_KERNEL;
}

static const struct cause *cause_of(const struct call *call, const struct error *error)
{
	const struct command *command = call->command;

	for (size_t i = 0; i < COUNT_OF(kernel_causes); i++)
		if (is_about_kernel(call) && is(error, kernel_causes[i].code))
			return &kernel_causes[i];
	for (const struct cause *cause = causes; cause < causes + COUNT_OF(causes); cause++)
		if (is(error, cause->code) && (!cause->command || cause->command == command))
			return cause;
	return NULL;
}

static const struct mistake *mistake_of(const struct error *error)
{
	for (size_t i = 0; i < COUNT_OF(mistakes); i++)
		if (strstr(error->message, mistakes[i].part))
			return &mistakes[i];
	return NULL;
}

/* Some commands exit with the number of the error, and the others with one status for all. */
static int status_of(const struct call *call, const struct error *error)
{
	const struct command *command = call->command;
	const struct cause *cause = cause_of(call, error);

	if (is(error, ERROR_SYNTAX))
		return STATUS_UNDEFINED;
	if (is(error, "no-context"))
		return STATUS_FATAL;
	if (!cause || (command == &destroy_command && is(error, CONTROL_NO_DAEMON)))
		return STATUS_ERROR;
	if (command == &disable_channel_command || command == &add_context_command ||
	    is(error, "channel-exists") || (is(error, "rule-exists") && is_about_kernel(call)))
		return STATUS_WARNING;
	if (command == &enable_event_command)
		return option_named(call, "all") ? STATUS_ERROR : cause->number;
	if (command == &start_command || command == &stop_command || command == &destroy_command ||
	    command == &clear_command || command == &save_command ||
	    command == &disable_event_command || command == &regenerate_command ||
	    command == &metadata_command)
		return cause->number;
	return STATUS_ERROR;
}

static void word_event(const struct call *call, const json_t *request, const char *words,
		       struct error *line)
{
	const bool all = option_named(call, "all"), filtered = *member_text(request, "filter");

	fail(line, line->code, "Event%s%s: %s (channel %s, session %s%s%s%s)", all ? "s" : " ",
	     all ? "" : member_text(request, "pattern"), words,
	     is(line, "need-channel") ? "<default>" : outcome_channel(request),
	     outcome_session(request), filtered ? ", filter '" : "", member_text(request, "filter"),
	     filtered ? "'" : "");
}

/* For the commands that take a list, and have a line for each item that fails. */
static bool word_item(const struct call *call, const json_t *request, const char *words,
		      struct error *line)
{
	const struct command *command = call->command;
	const char *context =
		json_string_value(json_array_get(json_object_get(request, "contexts"), 0));

	if (command == &enable_event_command)
		word_event(call, request, words, line);
	else if (command == &disable_event_command && json_object_get(request, "pattern"))
		fail(line, line->code, "%s of type %s : %s (channel %s, session %s)",
		     member_text(request, "pattern"),
		     rule_type_chosen(call) ? rule_type_chosen(call)->name : "any", words,
		     outcome_channel(request), outcome_session(request));
	else if (command == &enable_channel_command || command == &disable_channel_command)
		fail(line, line->code, "Channel %s: %s (session %s)",
		     member_text(request, "channel"), words, outcome_session(request));
	else if (context && is(line, "no-context"))
		fail(line, line->code, "Unknown context type %s", context);
	else if (context)
		fail(line, line->code, "%s: %s", context, words);
	else
		return false;
	return true;
}

static void word_missing_session(const struct command *command, const char *name,
				 struct error *line)
{
	if (command == &destroy_command || command == &clear_command || command == &view_command)
		fail(line, line->code, "Session name %s not found", name);
	else if (command == &list_command || command == &set_session_command)
		fail(line, line->code, "Session '%s' not found", name);
	else if (command == &track_command || command == &untrack_command)
		fail(line, line->code, "Recording session does not exist");
}

static void word_command(const struct call *call, const json_t *request, struct error *line)
{
	if (call->command == &list_command && !call->values[0] &&
	    (is_about_kernel(call) || option_named(call, "syscall"))) {
		/* By these words Trace Compass knows to go on without the kernel. */
		const struct error cause = *line;

		fail(line, cause.code, "Unable to list %s: %s",
		     option_named(call, "syscall") ? "system calls" : "kernel events",
		     cause.message);
	} else if (is(line, "no-session") && request) {
		word_missing_session(call->command, outcome_session(request), line);
	} else if (is(line, "no-trigger")) {
		fail(line, line->code, "Couldn't find trigger with name `%s`.",
		     member_text(request, "name"));
	} else if (is(line, "no-channel") && call->command == &list_command) {
		fail(line, line->code, "Channel %s not found",
		     json_string_value(option_named(call, "channel")));
	} else if (is(line, "schedule-exists") || is(line, "no-schedule")) {
		const char *type = strstr(line->message, "by size") ? "size-based" : "periodic";

		if (is(line, "no-schedule"))
			fail(line, line->code, "No %s rotation schedule active on session %s", type,
			     outcome_session(request));
		else
			fail(line, line->code,
			     "A %s rotation schedule is already set on session %s", type,
			     outcome_session(request));
	}
}

static void word_mistake(const struct mistake *mistake, const char *message, struct error *line)
{
	const char *quote = strchr(message, '\'');
	const char *word =
		quote && mistake->words[strlen(mistake->words) - 1] == ' ' ? quote + 1 : "";

	fail(line, line->code, "%s%.*s", mistake->words, (int)strcspn(word, "'"), word);
}

static void tell(const struct error *error)
{
	if (!quiet)
		say_error(error);
}

static void conclude(struct call *call, int status)
{
	if (!call->status)
		call->status = status;
}

/* LTTng keeps the current session in a file, and so misses that before it misses a daemon. */
static bool lacks_current_session(const struct call *call, const struct error *error)
{
	const struct command *command = call->command;

	if (!is(error, CONTROL_NO_DAEMON) || command == &status_command)
		return is(error, "no-current-session") || is(error, CONTROL_NO_DAEMON);
	if (command == &list_command || option_named(call, "glob") ||
	    (option_named(call, "all") && !domain_chosen(call)))
		return false;
	for (size_t i = 0; i < command->parameter_count; i++)
		if (command->parameters[i].key && !strcmp(command->parameters[i].key, "session"))
			return !call->values[i];
	return false;
}

static bool note_tracking(const json_t *request, struct error *error)
{
	const char *noun = tracker_attribute_of(request)->words;
	const json_int_t id =
		json_integer_value(json_array_get(json_object_get(request, "values"), 0));

	if (is(error, "already-tracked"))
		fail(error, error->code, "%lld is already in the %s inclusion set", id, noun);
	else if (!is(error, "not-tracked"))
		return false;
	else if (!strstr(error->message, "tracks every"))
		fail(error, error->code, "%lld is not in the %s the inclusion set", id, noun);
	return true;
}

/* LTTng only warns of it. For --all it is no news unless neither of the two rules is new. */
static void note_kernel_rule(struct call *call, const json_t *request)
{
	const bool all = option_named(call, "all");

	if (all && !rule_type_chosen(call))
		return;
	outcome_add(request, true);
	say_warning("Kernel event%s%s already enabled (channel %s, session %s)", all ? "s" : " ",
		    all ? "" : member_text(request, "pattern"), outcome_channel(request),
		    outcome_session(request));
	said = true;
	conclude(call, STATUS_WARNING);
}

void refusal_note(struct call *call, const json_t *request, struct error *error)
{
	/* Loading sends many kinds of request, and expects some to fail. */
	if (call != outcome.call || call->command == &load_command)
		return;
	if (is(error, "rule-exists") && control_is_kernel(request)) {
		note_kernel_rule(call, request);
		return;
	}
	outcome_add(request, !note_tracking(request, error));

	const struct cause *cause = cause_of(call, error);
	struct error line = *error;
	if (lacks_current_session(call, error) ||
	    !word_item(call, request, cause && cause->words ? cause->words : error->message, &line))
		return;
	if (is(error, "channel-exists"))
		say_warning("%s", line.message);
	else
		tell(&line);
	if (is(error, "filter") || is(error, "no-context"))
		tell(error);
	said = true;
	conclude(call, status_of(call, error));
}

void refusal_report(struct call *call, const struct error *error)
{
	if (said)
		return;
	if (call->command && lacks_current_session(call, error)) {
		struct error line;

		fail(&line, error->code,
		     "Can't find valid lttng config: there is no current session");
		tell(&line);
		say("Did you create a session? (lttng create <my_session>)");
		conclude(call, STATUS_ERROR);
		return;
	}

	const struct cause *cause = cause_of(call, error);
	const struct mistake *mistake = cause ? NULL : mistake_of(error);
	struct error line = *error;
	if (mistake)
		word_mistake(mistake, error->message, &line);
	else if (is(error, ERROR_SYNTAX) && call->command)
		fail(&line, error->code, "Unrecognized argument used with '%s' command",
		     call->command->name);
	else if (cause && cause->words)
		fail(&line, error->code, "%s", cause->words);
	word_command(call, json_array_get(outcome.steps, json_array_size(outcome.steps) - 1),
		     &line);
	tell(&line);
	if (mistake || is(error, "filter") ||
	    (call->command == &load_command && is(error, "no-session")) ||
	    (is(error, ERROR_SYNTAX) && call->command))
		tell(error);
	conclude(call, mistake ? mistake->status : status_of(call, error));
}
