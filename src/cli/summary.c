#include "cli/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "cli/domain.h"
#include "cli/terminal.h"
#include "control/location.h"
#include "control/network.h"
#include "control/rule_types.h"
#include "control/trackers.h"

static const struct cause {
	const char *key;
	const char *words;
} causes[] = {
	{ "ring_full", "the ring was full" },
	{ "too_large", "too large for a sub-buffer" },
	{ "no_memory", "no memory for a ring" },
	{ "damaged", "the ring was damaged" },
	{ "output", "the trace could not be written" },
};

static const char *cause_words(const char *key)
{
	for (size_t i = 0; i < COUNT_OF(causes); i++)
		if (!strcmp(causes[i].key, key))
			return causes[i].words;
	return key;
}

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

static void show_relay(const json_t *network)
{
	const json_t *tls = json_object_get(network, "tls");
	const char *cause = member_text(network, "error");

	if (member_number(network, "live"))
		say("    Live timer interval: %lld us", member_number(network, "live"));
	if (!json_object_get(network, "connected"))
		return;
	say("    Relay: %s%s%s, %lld bytes unsent%s%s%s",
	    member_flag(network, "connected") ? "connected" : "not connected",
	    json_is_object(tls) ? ", TLS" : "", member_flag(network, "compress") ? ", zstd" : "",
	    member_number(network, "unsent"), *cause ? " (" : "", cause, *cause ? ")" : "");
}

void summary_show_output(const json_t *summary)
{
	const json_t *network =
		network_of(summary) ?: network_of(json_object_get(summary, "snapshot_output"));
	const char *kind = member_flag(summary, "snapshot") ? "Snapshot" : "Trace";

	if (network) {
		say("    %s output: %s", kind, network_output(network).text);
		show_relay(network);
	} else if (*member_text(summary, "output")) {
		say("    %s output: %s", kind, member_text(summary, "output"));
	}
}

void summary_show_snapshot_output(const char *prefix, const json_t *output)
{
	const struct network_text relay = network_control_url(network_of(output));
	char limit[48] = "";

	if (member_number(output, "max_size"))
		snprintf(limit, sizeof(limit), " (max size: %lld bytes)",
			 member_number(output, "max_size"));
	if (json_is_object(output))
		say("%s[%lld] %s: %s%s", prefix, member_number(output, "id"),
		    member_text(output, "name"),
		    *relay.text ? relay.text : member_text(output, "path"), limit);
	else
		say("%sNone", prefix);
}

void summary_show_chunk(const json_t *reply)
{
	const char *session = member_text(reply, "session"), *path = member_text(reply, "path");
	struct error ignored;
	struct url url;

	if (*path && network_address(reply, &url, &ignored))
		say("Trace chunk archive for session %s %s on relay tcp://%s/%s "
		    "[control port %u, data port %u]",
		    session,
		    member_number(reply, "unsent") ? "is not yet whole" : "is now readable",
		    network_host(&url).text, path, url.port, url.data_port);
	else if (*path)
		say("Trace chunk archive for session %s is now readable at %s", session, path);
}

void summary_show_losses(const json_t *summary)
{
	const json_t *channel;
	const char *cause;
	json_t *count;
	size_t i;

	json_array_foreach(json_object_get(summary, "channels"), i, channel)
		json_object_foreach(json_object_get(channel, "lost_by_cause"), cause, count)
			if (json_integer_value(count))
				say("  %s %s lost %lld: %s",
				    control_is_kernel(channel) ? "Kernel channel" : "Channel",
				    member_text(channel, "name"), json_integer_value(count),
				    cause_words(cause));
}

static void show_schedules(const json_t *summary)
{
	const json_t *rotation = json_object_get(summary, "rotation");
	const json_int_t timer = member_number(rotation, "timer"),
			 size = member_number(rotation, "size");

	if (!timer && !size)
		return;
	say_blank_line();
	say("Automatic rotation schedules:");
	if (timer)
		say("    timer period: %lld us", timer);
	if (size)
		say("    size threshold: %lld bytes", size);
}

void summary_show_heading(const json_t *summary)
{
	const json_t *snapshot_output = json_object_get(summary, "snapshot_output");

	say("Recording session %s: [%s]", member_text(summary, "name"),
	    summary_state(summary).text);
	if (json_is_object(snapshot_output))
		summary_show_snapshot_output("    Snapshot output: ", snapshot_output);
	else
		summary_show_output(summary);
	say("    %s", summary_counts(summary).text);
	show_schedules(summary);
}

static const char *enabled_text(const json_t *object)
{
	return member_flag(object, "enabled") ? "enabled" : "disabled";
}

/* Appends `prefix`, and the strings or numbers of a list with `separator` between them. */
static void join(struct buffer *line, const char *prefix, const json_t *list, const char *separator)
{
	const json_t *item;
	size_t i;

	json_array_foreach(list, i, item) {
		buffer_printf(line, "%s", i ? separator : prefix);
		if (json_is_string(item))
			buffer_printf(line, "%s", json_string_value(item));
		else
			buffer_printf(line, "%lld", json_integer_value(item));
	}
}

static void say_buffer(const struct buffer *line)
{
	say("%s%s", line->data ? line->data : "", line->failed ? "[out of memory]" : "");
}

static void show_period(const char *label, json_int_t microseconds, const char *zero)
{
	if (microseconds > 0)
		say("      %-17s %lld us", label, microseconds);
	else
		say("      %-17s %s", label, microseconds ? "infinite" : zero);
}

static bool is_per_process(const json_t *channel)
{
	return !strcmp(member_text(channel, "buffers"), "pid");
}

static void show_attributes(const json_t *channel)
{
	const json_int_t file_size = member_number(channel, "tracefile_size");
	const json_int_t file_count = member_number(channel, "tracefile_count");
	const json_t *context;
	size_t i;

	say("    Attributes:");
	say("      Event-loss mode:  %s",
	    member_flag(channel, "overwrite") ? "overwrite" : "discard");
	say("      Sub-buffer size:  %lld bytes", member_number(channel, "subbuf_size"));
	say("      Sub-buffer count: %lld", member_number(channel, "num_subbuf"));
	show_period("Switch timer:", member_number(channel, "switch_timer"), "default");
	show_period("Read timer:", member_number(channel, "read_timer"), "inactive");
	show_period("Monitor timer:", member_number(channel, "monitor_timer"), "inactive");
	show_period("Blocking timeout:", member_number(channel, "blocking_timeout"), "0 us");
	if (file_size && !file_count)
		say("      Trace file count: unlimited");
	else
		say("      Trace file count: %lld per stream", LARGER(file_count, 1));
	if (file_size)
		say("      Trace file size:  %lld bytes", file_size);
	else
		say("      Trace file size:  unlimited");
	say("      Output mode:      mmap");
	if (!control_is_kernel(channel))
		say("      Buffers:          %s",
		    is_per_process(channel) ? "per-process" : "per-user");
	if (member_number(channel, "syscall_buffers"))
		say("      Syscall buffers:  %lld bytes",
		    member_number(channel, "syscall_buffers"));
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
			say("        %s: %lld", cause_words(cause), json_integer_value(count));
	if (member_flag(channel, "overwrite"))
		say("      Lost packets:     %lld", member_number(channel, "overwritten_blocks"));
}

static void show_kernel_location(const char *text)
{
	struct kernel_location location;
	struct error ignored;

	if (!location_parse_kernel(text, &location, &ignored))
		return;
	say("        %s: 0x%" PRIx64, *location.symbol ? "offset" : "addr", location.offset);
	if (*location.symbol)
		say("        symbol: %s", location.symbol);
}

static void show_user_location(const char *text)
{
	struct user_location location;
	struct error ignored;

	if (!location_parse_user(text, &location, &ignored))
		return;
	say("        Type: %s", *location.provider ? "Tracepoint" : "Function");
	say("        Binary path:   %s", location.path);
	if (*location.provider)
		say("        Tracepoint:    %s:%s", location.provider, location.name);
	else
		say("        Function:      %s()", location.name);
	say("        Lookup method: %s", *location.provider ? "SDT" : "ELF");
}

static void show_rule(const struct domain *domain, const json_t *rule)
{
	const bool agent = domain_is_agent(domain);
	const int type = rule_type_of(rule);
	const json_t *level = json_object_get(rule, "level"),
		     *exclusions = json_object_get(rule, "exclusions");
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_printf(&line, "%s%s", agent ? "    - " : "      ", member_text(rule, "pattern"));
	if (agent)
		buffer_printf(&line, " [%s]", enabled_text(rule));
	if (json_is_integer(level))
		buffer_printf(&line, " (loglevel %s %s%s",
			      member_flag(rule, "level_only") ? "==" : "<=", domain->level_prefix,
			      domain_level_name(domain, json_integer_value(level)));
	if (json_is_integer(level) && !agent)
		buffer_printf(&line, " (%lld)", json_integer_value(level));
	if (json_is_integer(level))
		buffer_printf(&line, ")");
	/* Scripts that read LTTng's listing expect no blank before "syscall". */
	if (!agent)
		buffer_printf(&line, " (type:%s%s) [%s]", type == RULE_SYSCALL ? "" : " ",
			      rule_types[type].name, enabled_text(rule));
	join(&line, " [exclusions: ", exclusions, ",");
	if (json_array_size(exclusions))
		buffer_printf(&line, "]");
	if (*member_text(rule, "filter"))
		buffer_printf(&line, " [filter: '%s']", member_text(rule, "filter"));
	say_buffer(&line);
	if (type >= RULE_PROBE)
		(type == RULE_USERSPACE_PROBE ? show_user_location : show_kernel_location)(
			member_text(rule, "location"));
}

static void show_tracked(const struct tracker_attribute *attribute, const json_t *values)
{
	AUTO_BUFFER struct buffer line = { 0 };
	char label[32];

	snprintf(label, sizeof(label), "%ss:", attribute->title);
	buffer_printf(&line, "  %-22s", label);
	join(&line, "", values, ", ");
	if (!json_array_size(values))
		buffer_printf(&line, "%s", json_is_array(values) ? "none" : "all");
	say_buffer(&line);
}

static const char *buffering_scheme(const json_t *channels)
{
	size_t i, count = 0, per_process = 0;
	const json_t *channel;

	json_array_foreach(channels, i, channel) {
		count += !control_is_kernel(channel);
		per_process += is_per_process(channel);
	}
	if (!per_process)
		return "per-user";
	return per_process == count ? "per-process" : "by channel";
}

static void show_channel(const json_t *channel)
{
	const struct domain *domain = domain_of(channel);
	const json_t *rules = json_object_get(channel, "rules"), *rule;
	size_t i;

	say("- %s: [%s]", member_text(channel, "name"), enabled_text(channel));
	say_blank_line();
	show_attributes(channel);
	say_blank_line();
	show_statistics(channel);
	say_blank_line();
	say("    Recording event rules:");
	if (domain_is_agent(domain))
		say("      Those of the domain %s", domain->title);
	else
		json_array_foreach(rules, i, rule)
			show_rule(domain, rule);
	if (!json_array_size(rules) && !domain_is_agent(domain))
		say("      None");
	say_blank_line();
}

static void show_agent(const struct domain *domain, const json_t *channels)
{
	const json_t *channel, *rule;
	size_t i, j;

	say("=== Domain: %s ===", domain->title);
	say_blank_line();
	say("Events (Logger name):");
	say("---------------------");
	json_array_foreach(channels, i, channel)
		if (domain_of(channel) == domain)
			json_array_foreach(json_object_get(channel, "rules"), j, rule)
				show_rule(domain, rule);
	say_blank_line();
}

static bool is_wanted(const struct domain *domain, const json_t *channel, const char *only_channel)
{
	return domain_holds(domain, channel) &&
	       (!only_channel || !strcmp(only_channel, member_text(channel, "name")));
}

static void show_tracer(const struct domain *domain, const json_t *summary,
			const char *only_channel)
{
	const json_t *channels = json_object_get(summary, "channels"), *channel;
	const bool kernel = domain == DOMAIN_KERNEL;
	size_t i, wanted = 0;

	json_array_foreach(channels, i, channel)
		wanted += is_wanted(domain, channel, only_channel);
	if (!wanted)
		return;
	say("=== Domain: %s ===", domain->title);
	say_blank_line();
	if (!kernel) {
		say("Buffering scheme: %s", buffering_scheme(channels));
		say_blank_line();
	}
	say("Tracked process attributes");
	for (i = 0; i < TRACKER_ATTRIBUTES; i++)
		if (kernel || tracker_attributes[i].in_user_space)
			show_tracked(&tracker_attributes[i],
				     tracker_values(summary, kernel, &tracker_attributes[i]));
	if (kernel && member_flag(summary, "kernel_children"))
		say("  The descendants of tracked processes are tracked too");
	say_blank_line();
	say("Channels:");
	say("-------------");
	json_array_foreach(channels, i, channel)
		if (is_wanted(domain, channel, only_channel))
			show_channel(channel);
}

void summary_show(const json_t *summary, const char *only_channel)
{
	const json_t *channels = json_object_get(summary, "channels");

	summary_show_heading(summary);
	if (!json_array_size(channels))
		return;
	say_blank_line();
	for (const struct domain *domain = domains; domain->name; domain++) {
		if (!domain_is_agent(domain))
			show_tracer(domain, summary, only_channel);
		else if (!only_channel && domain_is_used(domain, summary))
			show_agent(domain, channels);
	}
}
