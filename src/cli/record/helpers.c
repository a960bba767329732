#include "cli/record/helpers.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/os.h"
#include "base/util.h"
#include "cli/record/executable.h"
#include "cli/terminal.h"
#include "config.h"

/* Follows the libraries that the program loads, for every other helper. */
#define DL_LIBRARY "libfurrow-dl.so"
#define CRASH_LIBRARY "libfurrow-crash.so"
/* Below the helpers' folder, on x86-64: links to the libraries for each kind of program. */
#define PLATFORMS "/platform/"

enum {
	WORDS_INSPECTED = 32
};

const struct helper helpers[] = {
	[HELPER_FUNCTIONS] = { "libfurrow-functions.so", "lttng_ust_cyg_profile:" },
	[HELPER_MALLOC] = { "libfurrow-malloc.so", "lttng_ust_libc:" },
	[HELPER_LOCKS] = { "libfurrow-locks.so", "lttng_ust_pthread:" },
};

/* The way from BINDIR to the helpers, which holds wherever the installation was moved. */
static void append_installed_place(struct buffer *path)
{
	const char *from = BINDIR "/", *to = LIBDIR "/furrow";
	size_t shared = 0;

	for (size_t i = 0; from[i] && from[i] == to[i]; i++)
		if (from[i] == '/')
			shared = i + 1;
	for (const char *c = from + shared; *c; c++)
		if (*c == '/')
			buffer_printf(path, "../");
	buffer_printf(path, "%s", to + shared);
}

static bool find_folder(char folder[PATH_MAX], struct error *error)
{
	AUTO_FREE char *programs = realpath("/proc/self/exe", NULL);
	AUTO_BUFFER struct buffer installed = { 0 }, built = { 0 };

	if (!programs)
		return fail_errno(error, "cannot read /proc/self/exe");
	*strrchr(programs, '/') = '\0';
	buffer_printf(&installed, "%s/", programs);
	append_installed_place(&installed);
	buffer_printf(&built, "%s/../preload", programs);
	if (installed.failed || built.failed)
		return fail_memory(error);
	if (!realpath(installed.data, folder) && !realpath(built.data, folder))
		return fail_errno(error, "cannot find the libraries to preload in %s",
				  installed.data);
	if (strpbrk(folder, ":;"))
		return fail(
			error, "system",
			"cannot preload from %s: the dynamic linker splits paths at ':' and ';'",
			folder);
	return true;
}

static bool prepend(const char *variable, const char *value, struct error *error)
{
	const char *rest = getenv(variable) ?: "";
	AUTO_BUFFER struct buffer whole = { 0 };

	buffer_printf(&whole, "%s%s%s", value, *rest ? ":" : "", rest);
	return (!whole.failed && !setenv(variable, whole.data, true)) || fail_memory(error);
}

static bool platform_has(const char *folder, const char *platform, const char *library)
{
	char path[PATH_MAX];

	return snprintf(path, PATH_MAX, "%s" PLATFORMS "%s/%s", folder, platform, library) <
		       PATH_MAX &&
	       !access(path, R_OK);
}

/* `place` is `folder` as the dynamic linker is to be told it. */
static bool preload_from(const char *folder, const char *place, const char *library,
			 struct error *error)
{
	AUTO_BUFFER struct buffer real = { 0 }, path = { 0 };

	buffer_printf(&real, "%s/%s", folder, library);
	buffer_printf(&path, "%s/%s", place, library);
	if (real.failed || path.failed)
		return fail_memory(error);
	if (access(real.data, R_OK))
		return fail_errno(error, "cannot preload %s", real.data);
	return prepend("LD_PRELOAD", strchr(folder, ' ') ? library : path.data, error);
}

static bool preload(const char *folder, const char *library, struct error *error)
{
	return preload_from(folder, folder, library, error);
}

/* A program built with AddressSanitizer refuses to start after a preloaded library. */
static bool let_sanitizers_start(struct error *error)
{
	static const char option[] = "verify_asan_link_order=0";

	return strstr(getenv("ASAN_OPTIONS") ?: "", option) ||
	       prepend("ASAN_OPTIONS", option, error);
}

bool helpers_preload(unsigned chosen, struct error *error)
{
	char folder[PATH_MAX], place[PATH_MAX + sizeof(PLATFORMS "$PLATFORM")];

	if (!chosen)
		return true;
	if (!find_folder(folder, error))
		return false;
	snprintf(place, sizeof(place), "%s%s", folder,
		 platform_has(folder, "x86_64", DL_LIBRARY) ? PLATFORMS "$PLATFORM" : "");
	if (!preload_from(folder, place, DL_LIBRARY, error))
		return false;
	/* Ahead of the user's, so that an allocator among those is recorded too. */
	for (int id = 0; id < HELPER_COUNT; id++)
		if (chosen & HELPER_BIT(id) &&
		    !preload_from(folder, place, helpers[id].library, error))
			return false;
	/* A space separates the entries of LD_PRELOAD, but not those of the search path. */
	if (strchr(folder, ' ') && !prepend("LD_LIBRARY_PATH", place, error))
		return false;
	return let_sanitizers_start(error);
}

/* After the user's own, some of which must come first. */
static bool preload_last(const char *library, struct error *error)
{
	const char *rest = getenv("LD_PRELOAD") ?: "";
	AUTO_BUFFER struct buffer whole = { 0 };

	buffer_printf(&whole, "%s%s%s", rest, *rest ? ":" : "", library);
	return (!whole.failed && !setenv("LD_PRELOAD", whole.data, true)) || fail_memory(error);
}

static bool preload_crash_handler(struct error *error)
{
	AUTO_BUFFER struct buffer place = { 0 }, library = { 0 };
	char folder[PATH_MAX];

	if (strstr(getenv("LD_PRELOAD") ?: "", CRASH_LIBRARY))
		return true;
	if (!find_folder(folder, error))
		return false;

	AUTO_CLOSE int directory = os_open_path(folder);
	const char *name = CRASH_LIBRARY ".1";
	if (platform_has(folder, "x86_64", CRASH_LIBRARY)) {
		/* The dynamic linker fills this in, so 32-bit programs have a library too. */
		buffer_printf(&place, "%s" PLATFORMS "$PLATFORM", folder);
		name = CRASH_LIBRARY;
	} else if (!faccessat(directory, "../crash/linux/" CRASH_LIBRARY ".1", R_OK, 0)) {
		buffer_printf(&place, "%s/../crash/linux", folder);
	} else if (!faccessat(directory, "../" CRASH_LIBRARY ".1", R_OK, 0)) {
		buffer_printf(&place, "%s/..", folder);
	} else {
		return fail_errno(error, "cannot preload %s/../%s", folder, name);
	}
	buffer_printf(&library, "%s/%s", place.data ?: "", name);
	if (place.failed || library.failed)
		return fail_memory(error);
	if (strchr(folder, ' ') && !prepend("LD_LIBRARY_PATH", place.data, error))
		return false;
	return preload_last(strchr(folder, ' ') ? name : library.data, error) &&
	       let_sanitizers_start(error);
}

bool helpers_catch_crashes(const char *reports, struct error *error)
{
	struct error cause;

	if (reports)
		return preload_crash_handler(error) &&
		       (!setenv("FURROW_CRASH_DIR", reports, true) || fail_memory(error));
	if (!preload_crash_handler(&cause))
		say_warning("Crashes will not be reported: %s.", cause.message);
	return true;
}

/* Any word may be the program: the first is often env, timeout or taskset. */
static bool pins_lttng(char *const *words)
{
	for (int i = 0; i < WORDS_INSPECTED && words[i]; i++)
		if (executable_inspect(words[i]).pins_lttng)
			return true;
	return false;
}

/* The dynamic linker passes over libraries of the other word size in its search path. */
static bool offer_narrow_lttng(const char *folder, struct error *error)
{
	AUTO_BUFFER struct buffer link = { 0 };
	char libraries[PATH_MAX];

	buffer_printf(&link, "%s" PLATFORMS "i686/ust", folder);
	if (link.failed)
		return fail_memory(error);
	return !realpath(link.data, libraries) || prepend("LD_LIBRARY_PATH", libraries, error);
}

bool helpers_replace_lttng(char *const *words, struct error *error)
{
	AUTO_BUFFER struct buffer libraries = { 0 };
	char folder[PATH_MAX];
	struct error cause = { 0 };

	if (!find_folder(folder, &cause)) {
		say_warning("Programs built against the real LTTng will not be recorded: %s.",
			    cause.message);
		return true;
	}
	if (!offer_narrow_lttng(folder, error))
		return false;
	buffer_printf(&libraries, "%s/lttng/lib", folder);
	if (libraries.failed)
		return fail_memory(error);
	if (!prepend("LD_LIBRARY_PATH", libraries.data, error))
		return false;
	if (!pins_lttng(words))
		return true;
	if (strchr(folder, ' '))
		return fail(error, "system",
			    "cannot override the program's RPATH to LTTng from %s: the dynamic "
			    "linker splits LD_PRELOAD at spaces",
			    folder);
	/* All three by their paths, since the RPATH also serves what a library asks for. */
	return preload(libraries.data, "liblttng-ust-common.so.1", error) &&
	       preload(libraries.data, "liblttng-ust-tracepoint.so.1", error) &&
	       preload(libraries.data, "liblttng-ust.so.1", error) && let_sanitizers_start(error);
}

static bool has_narrow_helpers(void)
{
	char folder[PATH_MAX];
	struct error ignored;

	return find_folder(folder, &ignored) && platform_has(folder, "i686", DL_LIBRARY);
}

static const char *obstacle(const struct executable *executable)
{
	if (executable->changes_privileges)
		return "it is setuid or setgid, or has capabilities. Record a plain copy";
	if (executable->is_static)
		return "it is linked statically. Link it dynamically";
	if (executable->uses_musl)
		return "it uses musl. Name the libraries of a musl build of furrow in LD_PRELOAD";
	if (executable->is_foreign && !has_narrow_helpers())
		return "its word size is not that of this furrow, which was built without lib32";
	return NULL;
}

void helpers_explain(unsigned chosen, const char *command, bool empty)
{
	const struct executable executable = executable_inspect(command);
	/* Otherwise whatever was recorded came from a library or a child. */
	const bool other_sources =
		chosen != HELPER_BIT(HELPER_FUNCTIONS) || executable.has_tracepoints;

	if (obstacle(&executable)) {
		say_warning("Nothing could be preloaded into %s, because %s.", command,
			    obstacle(&executable));
		return;
	}
	if (chosen & HELPER_BIT(HELPER_FUNCTIONS) && !executable.calls_function_hooks) {
		if (executable.has_symbols && (empty || other_sources))
			say_warning(
				"The functions of %s were not recorded, because it was not built "
				"with -finstrument-functions.",
				command);
		else if (empty)
			say_warning(
				"No function was recorded. Build the programs that %s runs with "
				"-finstrument-functions.",
				command);
	}
	if (empty && (!(chosen & HELPER_BIT(HELPER_FUNCTIONS)) || executable.calls_function_hooks))
		say_warning("The trace only describes the program: %s made none of the calls that "
			    "were to be recorded.",
			    command);
	if (chosen & HELPER_BIT(HELPER_MALLOC) && executable.defines_malloc)
		say_warning("%s has a malloc of its own, whose calls may be missing.", command);
}
