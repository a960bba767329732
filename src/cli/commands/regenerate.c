#include <string.h>

#include "cli/call.h"
#include "cli/options.h"
#include "cli/terminal.h"

enum {
	WHAT
};

static const struct parameter parameters[] = {
	[WHAT] = { .kind = KIND_TEXT,
		   .placeholder = "WHAT",
		   .help = "'metadata' or 'statedump'",
		   .required = true },
	SESSION_OPTION,
};

static const struct parameter old_parameters[] = {
	[WHAT] = { .kind = KIND_TEXT,
		   .placeholder = "ACTION",
		   .help = "'regenerate'",
		   .required = true },
	SESSION_OPTION,
};

static bool regenerate(struct call *call, const char *what, struct error *error)
{
	return call_present(call, call_ask(call, error, "regenerate", "{ss}", "what", what));
}

static bool run(struct call *call, struct error *error)
{
	static const char *const words[] = { "metadata", "statedump", NULL };
	const int found = option_word(call, WHAT, words, error);

	return found >= 0 && regenerate(call, words[found], error);
}

static bool run_old(struct call *call, struct error *error)
{
	static const char *const words[] = { "regenerate", NULL };

	return option_word(call, WHAT, words, error) >= 0 && regenerate(call, "metadata", error);
}

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	say("%s successfully regenerated for session %s",
	    strcmp(member_text(result, "what"), "metadata") ? "State dump" : "Metadata",
	    member_text(result, "session"));
}

const struct command regenerate_command = {
	.name = "regenerate",
	.summary = "Write a session's metadata or state dump again",
	.example = "regenerate statedump",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};

const struct command metadata_command = {
	.name = "metadata",
	.summary = "The older spelling of 'regenerate metadata'",
	.example = "metadata regenerate",
	PARAMETERS(old_parameters),
	.run = run_old,
	.show = show,
};
