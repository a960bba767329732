#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "cli/call.h"
#include "cli/options.h"
#include "cli/saved/folder.h"
#include "cli/terminal.h"
#include "control/saved.h"

enum {
	SESSION,
	ALL,
	FORCE,
	OUTPUT_PATH
};

static const struct parameter parameters[] = {
	[SESSION] = { .kind = KIND_TEXT,
		      .placeholder = "SESSION",
		      .help = "The session (default: all)",
		      .choice = 1 },
	[ALL] = { "all", 'a', .help = "Every session", .choice = 1 },
	[FORCE] = { "force", 'f', .help = "Replace a file that exists" },
	[OUTPUT_PATH] = { "output-path", 'o', KIND_PATH, "DIR",
			  .help = "Where to write SESSION.lttng (default: ~/.lttng/sessions)" },
};

/* The path is absolute. */
static int open_or_make_folder(char *path, struct error *error)
{
	for (char *end = path; *end;) {
		end = strchrnul(end + 1, '/');

		const char kept = TAKE(*end, '\0');
		const bool there = !access(path, F_OK) || !mkdir(path, 0770) || errno == EEXIST ||
				   fail_errno(error, "cannot make the folder %s", path);
		*end = kept;
		if (!there)
			return -1;
	}

	const int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		fail_errno(error, "cannot open the folder %s", path);
	return fd;
}

/* The file appears whole or not at all. Unlike a rename, a link replaces nothing. */
static bool publish(int folder, const char *path, const struct buffer *document, bool force,
		    struct error *error)
{
	char temporary[32];

	snprintf(temporary, sizeof(temporary), ".saving-%016" PRIx64, os_unique_id());
	errno = EFBIG;

	AUTO_CLOSE int fd =
		os_file_size_allowed(document->size)
			? openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0660)
			: -1;
	const bool done = fd >= 0 && os_write_at(fd, document->data, document->size, 0) &&
			  !fsync(fd) &&
			  !(force ? renameat(folder, temporary, AT_FDCWD, path)
				  : linkat(folder, temporary, AT_FDCWD, path, 0));
	if (!done && errno == EEXIST)
		fail(error, "usage", "%s already exists; --force replaces it", path);
	else if (!done)
		fail_errno(error, "cannot write %s", path);
	if (fd >= 0)
		unlinkat(folder, temporary, 0);
	return done;
}

static bool save_one(struct call *call, json_t *session, struct error *error)
{
	const char *name = member_text(session, "name");
	AUTO_BUFFER struct buffer document = { 0 };
	AUTO_BUFFER struct buffer path = { 0 };
	char folder[PATH_MAX];

	if (call->values[OUTPUT_PATH])
		snprintf(folder, sizeof(folder), "%s", option_text(call, OUTPUT_PATH));
	else if (!own_sessions_folder(folder, error))
		return false;
	buffer_printf(&path, "%s/%s" SAVED_SUFFIX, folder, name);
	if (path.failed)
		return fail_memory(error);
	if (!saved_format(session, &document, error))
		return false;

	AUTO_CLOSE int fd = open_or_make_folder(folder, error);
	return fd >= 0 && publish(fd, path.data, &document, call->values[FORCE], error) &&
	       (call_present(call, json_pack("{ss so}", "session", name, "path",
					     json_string_nocheck(path.data))) ||
		fail_memory(error));
}

static bool run(struct call *call, struct error *error)
{
	if (call->values[SESSION]) {
		AUTO_JSON json_t *reply =
			call_ask(call, error, "describe", "{sO}", "session", call->values[SESSION]);

		/* They are about what the session has recorded, which is not saved. */
		json_array_clear(call->control.warnings);
		return reply && save_one(call, json_object_get(reply, "summary"), error);
	}

	AUTO_JSON json_t *listing = call_ask(call, error, "list", "{}");
	if (!listing)
		return false;

	const json_t *sessions = json_object_get(listing, "sessions");
	if (!json_array_size(sessions))
		say("No session found, nothing to save.");
	return call_each(call, sessions, save_one, error);
}

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	say("Session %s saved successfully in %s", member_text(result, "session"),
	    member_text(result, "path"));
}

const struct command save_command = {
	.name = "save",
	.summary = "Write the settings of sessions to files",
	.example = "save demo --output-path=/tmp/sessions",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
