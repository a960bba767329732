/* The layout is LTTng's, with counts added. */
#include <string.h>

#include "cli/call.h"
#include "cli/terminal.h"
#include "cli/triggers/event_type.h"
#include "rules/level.h"

static void say_line(const struct buffer *line)
{
	say("%s", line->failed ? "[out of memory]" : line->data);
}

static void append_type(struct buffer *line, const json_t *part)
{
	for (const char *c = member_text(part, "type"); *c; c++)
		buffer_append(line, *c == '-' ? " " : c, 1);
}

static void show_rule(const json_t *rule)
{
	const json_t *captures = json_object_get(rule, "captures"), *item;
	AUTO_BUFFER struct buffer line = { 0 };
	size_t i;

	buffer_printf(&line, "    rule: %s (type: ", member_text(rule, "pattern"));
	event_type_append(&line, rule);
	if (json_object_get(rule, "filter"))
		buffer_printf(&line, ", filter: %s", member_text(rule, "filter"));
	if (json_object_get(rule, "level"))
		buffer_printf(&line, ", log level %s %s",
			      member_flag(rule, "level_only") ? "is" : "at least",
			      level_name((int)member_number(rule, "level")));
	json_array_foreach(json_object_get(rule, "exclusions"), i, item)
		buffer_printf(&line, "%s%s", i ? "," : ", exclusions: ", json_string_value(item));
	buffer_printf(&line, ")");
	say_line(&line);
	if (json_array_size(captures))
		say("    captures:");
	json_array_foreach(captures, i, item)
		say("      - %s", json_string_value(item));
}

static void show_condition(const json_t *condition)
{
	const json_t *ratio = json_object_get(condition, "threshold_ratio");
	const bool on_events = !json_object_get(condition, "session");
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_printf(&line, "  condition: ");
	append_type(&line, condition);
	say_line(&line);
	if (on_events)
		show_rule(condition);
	else
		say("    session name: %s", member_text(condition, "session"));
	if (json_object_get(condition, "channel"))
		say("    channel name: %s", member_text(condition, "channel"));
	if (!on_events && control_is_kernel(condition))
		say("    domain: kernel");
	if (json_object_get(condition, "threshold_size"))
		say("    threshold (bytes): %lld", member_number(condition, "threshold_size"));
	if (ratio)
		say("    threshold (ratio): %g", json_number_value(ratio));
}

static void show_losses(const json_t *trigger)
{
	const json_int_t lost = member_number(trigger, "lost");
	json_t *causes = json_object_get(trigger, "lost_by_cause"), *count;
	const char *cause;

	if (!lost) {
		say("    errors: none");
		return;
	}
	say("    errors: %lld %s%s lost, which did not fire the trigger", lost,
	    causes ? "matching event" : "occurrence", plural(lost));
	json_object_foreach(causes, cause, count)
		if (json_integer_value(count))
			say("      %s: %lld%s", cause, json_integer_value(count),
			    strcmp(cause, "ring_full") ? ""
						       : "; a narrower --name or --filter helps");
}

static void show_action(const json_t *action)
{
	const json_int_t every = member_number(action, "every"),
			 once = member_number(action, "once_after"),
			 done = member_number(action, "done"),
			 merged = member_number(action, "merged"),
			 failed = member_number(action, "failed");
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_printf(&line, "    ");
	append_type(&line, action);
	if (json_object_get(action, "session"))
		buffer_printf(&line, " `%s`", member_text(action, "session"));
	if (json_object_get(action, "output"))
		buffer_printf(&line, ", path: %s", member_text(action, "output"));
	if (json_object_get(action, "data_url"))
		buffer_printf(&line, ", control url: %s, data url: %s", member_text(action, "url"),
			      member_text(action, "data_url"));
	else if (json_object_get(action, "url"))
		buffer_printf(&line, ", url: %s", member_text(action, "url"));
	if (json_object_get(action, "name"))
		buffer_printf(&line, ", name: %s", member_text(action, "name"));
	if (json_object_get(action, "max_size"))
		buffer_printf(&line, ", max size: %lld", member_number(action, "max_size"));
	if (every > 1)
		buffer_printf(&line, ", rate policy: every %lld occurrences", every);
	if (once)
		buffer_printf(&line, ", rate policy: once after %lld occurrence%s", once,
			      plural(once));
	say_line(&line);
	if (merged)
		say("      done: %lld time%s, which covered %lld more", done, plural(done), merged);
	else
		say("      done: %lld time%s", done, plural(done));
	if (failed)
		say("      errors: failed %lld time%s; the last: %s", failed, plural(failed),
		    member_text(action, "last_error"));
	else
		say("      errors: none");
}

static void show(const struct call *call, const json_t *result)
{
	const json_t *trigger, *action;
	size_t i, j;

	(void)call;
	json_array_foreach(json_object_get(result, "triggers"), i, trigger) {
		const json_int_t fired = member_number(trigger, "fired"),
				 pending = member_number(trigger, "pending");

		say("- name: %s", member_text(trigger, "name"));
		say("  owner uid: %lld", member_number(trigger, "owner_uid"));
		show_condition(json_object_get(trigger, "condition"));
		show_losses(trigger);
		say("  actions:");
		json_array_foreach(json_object_get(trigger, "actions"), j, action)
			show_action(action);
		if (pending)
			say("  fired: %lld time%s, %lld not yet acted on", fired, plural(fired),
			    pending);
		else
			say("  fired: %lld time%s", fired, plural(fired));
	}
}

static bool run(struct call *call, struct error *error)
{
	return call_present(call, call_ask(call, error, "list-triggers", "{}"));
}

const struct command list_triggers_command = {
	.name = "list-triggers",
	.summary = "Show the triggers, how often they fired, and what failed",
	.example = "list-triggers",
	.run = run,
	.show = show,
};
