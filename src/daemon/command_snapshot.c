/* Snapshots of flight recorders. */
#include <stdio.h>
#include <time.h>

#include "daemon/commands.h"

enum {
	MAX_SNAPSHOT_NAME = 200
};

bool command_snapshot_record(struct request *request, struct error *error)
{
	struct session *session = request->session;
	const char *name = "snapshot-1", *output = session->output;
	const time_t now = time(NULL);
	char path[PATH_MAX], date[32] = "";
	uint64_t recorded;
	struct tm local;
	bool taken;

	if (!session->snapshot)
		return fail(
			error, "not-snapshot",
			"session %s writes all its events out; only one created with --snapshot "
			"takes snapshots",
			session->name);
	if (!session->was_started)
		return fail(error, "never-started", "session %s has not been started yet",
			    session->name);
	if (!request_text(request, "name", &name, error) ||
	    !request_text(request, "output", &output, error) ||
	    !check_name("snapshot", name, MAX_SNAPSHOT_NAME, "/", error) ||
	    !request_output(request, output, error))
		return false;

	if (localtime_r(&now, &local))
		strftime(date, sizeof(date), "%Y%m%d-%H%M%S", &local);
	snprintf(path, sizeof(path), "%s/%s-%s-%u", output, name, date, session->snapshot_count++);
	UNLOCKED(request->daemon,
		 taken = recorder_snapshot(session->recorder, path, &recorded, error));
	return taken && request_answer(request, "path", json_string(path), error) &&
	       request_answer(request, "recorded", json_integer((json_int_t)recorded), error);
}
