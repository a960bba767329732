#include "cli/call.h"
#include "cli/domain.h"
#include "cli/terminal.h"

enum {
	CHANNELS
};

static const struct parameter parameters[] = {
	[CHANNELS] = { .kind = KIND_LIST,
		       .placeholder = "CHANNEL",
		       .help = "The channel's name",
		       .required = true },
	TRACER_OPTIONS,
	SESSION_OPTION,
};

static bool disable(struct call *call, json_t *name, struct error *error)
{
	return call_present(call,
			    call_ask(call, error, "disable-channel", "{sO}", "channel", name));
}

static bool run(struct call *call, struct error *error)
{
	return call_each(call, call->values[CHANNELS], disable, error);
}

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	say("%s channel %s disabled for session %s", domain_of(result)->name,
	    member_text(result, "channel"), member_text(result, "session"));
}

const struct command disable_channel_command = {
	.name = "disable-channel",
	.summary = "Pause a channel until enable-channel names it again",
	.example = "disable-channel --userspace big",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
