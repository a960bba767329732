#include "cli/daemon.h"
#include "cli/document.h"
#include "cli/ship/ship.h"
#include "cli/terminal.h"

#define PROGRAM "furrow-ship"

enum {
	MAX_GLOBAL_WORDS = 4
};

bool ship_run(struct call *call, struct error *error)
{
	char path[PATH_MAX];
	size_t count = 0, used = 0;

	if (!HAS_SHIP)
		return fail(error, "unsupported",
			    "this furrow was built without 'ship'; build it with libcurl and "
			    "-Dship=enabled");
	if (!daemon_find(NULL, PROGRAM, SHIP_FROM_BINDIR, path, error))
		return fail(error, "system", "cannot find " PROGRAM ", which belongs in %s",
			    SHIP_DIR);
	while (call->words[count])
		count++;

	AUTO_FREE const char **words = calloc(MAX_GLOBAL_WORDS + count + 1, sizeof(*words));
	if (!words)
		return fail_memory(error);
	words[used++] = program_name();
	if (call->no_sessiond)
		words[used++] = "--no-sessiond";
	if (document_is_open())
		words[used++] = "--json";
	else if (terminal_is_quiet())
		words[used++] = "--quiet";
	for (size_t i = 0; i < count; i++)
		words[used++] = call->words[i];
	execv(path, (char *const *)words);
	return fail_errno(error, "cannot run %s", path);
}
