/* Sessions, channels, rules and programs. */
#include <string.h>

#include "cli/domain.h"
#include "cli/options.h"
#include "control/location.h"
#include "control/network.h"
#include "control/rule_types.h"
#include "control/trackers.h"
#include "lttng/commands/mi.h"
#include "lttng/commands/outcome.h"

xmlNode *mi_session(xmlNode *parent, const json_t *summary)
{
	xmlNode *session = xml_open(parent, "session");
	const bool snapshot = member_flag(summary, "snapshot");
	const json_t *network = network_of(summary);
	const struct network_text relay = network_output(network);

	xml_text(session, "name", member_text(summary, "name"));
	xml_text(session, "path",
		 snapshot  ? ""
		 : network ? relay.text
			   : member_text(summary, "output"));
	xml_flag(session, "enabled", member_flag(summary, "active"));
	xml_number(session, "snapshot_mode", snapshot);
	xml_number(session, "live_timer_interval", member_number(network, "live"));
	return session;
}

xmlNode *mi_channel(xmlNode *parent, const char *name, const json_t *channel)
{
	xmlNode *node = xml_open(parent, "channel");

	xml_text(node, "name", name);
	xml_flag(node, "enabled", member_flag(channel, "enabled"));

	xmlNode *attributes = xml_open(node, "attributes");
	xml_text(attributes, "overwrite_mode",
		 member_flag(channel, "overwrite") ? "OVERWRITE" : "DISCARD");
	xml_number(attributes, "subbuffer_size", member_number(channel, "subbuf_size"));
	xml_number(attributes, "subbuffer_count", member_number(channel, "num_subbuf"));
	xml_number(attributes, "switch_timer_interval", member_number(channel, "switch_timer"));
	xml_number(attributes, "read_timer_interval", member_number(channel, "read_timer"));
	xml_number(attributes, "monitor_timer_interval", member_number(channel, "monitor_timer"));
	xml_number(attributes, "blocking_timeout", member_number(channel, "blocking_timeout"));
	xml_text(attributes, "output_type", "MMAP");
	xml_number(attributes, "tracefile_size", member_number(channel, "tracefile_size"));
	xml_number(attributes, "tracefile_count", member_number(channel, "tracefile_count"));
	xml_number(attributes, "live_timer_interval", 0);
	xml_number(attributes, "discarded_events", member_number(channel, "lost"));
	xml_number(attributes, "lost_packets", member_number(channel, "overwritten_blocks"));
	return node;
}

static void add_level(xmlNode *event, const struct domain *domain, json_int_t level,
		      const char *type)
{
	const char *name = domain_level_name(domain, level);
	char text[32];

	snprintf(text, sizeof(text), "%s%s", strcmp(name, "UNKNOWN") ? domain->level_prefix : "",
		 name);
	xml_text(event, "loglevel", text);
	xml_text(event, "loglevel_type", type);
}

static xmlNode *open_event(xmlNode *parent, const char *name, const char *type, bool enabled)
{
	xmlNode *event = xml_open(parent, "event");

	xml_text(event, "name", name);
	xml_text(event, "type", type);
	xml_flag(event, "enabled", enabled);
	return event;
}

/* The schema has no place for the location of a user-space probe. */
static void add_probe(xmlNode *event, const char *text)
{
	struct kernel_location location;
	struct error ignored;

	if (!location_parse_kernel(text, &location, &ignored))
		return;

	xmlNode *node = xml_open(xml_open(event, "attributes"), "probe_attributes");
	xml_unsigned(node, *location.symbol ? "offset" : "address", location.offset);
	if (*location.symbol)
		xml_text(node, "symbol_name", location.symbol);
}

/* `owner` has the domain. */
xmlNode *mi_event(xmlNode *parent, const json_t *owner, const json_t *rule, bool enabled,
		  bool with_filter)
{
	const struct domain *domain = domain_of(owner);
	const json_t *level = json_object_get(rule, "level"), *exclusion;
	const int type = rule_type_of(rule);
	xmlNode *event = open_event(
		parent, member_text(rule, "pattern"),
		strcmp(member_text(rule, "type"), "all") ? rule_types[type].element : "ALL",
		enabled);
	size_t i;

	if (with_filter)
		xml_member(event, "filter_expression", rule, "filter");
	if (json_is_integer(level))
		add_level(event, domain, json_integer_value(level),
			  member_flag(rule, "level_only") ? "SINGLE" : "RANGE");
	else if (domain_is_agent(domain))
		add_level(event, domain, strcmp(domain->name, "python") ? INT32_MIN : 10, "ALL");
	if (type == RULE_PROBE || type == RULE_FUNCTION)
		add_probe(event, member_text(rule, "location"));
	if (type != RULE_TRACEPOINT)
		return event;

	xmlNode *exclusions = xml_open(event, "exclusions");
	json_array_foreach(json_object_get(rule, "exclusions"), i, exclusion)
		xml_text(exclusions, "exclusion", json_string_value(exclusion));
	return event;
}

xmlNode *mi_tracked_values(xmlNode *trackers, const char *attribute)
{
	char name[48];

	snprintf(name, sizeof(name), "%s_process_attr_tracker", attribute);
	return xml_child(xml_child(trackers, name), "process_attr_values");
}

void mi_schedule(xmlNode *parent, bool periodic, json_int_t value)
{
	xml_number(xml_open(parent, periodic ? "periodic" : "size_threshold"),
		   periodic ? "time_us" : "bytes", value);
}

static void add_trackers(xmlNode *domain, const json_t *summary, bool kernel)
{
	xmlNode *trackers = xml_open(domain, "process_attr_trackers");
	const json_t *id;
	size_t j;

	for (size_t i = 0; i < TRACKER_ATTRIBUTES; i++) {
		const char *name = tracker_attributes[i].name;
		const json_t *ids = tracker_values(summary, kernel, &tracker_attributes[i]);
		xmlNode *values = json_is_array(ids) ? mi_tracked_values(trackers, name) : NULL;

		json_array_foreach(ids, j, id)
			xml_number(xml_open(xml_open(values, name), "type"), "id",
				   json_integer_value(id));
	}
}

static void add_rules(xmlNode *events, const json_t *channel)
{
	const json_t *rule;
	size_t i;

	json_array_foreach(json_object_get(channel, "rules"), i, rule)
		mi_event(events, channel, rule, member_flag(rule, "enabled"), true);
}

static xmlNode *open_domain(xmlNode *parent, const struct domain *domain, bool per_process)
{
	xmlNode *node = xml_open(parent, "domain");

	xml_upper(node, "type", domain->name);
	xml_text(node, "buffer_type",
		 domain == DOMAIN_KERNEL ? "GLOBAL"
		 : per_process		 ? "PER_PID"
					 : "PER_UID");
	return node;
}

/* An agent's channel is listed in user space, and its rules in its own domain. */
static void add_domain(xmlNode *parent, const struct domain *domain, const json_t *summary)
{
	const char *only = json_string_value(option_named(outcome.call, "channel"));
	const json_t *channels = json_object_get(summary, "channels"), *channel;
	xmlNode *node = open_domain(
		parent, domain,
		!strcmp(member_text(control_first_user_channel(summary), "buffers"), "pid"));
	size_t i;

	if (option_named(outcome.call, "domain"))
		return;
	if (!domain_is_agent(domain))
		add_trackers(node, summary, domain == DOMAIN_KERNEL);

	xmlNode *list = xml_open(node, domain_is_agent(domain) ? "events" : "channels");
	json_array_foreach(channels, i, channel) {
		const char *name = member_text(channel, "name");
		xmlNode *events = list;

		if (!domain_holds(domain, channel))
			continue;
		if (!domain_is_agent(domain) && only && strcmp(only, name) != 0)
			continue;
		if (!domain_is_agent(domain))
			events = xml_open(mi_channel(list, name, channel), "events");
		if (domain_of(channel) == domain)
			add_rules(events, channel);
	}
}

static void add_description(xmlNode *sessions, const json_t *summary)
{
	const json_t *rotation = json_object_get(summary, "rotation");
	xmlNode *session = mi_session(sessions, summary);

	if (member_number(rotation, "timer"))
		mi_schedule(xml_child(session, "rotation_schedules"), true,
			    member_number(rotation, "timer"));
	if (member_number(rotation, "size"))
		mi_schedule(xml_child(session, "rotation_schedules"), false,
			    member_number(rotation, "size"));

	xmlNode *list = xml_open(session, "domains");
	for (const struct domain *domain = domains; domain->name; domain++)
		if (domain_is_used(domain, summary))
			add_domain(list, domain, summary);
}

static void add_fields(xmlNode *event, const json_t *fields)
{
	xmlNode *list = xml_open(event, "event_fields");
	const json_t *field;
	size_t i;

	json_array_foreach(fields, i, field) {
		const char *type = member_text(field, "type");
		xmlNode *node = xml_open(list, "event_field");

		xml_text(node, "name", member_text(field, "name"));
		xml_upper(node, "type",
			  !strcmp(type, "array") || !strcmp(type, "sequence") ? "other" : type);
		xml_number(node, "nowrite", member_flag(field, "hidden"));
	}
}

static void add_process(xmlNode *pids, const struct domain *domain, const json_t *process)
{
	xmlNode *pid = xml_open(pids, "pid");
	const json_t *event;
	size_t i;

	xml_number(pid, "id", member_number(process, "pid"));
	xml_text(pid, "name", member_text(process, "name"));

	xmlNode *events = xml_open(pid, "events");
	json_array_foreach(json_object_get(process, "events"), i, event) {
		xmlNode *node = open_event(events, member_text(event, "name"), "TRACEPOINT", true);

		if (!domain_is_agent(domain))
			add_level(node, domain, member_number(event, "level"), "ALL");
		xml_open(node, "exclusions");
		if (option_named(outcome.call, "fields"))
			add_fields(node, json_object_get(event, "fields"));
	}
}

/* System calls stand outside any domain. */
static void add_kernel_events(xmlNode *output, const json_t *result)
{
	const bool syscalls = member_flag(result, "syscalls");
	xmlNode *events = xml_open(
		syscalls ? output : open_domain(xml_open(output, "domains"), DOMAIN_KERNEL, false),
		"events");
	const json_t *event;
	size_t i;

	json_array_foreach(json_object_get(result, "events"), i, event) {
		xmlNode *node = open_event(events, member_text(event, "name"),
					   syscalls ? "SYSCALL" : "TRACEPOINT", true);

		if (!syscalls)
			add_level(node, DOMAIN_KERNEL, 0, "ALL");
	}
}

void mi_listing(xmlNode *output, const json_t *result)
{
	const json_t *processes = json_object_get(result, "processes"), *item;
	size_t i;

	if (json_object_get(result, "events")) {
		add_kernel_events(output, result);
		return;
	}
	if (processes) {
		xmlNode *pids = xml_open(
			open_domain(xml_open(output, "domains"), domain_of(result), true), "pids");

		json_array_foreach(processes, i, item)
			add_process(pids, domain_of(result), item);
		return;
	}

	xmlNode *sessions = xml_open(output, "sessions");
	json_array_foreach(json_object_get(result, "sessions"), i, item)
		mi_session(sessions, item);
	if (json_object_get(result, "summary"))
		add_description(sessions, json_object_get(result, "summary"));
}
