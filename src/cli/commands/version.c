#include <string.h>

#include "cli/call.h"
#include "cli/terminal.h"
#include "config.h"

static bool run(struct call *call, struct error *error)
{
	return call_present(call, json_pack("{ss}", "version", FURROW_VERSION)) ||
	       fail_memory(error);
}

static void show(const struct call *call, const json_t *result)
{
	const char *name = program_name();

	(void)call;
	say("%s%s version %s", name, strcmp(name, "furrow") ? " (furrow)" : "",
	    member_text(result, "version"));
}

const struct command version_command = {
	.name = "version",
	.summary = "Show the version",
	.example = "version",
	.run = run,
	.show = show,
};
