#include <ctype.h>
#include <string.h>

#include "cli/call.h"
#include "cli/domain.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "shm/context.h"

enum {
	TYPES,
	LIST,
	USERSPACE,
	CHANNEL
};

static const struct parameter parameters[] = {
	[TYPES] = { "type", 't', KIND_LIST, "TYPE", "A context, such as vpid; may be repeated",
		    .choice = 1, .required = true },
	[LIST] = { "list", .help = "Print the name of each context", .choice = 1 },
	[USERSPACE] = { "userspace", 'u', .help = "The user-space domain; --type needs a domain",
			.choice = DOMAIN_CHOICE },
	[CHANNEL] = { "channel", 'c', KIND_TEXT, "CHANNEL", "The channel (default: all)",
		      .key = "channel" },
	KERNEL_OPTION("The kernel domain"),
	SESSION_OPTION,
	JAVA_OPTIONS,
};

static bool add(struct call *call, json_t *type, struct error *error)
{
	AUTO_FREE char *name = strdup(json_string_value(type));

	if (!name)
		return fail_memory(error);
	/* What follows a colon is the name of something else, in which case may matter. */
	for (char *c = name; *c && *c != ':'; c++)
		*c = (char)tolower((unsigned char)*c);
	return call_present(call, call_ask(call, error, "add-context", "{s[o]}", "contexts",
					   json_string_nocheck(name)));
}

static const char *const kernel_contexts[] = { "pid", "tid", "procname", "ppid", "vpid", "vtid",
					       "uid", "gid", "vuid",	 "vgid", NULL };

static bool list(struct call *call, struct error *error)
{
	const bool kernel = domain_chosen(call) == DOMAIN_KERNEL;
	AUTO_JSON json_t *names = json_array();
	const char *name;

	for (size_t i = 0; (name = kernel ? kernel_contexts[i] : context_types[i].field.name); i++)
		if (json_array_append_new(names, json_string(name)))
			return fail_memory(error);
	return call_present(call, json_pack("{sO}", "contexts", names)) || fail_memory(error);
}

static bool run(struct call *call, struct error *error)
{
	if (call->values[LIST])
		return list(call, error);
	if (!domain_chosen(call))
		return fail(error, "usage",
			    "--kernel or --userspace is missing; see '%s add-context --help'",
			    program_name());
	return call_each(call, call->values[TYPES], add, error);
}

static void show(const struct call *call, const json_t *result)
{
	const char *domain = domain_of(result)->name;
	const json_t *context;
	size_t i;

	json_array_foreach(json_object_get(result, "contexts"), i, context) {
		const char *name = json_string_value(context);

		if (call->values[LIST])
			say("%s", name);
		else if (call->values[CHANNEL])
			say("%s context %s added to channel %s", domain, name,
			    option_text(call, CHANNEL));
		else
			say("%s context %s added to all channels", domain, name);
	}
}

const struct command add_context_command = {
	.name = "add-context",
	.summary = "Record more with each event, such as who emitted it",
	.example = "add-context --userspace --type=vpid --type=procname",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
