#include <string.h>

#include "base/util.h"
#include "control/location.h"
#include "control/rule_types.h"
#include "lttng/commands/mi.h"

#define CONTEXT_PREFIX "$ctx."

static const char *const elements[][2] = {
	{ "event-rule-matches", "condition_event_rule_matches" },
	{ "channel-buffer-usage-ge", "condition_buffer_usage_high" },
	{ "channel-buffer-usage-le", "condition_buffer_usage_low" },
	{ "session-consumed-size-ge", "condition_session_consumed_size" },
	{ "session-rotation-ongoing", "condition_session_rotation_ongoing" },
	{ "session-rotation-finished", "condition_session_rotation_completed" },
	{ "notify", "action_notify" },
	{ "start-session", "action_start_session" },
	{ "stop-session", "action_stop_session" },
	{ "rotate-session", "action_rotate_session" },
	{ "snapshot-session", "action_snapshot_session" },
};

static xmlNode *open_part(xmlNode *parent, const json_t *part)
{
	const char *name = member_text(part, "type");

	for (size_t i = 0; i < COUNT_OF(elements); i++)
		if (!strcmp(elements[i][0], name))
			name = elements[i][1];

	xmlNode *node = xml_open(parent, name);
	xml_member(node, "session_name", part, "session");
	return node;
}

static void add_errors(xmlNode *parent, const char *name, const char *description, json_int_t count)
{
	xmlNode *result = xml_open(xml_child(parent, "error_query_results"), "error_query_result");

	xml_text(result, "name", name);
	xml_text(result, "description", description);
	xml_number(xml_open(result, "error_query_result_counter"), "value", count);
}

static void add_capture(xmlNode *parent, const char *text)
{
	const bool context = !strncmp(text, CONTEXT_PREFIX, strlen(CONTEXT_PREFIX));
	const char *index = strchr(text, '[');
	xmlNode *expression = xml_open(parent, "event_expr");
	char name[256];

	if (index) {
		xmlNode *element = xml_open(expression, "event_expr_array_field_element");

		xml_number(element, "index", strtoll(index + 1, NULL, 10));
		expression = xml_open(element, "event_expr");
	}
	text += context ? strlen(CONTEXT_PREFIX) : 0;
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(text, "["), text);
	xml_text(xml_open(expression, context ? "event_expr_channel_context_field"
					      : "event_expr_payload_field"),
		 "name", name);
}

static void add_kernel_location(xmlNode *parent, const char *text)
{
	struct kernel_location location;
	struct error ignored;

	if (!location_parse_kernel(text, &location, &ignored))
		return;

	const bool named = *location.symbol;
	xmlNode *node = xml_open(xml_open(parent, "kernel_probe_location"),
				 named ? "kernel_probe_location_symbol_offset"
				       : "kernel_probe_location_address");
	if (named)
		xml_text(node, "name", location.symbol);
	xml_unsigned(node, named ? "offset" : "address", location.offset);
}

static void add_user_location(xmlNode *parent, const char *text)
{
	struct user_location location;
	struct error ignored;

	if (!location_parse_user(text, &location, &ignored))
		return;

	const bool sdt = *location.provider;
	xmlNode *node = xml_open(xml_open(parent, "userspace_probe_location"),
				 sdt ? "userspace_probe_location_tracepoint"
				     : "userspace_probe_location_function");
	xml_text(node, sdt ? "probe_name" : "name", location.name);
	xml_text(node, "binary_path", location.path);
	xml_text(node, sdt ? "provider_name" : "instrumentation_type",
		 sdt ? location.provider : "ENTRY");
	xml_open(xml_open(node, "userspace_probe_location_lookup_method"),
		 sdt ? "userspace_probe_location_lookup_method_tracepoint_sdt"
		     : "userspace_probe_location_lookup_method_function_elf");
}

static xmlNode *open_rule(xmlNode *parent, const json_t *condition)
{
	static const char *const kernel[RULE_TYPE_COUNT] = {
		[RULE_TRACEPOINT] = "event_rule_kernel_tracepoint",
		[RULE_SYSCALL] = "event_rule_kernel_syscall",
		[RULE_PROBE] = "event_rule_kernel_kprobe",
		[RULE_FUNCTION] = "event_rule_kernel_kprobe",
		[RULE_USERSPACE_PROBE] = "event_rule_kernel_uprobe",
	};
	const int type = rule_type_of_condition(condition);
	const char *site = member_text(condition, "syscall_site");
	xmlNode *rule = xml_open(
		parent, control_is_kernel(condition) ? kernel[type] : "event_rule_user_tracepoint");

	if (type >= RULE_PROBE) {
		xml_member(rule, "event_name", condition, "pattern");
		(type == RULE_USERSPACE_PROBE ? add_user_location : add_kernel_location)(
			rule, member_text(condition, "location"));
		return rule;
	}
	if (type == RULE_SYSCALL)
		xml_text(rule, "emission_site", *site ? site : "entry+exit");
	xml_member(rule, "name_pattern", condition, "pattern");
	xml_member(rule, "filter_expression", condition, "filter");
	return rule;
}

static void add_event_rule(xmlNode *parent, const json_t *condition)
{
	xmlNode *rule = open_rule(xml_open(parent, "event_rule"), condition);
	const json_t *item;
	size_t i;

	if (json_is_integer(json_object_get(condition, "level")))
		xml_member(xml_open(xml_open(rule, "log_level_rule"),
				    member_flag(condition, "level_only")
					    ? "log_level_rule_exactly"
					    : "log_level_rule_at_least_as_severe_as"),
			   "level", condition, "level");
	json_array_foreach(json_object_get(condition, "exclusions"), i, item)
		xml_text(xml_child(rule, "name_pattern_exclusions"), "name_pattern_exclusion",
			 json_string_value(item));

	xmlNode *captures = xml_open(parent, "capture_descriptors");
	json_array_foreach(json_object_get(condition, "captures"), i, item)
		add_capture(captures, json_string_value(item));
}

static void add_condition(xmlNode *parent, const json_t *condition)
{
	const json_t *ratio = json_object_get(condition, "threshold_ratio");
	xmlNode *node = open_part(parent, condition);
	char text[32];

	if (json_object_get(condition, "pattern"))
		add_event_rule(node, condition);
	xml_member(node, "channel_name", condition, "channel");
	if (json_object_get(condition, "channel"))
		xml_text(node, "domain", control_is_kernel(condition) ? "KERNEL" : "UST");
	xml_member(node, "threshold_bytes", condition, "threshold_size");
	snprintf(text, sizeof(text), "%f", json_number_value(ratio));
	if (ratio)
		xml_text(node, "threshold_ratio", text);
}

static void add_action(xmlNode *parent, const json_t *action)
{
	static const char *const output[][2] = { { "name", "name" },
						 { "ctrl_url", "output" },
						 { "ctrl_url", "url" },
						 { "data_url", "data_url" },
						 { "max_size", "max_size" } };
	xmlNode *node = open_part(parent, action);

	for (size_t i = 0; i < COUNT_OF(output); i++)
		if (json_object_get(action, output[i][1]))
			xml_member(xml_child(node, "output"), output[i][0], action, output[i][1]);

	xmlNode *policy = xml_open(node, "rate_policy");
	if (member_number(action, "once_after"))
		xml_member(xml_open(policy, "rate_policy_once_after_n"), "threshold", action,
			   "once_after");
	else
		xml_number(xml_open(policy, "rate_policy_every_n"), "interval",
			   LARGER(member_number(action, "every"), 1));
}

xmlNode *mi_trigger(xmlNode *parent, const json_t *trigger, bool with_errors)
{
	const json_t *condition = json_object_get(trigger, "condition"), *action;
	xmlNode *node = xml_open(parent, "trigger");
	size_t i;

	xml_member(node, "name", trigger, "name");
	xml_member(node, "owner_uid", trigger, "owner_uid");

	xmlNode *part = xml_open(node, "condition");
	add_condition(part, condition);
	if (with_errors)
		xml_open(part, "error_query_results");
	if (with_errors && json_object_get(condition, "pattern"))
		add_errors(part, "discarded tracer messages",
			   "Matching events that were lost, and did not fire the trigger",
			   member_number(trigger, "lost"));

	xmlNode *actions = xml_open(xml_open(node, "action"), "action_list");
	json_array_foreach(json_object_get(trigger, "actions"), i, action) {
		part = xml_open(actions, "action");
		add_action(part, action);
		if (with_errors)
			add_errors(part, "total execution failures", "Times that the action failed",
				   member_number(action, "failed"));
	}
	if (with_errors)
		xml_open(node, "error_query_results");
	return node;
}
