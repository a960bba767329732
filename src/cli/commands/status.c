#include "cli/call.h"
#include "cli/summary.h"

static bool run(struct call *call, struct error *error)
{
	return call_present(call, call_ask(call, error, "describe", "{}"));
}

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	summary_show(json_object_get(result, "summary"), NULL);
}

const struct command status_command = {
	.name = "status",
	.summary = "Describe the current session",
	.example = "status",
	.run = run,
	.show = show,
};
