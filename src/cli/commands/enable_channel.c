#include <strings.h>

#include "cli/call.h"
#include "cli/domain.h"
#include "cli/options.h"
#include "cli/terminal.h"

enum {
	CHANNELS,
	BUFFERS_UID,
	BUFFERS_PID,
	BUFFERS_GLOBAL,
	OWNERSHIP,
	OUTPUT,
	SYSCALL_BUFFERS,
	DISCARD
};

static const struct parameter parameters[] = {
	[CHANNELS] = { .kind = KIND_LIST,
		       .placeholder = "CHANNEL",
		       .help = "The channel's name",
		       .required = true },
	[BUFFERS_UID] = { "buffers-uid", .help = "Share rings between a user's processes (default)",
			  .choice = 2 },
	[BUFFERS_PID] = { "buffers-pid", .help = "Give each process its own rings", .choice = 2 },
	[BUFFERS_GLOBAL] = { "buffers-global", .help = "One set of rings, as the kernel always has",
			     .choice = 2 },
	[OWNERSHIP] = { "buffer-ownership", 0, KIND_TEXT, "OWNER",
			"The same, as 'user', 'process' or 'system'", .choice = 2 },
	[OUTPUT] = { "output", 0, KIND_TEXT, "TYPE",
		     .help = "'mmap', or for the kernel 'splice', which is the same" },
	[SYSCALL_BUFFERS] = { "syscall-buffers", 0, KIND_SIZE, "SIZE",
			      "Record this much of the data of system calls",
			      .key = "syscall_buffers" },
	[DISCARD] = { "discard", .help = "When a ring is full, drop and count new events (default)",
		      .choice = 1 },
	{ "overwrite", .help = "Overwrite the oldest instead (default with --snapshot)",
	  .key = "overwrite", .choice = 1 },
	{ "subbuf-size", 0, KIND_SIZE, "SIZE", "The size of a sub-buffer, such as 4M",
	  .key = "subbuf_size" },
	{ "num-subbuf", 0, KIND_COUNT, "COUNT", "Sub-buffers in each CPU's ring",
	  .key = "num_subbuf" },
	{ "switch-timer", 0, KIND_DURATION, "PERIOD", "Write events out this often, such as 200ms",
	  .key = "switch_timer" },
	{ "read-timer", 0, KIND_DURATION, "PERIOD", "Look for full sub-buffers this often",
	  .key = "read_timer" },
	{ "monitor-timer", 0, KIND_DURATION, "PERIOD", "Check buffer usage for triggers this often",
	  .key = "monitor_timer" },
	{ "blocking-timeout", 0, KIND_TIMEOUT, "TIMEOUT",
	  "Let a writer wait this long for room, or 'inf'", .key = "blocking_timeout" },
	{ "tracefile-size", 'C', KIND_SIZE, "SIZE", "Begin a new file for a stream at this size",
	  .key = "tracefile_size" },
	{ "tracefile-count", 'W', KIND_COUNT, "COUNT", "Keep only this many files of a stream",
	  .key = "tracefile_count" },
	{ "watchdog-timer", 0, KIND_DURATION, "PERIOD",
	  .help = "Has no effect: a dead writer never holds a ring up" },
	TRACER_OPTIONS,
	SESSION_OPTION,
};

static bool is_owner(const struct call *call, const char *owner)
{
	return call->values[OWNERSHIP] && !strcasecmp(option_text(call, OWNERSHIP), owner);
}

static bool enable(struct call *call, json_t *name, struct error *error)
{
	const char *buffers = call->values[BUFFERS_UID] || is_owner(call, "user") ? "uid" : NULL;
	const bool per_process = call->values[BUFFERS_PID] || is_owner(call, "process");

	return call_present(call,
			    call_ask(call, error, "enable-channel", "{sO so* ss*}", "channel", name,
				     "overwrite", call->values[DISCARD] ? json_false() : NULL,
				     "buffers", per_process ? "pid" : buffers));
}

static bool check_kernel(const struct call *call, struct error *error)
{
	const char *output = option_text(call, OUTPUT);

	if (output && strcasecmp(output, "mmap") != 0 && strcasecmp(output, "splice") != 0)
		return fail(error, "usage",
			    "--output: a kernel channel's type is splice or mmap, not '%.100s'",
			    output);
	if (call->values[BUFFERS_UID] || call->values[BUFFERS_PID] ||
	    (call->values[OWNERSHIP] && !is_owner(call, "system")))
		return fail(error, "usage",
			    "a kernel channel has one set of rings: --buffers-global");
	return !json_integer_value(option_named(call, "blocking-timeout")) ||
	       fail(error, "usage", "--blocking-timeout needs --userspace: the kernel never waits");
}

static bool check_user_space(const struct call *call, struct error *error)
{
	const char *output = option_text(call, OUTPUT);

	if (call->values[BUFFERS_GLOBAL] || call->values[SYSCALL_BUFFERS])
		return fail(
			error, "usage", "--%s needs --kernel",
			parameters[call->values[BUFFERS_GLOBAL] ? BUFFERS_GLOBAL : SYSCALL_BUFFERS]
				.name);
	if (output && strcasecmp(output, "mmap") != 0)
		return fail(error, "usage",
			    "--output: a user-space channel's type is mmap, not '%.100s'", output);
	if (call->values[OWNERSHIP] && !is_owner(call, "user") && !is_owner(call, "process"))
		return fail(error, "usage",
			    "--buffer-ownership: a user-space channel's owner is user or process, "
			    "not '%.100s'",
			    option_text(call, OWNERSHIP));
	return true;
}

static bool run(struct call *call, struct error *error)
{
	return (domain_chosen(call) == DOMAIN_KERNEL ? check_kernel : check_user_space)(call,
											error) &&
	       call_each(call, call->values[CHANNELS], enable, error);
}

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	say("%s channel %s enabled for session %s", domain_of(result)->name,
	    member_text(result, "channel"), member_text(result, "session"));
}

const struct command enable_channel_command = {
	.name = "enable-channel",
	.summary = "Add a channel, a set of rings, to a session",
	.example = "enable-channel --userspace --subbuf-size=4M --num-subbuf=8 big",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
