#include "cli/summary.h"

#include <stdio.h>
#include <string.h>

#include "cli/terminal.h"

struct summary_text summary_counts(const json_t *summary)
{
	const json_int_t recorded = member_number(summary, "recorded");
	struct summary_text counts;

	snprintf(counts.text, sizeof(counts.text), "%lld event%s recorded, %lld lost", recorded,
		 recorded == 1 ? "" : "s", member_number(summary, "lost"));
	return counts;
}

struct summary_text summary_state(const json_t *summary)
{
	struct summary_text state;

	snprintf(state.text, sizeof(state.text), "%s%s",
		 member_flag(summary, "active") ? "active" : "inactive",
		 member_flag(summary, "snapshot") ? " snapshot" : "");
	return state;
}

void summary_show_output(const json_t *summary)
{
	if (*member_text(summary, "output"))
		say("    %s output: %s", member_flag(summary, "snapshot") ? "Snapshot" : "Trace",
		    member_text(summary, "output"));
}

void summary_show_heading(const json_t *summary)
{
	say("Recording session %s: [%s]", member_text(summary, "name"),
	    summary_state(summary).text);
	summary_show_output(summary);
}

static const char *enabled_text(const json_t *object)
{
	return member_flag(object, "enabled") ? "enabled" : "disabled";
}

static void show_attributes(const json_t *channel)
{
	const json_int_t timer = member_number(channel, "switch_timer");
	const json_t *context;
	size_t i;

	say("    Attributes:");
	say("      Event-loss mode:  %s",
	    member_flag(channel, "overwrite") ? "overwrite" : "discard");
	say("      Sub-buffer size:  %lld bytes", member_number(channel, "subbuf_size"));
	say("      Sub-buffer count: %lld", member_number(channel, "num_subbuf"));
	if (timer)
		say("      Switch timer:     %lld us", timer);
	else
		say("      Switch timer:     default");
	json_array_foreach(json_object_get(channel, "contexts"), i, context)
		if (json_is_string(context))
			say("      Context:          %s", json_string_value(context));
}

static void show_statistics(const json_t *channel)
{
	const char *cause;
	json_t *count;

	say("    Statistics:");
	say("      Recorded events:  %lld", member_number(channel, "recorded"));
	say("      Discarded events: %lld", member_number(channel, "lost"));
	json_object_foreach(json_object_get(channel, "lost_by_cause"), cause, count)
		if (json_integer_value(count))
			say("        %s: %lld", cause, json_integer_value(count));
	if (member_flag(channel, "overwrite"))
		say("      Lost packets:     %lld", member_number(channel, "overwritten_blocks"));
}

static void show_channel(const json_t *channel)
{
	const json_t *rules = json_object_get(channel, "rules"), *rule;
	size_t i;

	say("- %s: [%s]", member_text(channel, "name"), enabled_text(channel));
	say_blank_line();
	show_attributes(channel);
	say_blank_line();
	show_statistics(channel);
	say_blank_line();
	say("    Recording event rules:");
	json_array_foreach(rules, i, rule)
		say("      %s (type: tracepoint) [%s]", member_text(rule, "pattern"),
		    enabled_text(rule));
	if (!json_array_size(rules))
		say("      None");
	say_blank_line();
}

void summary_show(const json_t *summary, const char *only_channel)
{
	const json_t *channels = json_object_get(summary, "channels"), *channel;
	size_t i;

	summary_show_heading(summary);
	say("    %s", summary_counts(summary).text);
	if (!json_array_size(channels))
		return;
	say_blank_line();
	say("=== Domain: User space ===");
	say_blank_line();
	say("Buffering scheme: per-user");
	say_blank_line();
	say("Channels:");
	say("-------------");
	json_array_foreach(channels, i, channel)
		if (!only_channel || !strcmp(only_channel, member_text(channel, "name")))
			show_channel(channel);
}
