#include "analysis/recover.h"
#include "cli/call.h"
#include "cli/options.h"
#include "cli/paths.h"
#include "cli/terminal.h"

enum {
	RINGS,
	OUTPUT
};

static const struct parameter parameters[] = {
	[RINGS] = { .kind = KIND_PATH,
		    .placeholder = "SHM-PATH",
		    .help = "What was given to 'create --shm-path', or a run directory",
		    .required = true },
	[OUTPUT] = { "output", 'o', KIND_PATH, "DIR",
		     .help = "Where to write (default: ~/lttng-traces/recovered-DATE-TIME)" },
};

static bool run(struct call *call, struct error *error)
{
	const char *output = option_text(call, OUTPUT);
	const struct stamp stamp = stamp_now();
	struct recovery recovery;
	char path[PATH_MAX];

	if (!output && !path_default_output("recovered", &stamp, path, error))
		return false;

	const bool whole = recover(option_text(call, RINGS), output ?: path, &recovery, error);
	if (recovery.sessions &&
	    !call_present(call,
			  json_pack("{so si sI sI}", "output", json_string_nocheck(output ?: path),
				    "sessions", recovery.sessions, "recorded",
				    (json_int_t)recovery.recorded, "damaged",
				    (json_int_t)recovery.damaged)))
		return fail_memory(error);
	return whole;
}

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	say("Recovered %lld events to %s", member_number(result, "recorded"),
	    member_text(result, "output"));
	if (member_number(result, "damaged"))
		say_warning("%lld damaged records, stretches or files were left out.",
			    member_number(result, "damaged"));
}

const struct command recover_command = {
	.name = "recover",
	.summary = "Turn the ring files that a session left behind into a trace",
	.example = "recover --output=rescued /mnt/pmem/rings",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
