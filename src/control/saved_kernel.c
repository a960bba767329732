#include "control/saved_kernel.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "control/location.h"
#include "control/rule_types.h"
#include "control/saved_names.h"

static int type_of(const char *word)
{
	if (!*word || !strcasecmp(word, "ALL"))
		return RULE_TRACEPOINT;
	if (!strcasecmp(word, "KPROBE") || !strcasecmp(word, "FUNCTION_ENTRY"))
		return RULE_PROBE;
	if (!strcasecmp(word, "KRETPROBE"))
		return RULE_FUNCTION;
	for (int type = 0; type < RULE_TYPE_COUNT; type++)
		if (!strcasecmp(rule_types[type].element, word))
			return type;
	return -1;
}

static json_t *read_place(const json_t *place, struct error *error)
{
	const char *symbol = member_text(place, "symbol_name");
	const char *number = member_text(place, *symbol ? "offset" : "address");
	struct kernel_location location;
	char text[2 * LOCATION_NAME_SIZE];

	snprintf(text, sizeof(text), "%s%s%s", symbol, *symbol && *number ? "+" : "", number);
	if (!location_parse_kernel(text, &location, error))
		return NULL;

	json_t *result = location_of_kernel(location.symbol, location.offset);
	if (!result)
		fail_memory(error);
	return result;
}

static json_t *read_location(int type, const json_t *event, struct error *error)
{
	const json_t *attributes = json_object_get(event, "attributes");
	const bool in_kernel = type != RULE_USERSPACE_PROBE;
	const json_t *first =
		json_object_get(attributes, in_kernel ? "probe_attributes" : SAVED_ELF_PROBE);
	const json_t *place =
		first
			?: json_object_get(attributes,
					   in_kernel ? "function_attributes" : SAVED_SDT_PROBE);

	if (!place) {
		fail(error, "usage", "the %s event '%.255s' lacks the <attributes> of its type",
		     rule_types[type].element, member_text(event, "name"));
		return NULL;
	}
	if (in_kernel)
		return read_place(place, error);

	json_t *result = location_of_user(
		member_text(place, "binary_path"), member_text(place, "provider_name"),
		member_text(place, first ? "function_name" : "probe_name"));
	if (!result)
		fail_memory(error);
	return result;
}

bool saved_kernel_rule(const json_t *event, json_t *rule, struct error *error)
{
	const int type = type_of(member_text(event, "type"));
	json_t *site = json_object_get(json_object_get(event, SAVED_KERNEL), "syscall_site");

	if (type < 0)
		return fail(error, "usage", "the kernel has no %.40s events, such as '%.255s'",
			    member_text(event, "type"), member_text(event, "name"));
	if (json_object_set_new(rule, "type", json_string(rule_types[type].name)) ||
	    (site && json_object_set(rule, "syscall_site", site)))
		return fail_memory(error);
	if (type < RULE_PROBE)
		return true;

	json_t *location = read_location(type, event, error);
	return location && (!json_object_set_new(rule, "location", location) || fail_memory(error));
}

json_t *saved_kernel_attributes(const json_t *rule, struct error *error)
{
	const char *text = member_text(rule, "location");
	struct kernel_location in_kernel;
	struct user_location in_program;
	json_t *result;

	if (rule_type_of(rule) != RULE_USERSPACE_PROBE) {
		if (!location_parse_kernel(text, &in_kernel, error))
			return NULL;
		result = json_pack("{s{ss* so}}", "probe_attributes", "symbol_name",
				   *in_kernel.symbol ? in_kernel.symbol : NULL,
				   *in_kernel.symbol ? "offset" : "address",
				   json_sprintf("%" PRIu64, in_kernel.offset));
	} else {
		if (!location_parse_user(text, &in_program, error))
			return NULL;

		const bool sdt = *in_program.provider;
		result = json_pack("{s{ss ss ss* ss}}", sdt ? SAVED_SDT_PROBE : SAVED_ELF_PROBE,
				   "lookup_method", sdt ? "SDT" : "ELF", "binary_path",
				   in_program.path, "provider_name",
				   sdt ? in_program.provider : NULL,
				   sdt ? "probe_name" : "function_name", in_program.name);
	}
	if (!result)
		fail_memory(error);
	return result;
}
