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

bool command_set_session(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'set-session' is not built yet");
}

bool command_rotate(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'rotate' is not built yet");
}

bool command_enable_rotation(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'enable-rotation' is not built yet");
}

bool command_disable_rotation(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'disable-rotation' is not built yet");
}

bool command_clear(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'clear' is not built yet");
}

bool command_regenerate(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'regenerate' is not built yet");
}

bool command_snapshot_add_output(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'snapshot-add-output' is not built yet");
}

bool command_snapshot_del_output(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'snapshot-del-output' is not built yet");
}
