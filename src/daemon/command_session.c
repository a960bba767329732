/* The life of a session: create, start, stop, describe and destroy. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/os.h"
#include "base/util.h"
#include "daemon/commands.h"
#include "daemon/diagnosis/apps.h"
#include "daemon/diagnosis/summary.h"
#include "daemon/selection/publish.h"

static bool check_new_session(const struct daemon *daemon, const char *name, struct error *error)
{
	if (daemon_session(daemon, name))
		return fail(error, "session-exists", "a session named '%s' already exists", name);
	if (daemon->session_count == MAX_SESSIONS)
		return fail(error, "usage", "a daemon has at most %d sessions", MAX_SESSIONS);
	return !daemon->closing || fail(error, "system", "the daemon is ending");
}

static void warn_of_earlier_trace(struct request *request, const char *output)
{
	char path[PATH_MAX];
	bool found;

	snprintf(path, sizeof(path), "%s/ust", output);
	UNLOCKED(request->daemon, found = !access(path, F_OK));
	if (found)
		warn_user(request->warnings,
			  "%s already holds a trace. It is kept, and readers will show it together "
			  "with the new one.",
			  output);
}

static struct session *new_session(const struct daemon *daemon, const char *name,
				   const char *output, bool snapshot, struct error *error)
{
	struct session *session = calloc(1, sizeof(*session));

	if (!session || !(session->output = strdup(output))) {
		free(session);
		fail_memory(error);
		return NULL;
	}
	session->id = os_unique_id();
	snprintf(session->name, sizeof(session->name), "%s", name);
	session->created = time(NULL);
	session->snapshot = snapshot;

	const struct recorder_options options = { daemon->rundir_path, session->id, name,
						  snapshot ? NULL : output, session->created };
	session->recorder = recorder_new(&options, error);
	if (session->recorder)
		return session;
	session_free(session);
	return NULL;
}

bool command_create(struct request *request, struct error *error)
{
	struct daemon *daemon = request->daemon;
	const char *name, *output;
	bool snapshot = false;

	if (!request_required_text(request, "session", &name, error) ||
	    !request_required_text(request, "output", &output, error) ||
	    !request_flag(request, "snapshot", &snapshot, error) ||
	    !check_name("session", name, MAX_SESSION_NAME, "/", error) ||
	    !check_new_session(daemon, name, error) || !request_output(request, output, error))
		return false;
	warn_of_earlier_trace(request, output);
	/* The lock was let go meanwhile. */
	if (!check_new_session(daemon, name, error) ||
	    !request_answer(request, "session", json_string(name), error) ||
	    !request_answer(request, "output", json_string(output), error))
		return false;

	struct session *session = new_session(daemon, name, output, snapshot, error);
	if (!session)
		return false;
	if (!daemon_set_current(daemon, request->client->credentials.uid, request->home, session)) {
		session_free(session);
		return fail_memory(error);
	}
	LIST_APPEND(daemon->sessions, session);
	daemon->session_count++;
	return true;
}

bool command_start(struct request *request, struct error *error)
{
	struct session *session = request->session;
	bool started;

	if (session->active)
		return request_answer(request, "already", json_true(), error);
	if (!session->selection.channels)
		return fail(error, "need-channel",
			    "session %s has nothing to record; enable an event first",
			    session->name);
	UNLOCKED(request->daemon, started = recorder_start(session->recorder, error));
	if (!started)
		return false;
	/* What dead processes left is not about this session. */
	apps_sweep(request->daemon);

	const bool was_started = TAKE(session->was_started, true);
	session->active = true;
	if (request_publish(request, error))
		return true;
	recorder_stop(session->recorder);
	session->active = false;
	session->was_started = was_started;
	return false;
}

/* Applications need not hear of it for it to hold: the gate is shut. */
static void withdraw(struct request *request)
{
	struct daemon *daemon = request->daemon;
	struct error error;

	if (!publish_state(daemon, &error))
		warn_user(request->warnings, "Applications were not told: %s.", error.message);
	UNLOCKED(daemon, apps_wake(daemon->processes, NULL));
}

static bool answer_with_summary(struct request *request, bool wait, struct error *error)
{
	struct error delay;
	bool synced = true;

	if (wait)
		UNLOCKED(request->daemon,
			 synced = recorder_sync(request->session->recorder, &delay));
	if (!synced)
		warn_user(request->warnings, "The trace is not complete: %s.", delay.message);
	return request_answer(request, "summary", summary_of(request, request->session), error);
}

bool command_stop(struct request *request, struct error *error)
{
	struct session *session = request->session;
	bool wait = true;

	if (!request_flag(request, "wait", &wait, error))
		return false;
	if (TAKE(session->active, false)) {
		recorder_stop(session->recorder);
		withdraw(request);
	} else if (!request_answer(request, "already", json_true(), error)) {
		return false;
	}
	return answer_with_summary(request, wait, error);
}

bool command_describe(struct request *request, struct error *error)
{
	return answer_with_summary(request, request->session->was_started, error);
}

bool command_destroy(struct request *request, struct error *error)
{
	struct session *session = request->session;

	session->active = false;
	recorder_stop(session->recorder);

	const bool answered = answer_with_summary(request, session->was_started, error);
	daemon_remove_session(request->daemon, TAKE(request->session, NULL));
	withdraw(request);
	return answered;
}

bool command_list(struct request *request, struct error *error)
{
	AUTO_JSON json_t *sessions = json_array();

	LIST_FOR_EACH(session, request->daemon->sessions)
		if (json_array_append_new(sessions, description_of(request, session)))
			return fail_memory(error);
	return request_answer(request, "sessions", json_incref(sessions), error);
}
