/* track and untrack. */
#include <grp.h>
#include <pwd.h>
#include <string.h>

#include "cli/call.h"
#include "cli/domain.h"
#include "cli/terminal.h"
#include "control/trackers.h"

/* The rows of the attributes are those of `tracker_attributes`. */
enum {
	PID,
	VPID,
	UID,
	VUID,
	GID,
	VGID,
	ALL
};

static const struct parameter parameters[] = {
	[PID] = { "pid", 'p', KIND_LIST, "PID", "Processes; in user space, the same as --vpid",
		  .optional = true },
	[VPID] = { "vpid", 0, KIND_LIST, "PID", "Processes, by the id that they see",
		   .optional = true },
	[UID] = { "uid", 0, KIND_LIST, "USER", "For the kernel: users, by name or number",
		  .optional = true },
	[VUID] = { "vuid", 0, KIND_LIST, "USER", "Users, as their processes see them",
		   .optional = true },
	[GID] = { "gid", 0, KIND_LIST, "GROUP", "For the kernel: groups, by name or number",
		  .optional = true },
	[VGID] = { "vgid", 0, KIND_LIST, "GROUP", "Groups, as their processes see them",
		   .optional = true },
	[ALL] = { "all", 'a', .help = "Every value of the attributes, which then take none" },
	TRACER_OPTIONS,
	SESSION_OPTION,
};

static bool find_id(size_t row, const char *text, json_int_t *id, struct error *error)
{
	const bool process = row == VPID || row == PID;

	if (!text[strspn(text, "0123456789")]) {
		*id = strtoll(text, NULL, 10);
		return *id <= (process ? INT32_MAX : (json_int_t)UINT32_MAX - 1) ||
		       fail(error, "usage", "%.100s is too large a %s id", text,
			    tracker_attributes[row].noun);
	}
	if (process)
		return fail(error, "usage", "'%.100s' is not a process id", text);

	const struct passwd *user = row == UID || row == VUID ? getpwnam(text) : NULL;
	const struct group *group = row == GID || row == VGID ? getgrnam(text) : NULL;
	if (!user && !group)
		return fail(error, "usage", "there is no %s named '%.100s'",
			    tracker_attributes[row].noun, text);
	*id = user ? user->pw_uid : group->gr_gid;
	return true;
}

/* A change has the `row` of its option, and the `text` of one value unless it is about all. */
static bool make_change(struct call *call, json_t *change, struct error *error)
{
	const size_t row = (size_t)member_number(change, "row");
	const char *request = call->command->name,
		   *attribute =
			   tracker_attributes[row == PID && domain_chosen(call) != DOMAIN_KERNEL
						      ? VPID
						      : row]
				   .name;
	json_t *text = json_object_get(change, "text");
	json_int_t id = 0;

	if (!text)
		return call_present(call, call_ask(call, error, request, "{ss sb}", "attribute",
						   attribute, "all", true));
	if (!find_id(row, json_string_value(text), &id, error))
		return false;

	AUTO_JSON json_t *result =
		call_ask(call, error, request, "{ss s[I]}", "attribute", attribute, "values", id);
	if (result)
		return json_object_set(result, "name", text)
			       ? fail_memory(error)
			       : call_present(call, TAKE(result, NULL));
	if (strcmp(error->code, "already-tracked") != 0 && strcmp(error->code, "not-tracked") != 0)
		return false;
	say_warning("%s", error->message);
	return true;
}

static bool list_changes(const struct call *call, size_t row, json_t *changes, struct error *error)
{
	const json_t *values = call->values[row];
	json_t *text;
	size_t i;

	if ((row == UID || row == GID) && domain_chosen(call) != DOMAIN_KERNEL)
		return fail(error, "usage", "--%s needs --kernel; user space has --%s",
			    parameters[row].name, parameters[row + 1].name);
	if (call->values[ALL] && json_array_size(values))
		return fail(error, "usage", "give --%s values or --all, not both",
			    parameters[row].name);
	if (call->values[ALL])
		return !json_array_append_new(changes, json_pack("{si}", "row", (int)row)) ||
		       fail_memory(error);
	json_array_foreach(values, i, text)
		if (json_array_append_new(changes,
					  json_pack("{si sO}", "row", (int)row, "text", text)))
			return fail_memory(error);
	return json_array_size(values) ||
	       fail(error, "usage", "--%s needs values, or --all", parameters[row].name);
}

static bool run(struct call *call, struct error *error)
{
	AUTO_JSON json_t *changes = json_array();

	for (size_t row = 0; row < TRACKER_ATTRIBUTES; row++)
		if (call->values[row] && !list_changes(call, row, changes, error))
			return false;
	if (!json_array_size(changes))
		return fail(error, "usage",
			    "--vpid, --vuid or --vgid is missing; see '%s %s --help'",
			    program_name(), call->command->name);
	return call_each(call, changes, make_change, error);
}

static void show(const struct call *call, const json_t *result)
{
	const bool adds = call->command == &track_command;
	const struct tracker_attribute *attribute = tracker_attribute_of(result);

	if (call->values[ALL])
		say("%s tracking policy set to `%s all`", attribute->title,
		    adds ? "include" : "exclude");
	else
		say("%s %s %s the %s tracker inclusion set", adds ? "Added" : "Removed",
		    member_text(result, "name"), adds ? "to" : "from", attribute->words);
}

const struct command track_command = {
	.name = "track",
	.summary = "Record only certain processes, users or groups",
	.example = "track --userspace --vpid=1234,1235",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};

const struct command untrack_command = {
	.name = "untrack",
	.summary = "Stop recording tracked processes, users or groups",
	.example = "untrack --userspace --vpid=1234",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
