/* lttng-crash: `furrow recover` with LTTng's command line. */
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "analysis/recover.h"
#include "base/os.h"
#include "base/util.h"
#include "config.h"

static const struct option options[] = {
	{ "extract", required_argument, NULL, 'x' }, { "viewer", required_argument, NULL, 'e' },
	{ "verbose", no_argument, NULL, 'v' },	     { "version", no_argument, NULL, 'V' },
	{ "help", no_argument, NULL, 'h' },	     { 0 },
};

static const char usage[] =
	"Usage: lttng-crash [--extract=DIR | --viewer=PROGRAM] [--verbose] SHM-PATH\n\n"
	"Shows the events in the ring files that a session with --shm-path left behind, or\n"
	"writes them to DIR as a trace.\n";

static bool extract(const char *rings, const char *output, bool verbose)
{
	struct recovery recovery;
	struct error error;
	const bool whole = recover(rings, output, &recovery, &error);

	if (!whole)
		warnx("%s", error.message);
	if (recovery.damaged)
		warnx("%" PRIu64 " damaged records, stretches or files were left out",
		      recovery.damaged);
	if (verbose)
		warnx("recovered %" PRIu64 " events of %u sessions", recovery.recorded,
		      recovery.sessions);
	return whole;
}

static bool view(char *viewer, char *trace)
{
	int status;
	pid_t pid;

	errno = posix_spawnp(&pid, viewer, NULL, NULL, (char *[]){ viewer, trace, NULL }, environ);
	if (errno) {
		warn("cannot run %s", viewer);
		return false;
	}
	/* Ctrl-C ends the viewer, and this stays to remove the trace. */
	signal(SIGINT, SIG_IGN);
	return waitpid(pid, &status, 0) == pid && !status;
}

int main(int argc, char **argv)
{
	char *output = NULL, *viewer = NULL, temporary[PATH_MAX];
	bool verbose = false;

	for (int key; (key = getopt_long(argc, argv, "x:e:vVh", options, NULL)) != -1;) {
		output = key == 'x' ? optarg : output;
		viewer = key == 'e' ? optarg : viewer;
		verbose |= key == 'v';
		if (key == 'V' || key == 'h')
			return fputs(key == 'h' ? usage
						: "lttng-crash (furrow " FURROW_VERSION ")\n",
				     stdout) < 0;
		if (key == '?')
			return 1;
	}
	if (optind + 1 != argc || (output && !*output)) {
		fputs(usage, stderr);
		return 1;
	}
	if (output)
		return !extract(argv[optind], output, verbose);

	snprintf(temporary, sizeof(temporary), "%s/lttng-crash-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(temporary))
		err(1, "cannot make %s", temporary);

	const bool shown = extract(argv[optind], temporary, verbose) &&
			   view(viewer ?: "babeltrace2", temporary);
	os_remove_tree(AT_FDCWD, temporary);
	return !shown;
}
