/*
 * This command line has an order: an option belongs to the --condition or --action before it. So
 * the options are read one at a time, by the same rows that give the help.
 */
#include <math.h>
#include <string.h>

#include "base/nearest.h"
#include "base/units.h"
#include "cli/call.h"
#include "cli/destination.h"
#include "cli/document.h"
#include "cli/face.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "cli/triggers/event_type.h"
#include "cli/usage.h"
#include "rules/level.h"

enum row {
	NAME,
	OWNER_UID,
	CONDITION,
	TYPE,
	EXCLUDE_NAME,
	FILTER,
	LOG_LEVEL,
	CAPTURE,
	SESSION,
	CHANNEL,
	DOMAIN,
	THRESHOLD_SIZE,
	THRESHOLD_RATIO,
	ACTION,
	RATE_POLICY,
	MAX_SIZE,
	PATH,
	URL,
	OPERAND,
	LOCATION,
	EVENT_NAME,
	CTRL_URL, /* From here on, the rows are those of a destination. */
};

static const struct parameter parameters[] = {
	[NAME] = { "name", 'n', KIND_TEXT, "NAME",
		   .help = "Of the trigger; or, after their type, of the events or the snapshot" },
	[OWNER_UID] = { "owner-uid", 0, KIND_COUNT, "UID",
			.help = "For root: add it as this user" },
	[CONDITION] = { "condition", 0, KIND_TEXT, "TYPE",
			.help = "event-rule-matches, channel-buffer-usage-ge or -le, "
				"session-consumed-size-ge, session-rotation-ongoing or -finished" },
	[TYPE] = { "type", 't', KIND_TEXT, "TYPE",
		   .help = "Of the events: user (default), kernel, kernel:syscall[:entry|:exit], "
			   "kernel:kprobe or kernel:uprobe" },
	[EXCLUDE_NAME] = { "exclude-name", 'x', KIND_LIST, "PATTERN",
			   .help = "Leave out events with such a name" },
	[FILTER] = { "filter", 'f', KIND_TEXT, "EXPRESSION",
		     .help = "Only events for which this is true" },
	[LOG_LEVEL] = { "log-level", 'l', KIND_TEXT, "LEVEL[..]",
			.help = "Only events at this level; with .., also more severe ones" },
	[CAPTURE] = { "capture", 0, KIND_LIST, "FIELD",
		      .help = "Show watchers FIELD, FIELD[INDEX] or $ctx.CONTEXT" },
	[SESSION] = { "session", 's', KIND_TEXT, "SESSION",
		      .help = "The session that the condition is about" },
	[CHANNEL] = { "channel", 'c', KIND_TEXT, "CHANNEL",
		      .help = "The channel that the condition is about" },
	[DOMAIN] = { "domain", 'd', KIND_TEXT, "DOMAIN",
		     .help = "The channel's domain: user (default) or kernel" },
	[THRESHOLD_SIZE] = { "threshold-size", 0, KIND_SIZE, "SIZE",
			     .help = "Bytes in the fullest ring, or written by the session" },
	[THRESHOLD_RATIO] = { "threshold-ratio", 0, KIND_TEXT, "RATIO",
			      .help = "How full the fullest ring is: 0.75 or 75%" },
	[ACTION] = { "action", 0, KIND_TEXT, "TYPE",
		     .help = "notify, start-session, stop-session, rotate-session or "
			     "snapshot-session; several run in order" },
	[RATE_POLICY] = { "rate-policy", 0, KIND_TEXT, "POLICY",
			  .help = "At which firings to act: every:N or once-after:N" },
	[MAX_SIZE] = { "max-size", 'm', KIND_SIZE, "SIZE",
		       .help = "The most that a snapshot holds" },
	[PATH] = { "path", 0, KIND_PATH, "DIR",
		   .help = "Where snapshots go (default: the session's output)" },
	[URL] = { "url", 0, KIND_TEXT, "URL",
		  .help = "The same, as file://DIR, or a relay, as net://HOST" },
	[OPERAND] = { .kind = KIND_REST,
		      .placeholder = "SESSION",
		      .help = "After an action's type: the session to act on" },
	[LOCATION] = { "location", 'L', KIND_TEXT, "LOCATION",
		       .help = "Where a kprobe or a uprobe is, as for enable-event" },
	[EVENT_NAME] = { "event-name", 'E', KIND_TEXT, "NAME",
			 .help = "The name of the probe's event (default: from its location)" },
	[CTRL_URL] = DESTINATION_OPTIONS,
};

#define ROW(row) (1U << (row))
#define DESTINATION (ROW(PATH) | ROW(URL) | ~(ROW(CTRL_URL) - 1))
#define ABOUT_SESSION (ROW(SESSION) | ROW(OPERAND))
#define ON_SESSION (ABOUT_SESSION | ROW(RATE_POLICY))
#define USAGE \
	(ABOUT_SESSION | ROW(CHANNEL) | ROW(DOMAIN) | ROW(THRESHOLD_SIZE) | ROW(THRESHOLD_RATIO))

/* A type of condition or action, and the rows that may follow it. */
static const struct form {
	enum row opener;
	const char *type;
	const char *alias;
	unsigned rows;
} forms[] = {
	{ CONDITION, "event-rule-matches", NULL,
	  ROW(NAME) | ROW(TYPE) | ROW(EXCLUDE_NAME) | ROW(FILTER) | ROW(LOG_LEVEL) | ROW(CAPTURE) |
		  ROW(LOCATION) | ROW(EVENT_NAME) },
	{ CONDITION, "channel-buffer-usage-ge", "buffer-usage-high", USAGE },
	{ CONDITION, "channel-buffer-usage-le", "buffer-usage-low", USAGE },
	{ CONDITION, "session-consumed-size-ge", "session-consumed-size",
	  ABOUT_SESSION | ROW(THRESHOLD_SIZE) },
	{ CONDITION, "session-rotation-ongoing", "session-rotation-starts", ABOUT_SESSION },
	{ CONDITION, "session-rotation-finished", "session-rotation-completed", ABOUT_SESSION },
	{ ACTION, "notify", NULL, ROW(RATE_POLICY) },
	{ ACTION, "start-session", NULL, ON_SESSION },
	{ ACTION, "stop-session", NULL, ON_SESSION },
	{ ACTION, "rotate-session", NULL, ON_SESSION },
	{ ACTION, "snapshot-session", NULL, ON_SESSION | ROW(NAME) | ROW(MAX_SIZE) | DESTINATION },
};

struct draft {
	json_t *trigger;
	/* The latest condition or action. */
	const struct form *form;
	json_t *part;
	/* Holds the options of its destination, which are read together. */
	struct call destination;
};

/* Takes over `value`. A list grows; anything else is given once. */
static bool set(json_t *object, const char *key, json_t *value, const char *what,
		struct error *error)
{
	AUTO_JSON json_t *owned = value;
	json_t *earlier = json_object_get(object, key);

	if (earlier && !json_is_array(earlier))
		return fail(error, "usage", "%s is given twice", what);
	return !(earlier ? json_array_extend(earlier, owned)
			 : json_object_set(object, key, owned)) ||
	       fail_memory(error);
}

static bool take_level(json_t *part, const char *text, struct error *error)
{
	const char *range = strstr(text, "..");
	AUTO_FREE char *name = strndup(text, range ? (size_t)(range - text) : strlen(text));
	int level;

	if (!name)
		return fail_memory(error);
	if (range && range[2])
		return fail(error, "usage", "--log-level takes LEVEL, LEVEL.. or .., not '%.100s'",
			    text);
	if (!*name)
		return set(part, "level", json_null(), "--log-level", error);
	return level_parse(name, &level, error) &&
	       set(part, "level", json_integer(level), "--log-level", error) &&
	       set(part, "level_only", json_boolean(!range), "--log-level", error);
}

static bool take_ratio(json_t *part, const char *text, struct error *error)
{
	char *end;
	double ratio = strtod(text, &end);
	const bool number = end != text;

	end += strspn(end, " ");
	if (*end == '%') {
		ratio /= 100;
		end++;
	}
	if (!number || *end || isnan(ratio) || ratio < 0 || ratio > 1)
		return fail(error, "usage",
			    "--threshold-ratio is from 0 to 1, or from 0%% to 100%%, not '%.100s'",
			    text);
	return set(part, "threshold_ratio", json_real(ratio), "--threshold-ratio", error);
}

static bool take_rate_policy(json_t *part, const char *text, struct error *error)
{
	const bool every = !strncasecmp(text, "every:", strlen("every:"));
	uint64_t count;

	if ((!every && strncasecmp(text, "once-after:", strlen("once-after:")) != 0) ||
	    !parse_count(strchr(text, ':') + 1, &count, error) || !count)
		return fail(error, "usage",
			    "--rate-policy is every:N or once-after:N with N from 1, not '%.100s'",
			    text);
	if (json_object_get(part, every ? "once_after" : "every"))
		return fail(error, "usage", "--rate-policy is given twice");
	return set(part, every ? "every" : "once_after", json_integer((json_int_t)count),
		   "--rate-policy", error);
}

static bool take_in_destination(struct draft *draft, enum row row, json_t *value,
				struct error *error)
{
	json_t **slot = &draft->destination.values[row == PATH ? URL : row];

	if (*slot && row < CTRL_URL)
		return fail(error, "usage", "the snapshot's output is given twice");
	if (*slot)
		return fail(error, "usage", "--%s is given twice", parameters[row].name);
	*slot = json_incref(value);
	return true;
}

static bool close_destination(struct draft *draft, struct error *error)
{
	struct call *options = &draft->destination;
	AUTO_JSON json_t *members = destination_read(options, option_text(options, URL), error);

	for (size_t row = 0; row < COUNT_OF(parameters); row++)
		json_decref(TAKE(options->values[row], NULL));
	return members && (!json_object_update(draft->part, members) || fail_memory(error));
}

static void end_draft(struct draft *draft)
{
	call_end(&draft->destination);
}

static bool take_in_part(struct draft *draft, enum row row, json_t *value, struct error *error)
{
	static const struct {
		const char *key, *what;
	} members[] = {
		[NAME] = { "name", "--name" },
		[EXCLUDE_NAME] = { "exclusions", "--exclude-name" },
		[FILTER] = { "filter", "--filter" },
		[CAPTURE] = { "captures", "--capture" },
		[SESSION] = { "session", "the session" },
		[OPERAND] = { "session", "the session" },
		[CHANNEL] = { "channel", "--channel" },
		[THRESHOLD_SIZE] = { "threshold_size", "--threshold-size" },
		[MAX_SIZE] = { "max_size", "--max-size" },
		[LOCATION] = { "location", "--location" },
		[EVENT_NAME] = { "event_name", "--event-name" },
	};
	const char *text = json_string_value(value);

	if (ROW(row) & DESTINATION)
		return take_in_destination(draft, row, value, error);
	if (row == TYPE || row == DOMAIN)
		return event_type_take(draft->part, text, row == DOMAIN, error);
	if (row == LOG_LEVEL)
		return take_level(draft->part, text, error);
	if (row == THRESHOLD_RATIO)
		return take_ratio(draft->part, text, error);
	if (row == RATE_POLICY)
		return take_rate_policy(draft->part, text, error);
	return set(draft->part,
		   row == NAME && draft->form->opener == CONDITION ? "pattern" : members[row].key,
		   json_incref(value), members[row].what, error);
}

static bool close_part(struct draft *draft, struct error *error)
{
	const struct form *form = draft->form;
	json_t *part = draft->part;

	if (!form)
		return true;
	if (form->rows & ROW(SESSION) && !json_object_get(part, "session"))
		return fail(error, "usage", "%s needs %s", form->type,
			    form->opener == ACTION ? "the name of a session" : "--session");
	if (form->rows & ROW(CHANNEL) && !json_object_get(part, "channel"))
		return fail(error, "usage", "%s needs --channel", form->type);
	if (form->rows & ROW(THRESHOLD_SIZE) &&
	    !json_object_get(part, "threshold_size") == !json_object_get(part, "threshold_ratio"))
		return fail(error, "usage", "%s needs %s", form->type,
			    form->rows & ROW(THRESHOLD_RATIO)
				    ? "either --threshold-size or --threshold-ratio"
				    : "--threshold-size");
	if (form->rows & ROW(TYPE))
		return event_type_complete(part, error);
	return close_destination(draft, error);
}

static bool open_part(struct draft *draft, enum row opener, const char *type, struct error *error)
{
	struct nearest nearest = { .word = type };

	for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++) {
		if (form->opener != opener)
			continue;
		nearest_consider(&nearest, form->type);
		if (strcasecmp(form->type, type) != 0 &&
		    (!form->alias || strcasecmp(form->alias, type) != 0))
			continue;
		draft->form = form;
		draft->part = json_pack("{ss}", "type", form->type);
		if (opener == CONDITION)
			return set(draft->trigger, "condition", draft->part, "--condition", error);
		return set(draft->trigger, "actions", json_pack("[o]", draft->part), "--action",
			   error);
	}
	if (nearest.name)
		return fail(error, "usage", "unknown %s '%.100s'; did you mean %s?",
			    parameters[opener].name, type, nearest.name);
	return fail(error, "usage", "unknown %s '%.100s'; furrow has %s", parameters[opener].name,
		    type, parameters[opener].help);
}

static bool take(struct draft *draft, enum row row, json_t *value, struct error *error)
{
	if (row == CONDITION || row == ACTION)
		return close_part(draft, error) &&
		       open_part(draft, row, json_string_value(value), error);
	if (draft->form && draft->form->rows & ROW(row))
		return take_in_part(draft, row, value, error);
	if (row == NAME)
		return set(draft->trigger, "name", json_incref(value), "the trigger's --name",
			   error);
	if (row == OWNER_UID)
		return set(draft->trigger, "owner_uid", json_incref(value), "--owner-uid", error);
	if (row == OPERAND)
		return fail(error, ERROR_SYNTAX, "unexpected argument '%.200s'",
			    json_string_value(value));
	if (draft->form)
		return fail(error, ERROR_SYNTAX, "%s has no option --%s", draft->form->type,
			    parameters[row].name);
	return fail(error, ERROR_SYNTAX,
		    "--%s goes after the --condition or --action that it is for",
		    parameters[row].name);
}

/* Reads the option or operand at `*words` into `item`, and moves on. */
static bool read_item(struct call *item, char ***words, struct error *error)
{
	char *word = *(*words)++;
	char *alone[] = { word, word, NULL }, *with_value[] = { word, word, **words, NULL };

	if (*word != '-' || !word[1])
		return (item->values[OPERAND] = json_string_nocheck(word)) || fail_memory(error);
	if (options_parse(item, alone, error))
		return true;
	if (!**words || strcmp(error->code, ERROR_SYNTAX) != 0)
		return false;
	++*words;
	return options_parse(item, with_value, error);
}

static bool take_item(struct call *call, struct draft *draft, char ***words, struct error *error)
{
	__attribute__((cleanup(call_end))) struct call item = { .command = call->command,
								.control = CONTROL_INIT };

	if (!read_item(&item, words, error))
		return false;
	call->wants_help |= item.wants_help || item.wants_options;
	for (size_t row = 0; row < COUNT_OF(parameters); row++)
		if (item.values[row])
			return take(draft, (enum row)row, item.values[row], error);
	return true;
}

static bool run(struct call *call, struct error *error)
{
	AUTO_JSON json_t *trigger = json_object();
	__attribute__((cleanup(end_draft))) struct draft draft = {
		.trigger = trigger,
		.destination = { .command = call->command, .control = CONTROL_INIT }
	};
	char **words = call->words + 1;

	for (char **word = call->rest; word && *word; word++)
		if (!strcmp(*word, "--json") && !face.lacks_json && !document_is_open() &&
		    !document_open(call->command, error))
			return false;
	while (*words && !call->wants_help)
		if (!take_item(call, &draft, &words, error))
			return false;
	if (call->wants_help)
		return usage_show(call->command, error);
	if (!close_part(&draft, error))
		return false;
	if (!json_object_get(trigger, "condition") || !json_object_get(trigger, "actions"))
		return fail(error, "usage", "--%s is missing; see '%s add-trigger --help'",
			    json_object_get(trigger, "condition") ? "action" : "condition",
			    program_name());
	return call_present(call, call_ask(call, error, "add-trigger", "O", trigger));
}

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	say("Added trigger `%s`.", member_text(result, "name"));
}

const struct command add_trigger_command = {
	.name = "add-trigger",
	.summary = "Have the daemon act when something happens",
	.example = "add-trigger --condition=event-rule-matches --name=server:timeout "
		   "--action=snapshot-session flight --action=notify",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
	.starts_daemon = true,
	.reads_in_order = true,
};
