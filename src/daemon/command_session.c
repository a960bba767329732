/* The life of a session: create, start, stop, describe and destroy. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/os.h"
#include "base/util.h"
#include "daemon/commands.h"
#include "daemon/diagnosis/apps.h"
#include "daemon/diagnosis/summary.h"
#include "daemon/network/claims.h"
#include "daemon/network/network.h"
#include "daemon/selection/publish.h"
#include "daemon/store.h"
#include "shm/process_file.h"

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
	char path[PATH_MAX], kernel[PATH_MAX];
	struct error error;
	struct stat status;
	bool found;

	snprintf(path, sizeof(path), "%s/" CHUNK_FOLDER, output);
	snprintf(kernel, sizeof(kernel), "%s/" KERNEL_FOLDER "/metadata", output);
	UNLOCKED(request->daemon, {
		found = credentials_assume(&request->client->credentials, &error) &&
			(!stat(path, &status) || !stat(kernel, &status));
		credentials_restore();
	});
	if (found)
		warn_user(request->warnings,
			  "%s already holds a trace. It is kept, and readers will show it together "
			  "with the new one.",
			  output);
}

static bool check_shm_path(struct request *request, const char *path, struct error *error)
{
	const uid_t uid = request->client->credentials.uid;

	/* The daemon itself makes and removes files there. */
	if (uid != geteuid() && uid != 0)
		return fail(error, "permission", "only root may use --shm-path with root's daemon");
	return request_output(request, path, error);
}

static bool set_output(struct session *session, const char *output, json_t *destination)
{
	char *path = output ? strdup(output) : NULL;

	if (output && !path)
		return false;
	if (!session->snapshot) {
		session->output = path;
		session->network = json_incref(destination);
	} else if (path || destination) {
		session->snapshot_output =
			(struct snapshot_output){ ++session->snapshot_outputs_added, "snapshot-1",
						  path, json_incref(destination), 0 };
	}
	return true;
}

/* Takes over the outlet, if it succeeds. */
static bool make_recorder(struct request *request, struct session *session, struct outlet *outlet,
			  struct error *error)
{
	if (session->snapshot && !crashes_watch(request->daemon, error))
		return false;
	if (outlet && session->network && !(session->output = strdup(outlet->tree)))
		return fail_memory(error);

	const struct recorder_options options = { .rundir = request->daemon->rundir_path,
						  .id = session->id,
						  .name = session->name,
						  .output = session->output,
						  .outlet = session->network ? outlet : NULL,
						  .created = session->created,
						  .owner = &session->owner,
						  .shm_path = session->shm_path,
						  .listened = session->hidden };
	session->recorder = recorder_new(&options, error);
	if (session->recorder && outlet && !session->network)
		recorder_add_outlet(session->recorder, outlet);
	return session->recorder;
}

/* Completes a session that has its name and kind. */
static bool set_up(struct request *request, struct session *session, const char *output,
		   json_t *destination, const char *shm_path, struct error *error)
{
	struct outlet *outlet = NULL;

	if (!set_output(session, output, destination) ||
	    (shm_path && !(session->shm_path = strdup(shm_path))))
		return fail_memory(error);
	session->id = os_unique_id();
	session->owner = request->client->credentials;
	session->created = time(NULL);
	if (destination &&
	    !(outlet = network_open(request, session, destination,
				    session->snapshot ? os_unique_id() : session->id, true, error)))
		return false;
	/* The lock was let go meanwhile. */
	if (!check_new_session(request->daemon, session->name, error) ||
	    !make_recorder(request, session, outlet, error)) {
		if (outlet)
			network_discard(session, outlet);
		return false;
	}
	if (!store_session(request, session, error) ||
	    !request_answer(request, "network", network_describe(session), error))
		return false;
	if (session->hidden)
		return request_answer(request, "id", json_string(id_name(session->id).text), error);
	return daemon_set_current(request->daemon, session->owner.uid, request->home, session) ||
	       fail_memory(error);
}

bool command_create(struct request *request, struct error *error)
{
	struct daemon *daemon = request->daemon;
	const char *name, *output = NULL, *shm_path = NULL;
	bool snapshot = false, hidden = false;
	AUTO_JSON json_t *destination = NULL;

	if (!request_required_text(request, "session", &name, error) ||
	    !request_text(request, "output", &output, error) ||
	    !request_flag(request, "snapshot", &snapshot, error) ||
	    (request->client->fd < 0 && !request_flag(request, "hidden", &hidden, error)) ||
	    (!hidden && !check_name("session", name, MAX_SESSION_NAME, "/", error)) ||
	    !check_new_session(daemon, name, error) ||
	    !destination_read(request, !snapshot, &destination, error) ||
	    !request_text(request, "shm_path", &shm_path, error) ||
	    (shm_path && !check_shm_path(request, shm_path, error)) ||
	    (output && !request_output(request, output, error)))
		return false;
	if (output && !snapshot)
		warn_of_earlier_trace(request, output);
	if (!request_answer(request, "session", json_string(name), error) ||
	    !request_answer(request, "output", output ? json_string(output) : json_null(), error))
		return false;

	struct session *session = calloc(1, sizeof(*session));
	if (!session)
		return fail_memory(error);
	snprintf(session->name, sizeof(session->name), "%s", name);
	session->snapshot = snapshot;
	session->hidden = hidden;
	if (!set_up(request, session, output, destination, shm_path, error)) {
		session_free(session);
		return false;
	}
	LIST_APPEND(daemon->sessions, session);
	daemon->session_count++;
	return true;
}

bool command_set_session(struct request *request, struct error *error)
{
	return daemon_set_current(request->daemon, request->client->credentials.uid, request->home,
				  request->session) ||
	       fail_memory(error);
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
	session->statedump++;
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

static void sync_trace(struct request *request)
{
	struct error delay;
	bool synced;

	UNLOCKED(request->daemon, synced = recorder_sync(request->session->recorder, &delay));
	if (!synced)
		warn_user(request->warnings, "The trace is not complete: %s.", delay.message);
	else if (crashes_settle(request->daemon, request->session, !request->session->active))
		UNLOCKED(request->daemon, recorder_sync(request->session->recorder, &delay));
}

static bool answer_with_summary(struct request *request, bool wait_for_relay, struct error *error)
{
	if (wait_for_relay)
		network_wait(request, NULL);

	json_t *summary = summary_of(request, request->session);
	if (wait_for_relay)
		network_warn(request, NULL);
	return request_answer(request, "summary", summary, error);
}

bool command_stop(struct request *request, struct error *error)
{
	struct session *session = request->session;
	bool wait = true;

	if (!request_flag(request, "wait", &wait, error))
		return false;
	if (TAKE(session->active, false)) {
		recorder_stop(session->recorder);
		request_store(request);
		withdraw(request);
		if (channel_seek(session->selection.channels, true))
			request_remind_kernel(request);
	} else if (!request_answer(request, "already", json_true(), error)) {
		return false;
	}
	if (wait)
		sync_trace(request);
	return answer_with_summary(request, wait, error);
}

bool command_describe(struct request *request, struct error *error)
{
	if (request->session->was_started)
		sync_trace(request);
	return answer_with_summary(request, false, error);
}

static void warn_of_unsaved_events(struct request *request)
{
	const struct session *session = request->session;
	uint64_t bytes = 0;

	LIST_FOR_EACH(channel, session->selection.channels)
		bytes += recorder_tally(session->recorder, channel->config.id).unsaved_bytes;
	if (bytes)
		warn_user(request->warnings,
			  "%" PRIu64
			  " bytes of events were dropped with session %s: no snapshot held them.",
			  bytes, session->name);
}

bool command_destroy(struct request *request, struct error *error)
{
	struct session *session = request->session;
	char chunk[PATH_MAX];
	struct error delay;
	bool finished;

	session->active = false;
	recorder_stop(session->recorder);
	UNLOCKED(request->daemon, finished = recorder_finish(session->recorder, chunk, &delay));
	if (!finished)
		warn_user(request->warnings, "The trace is not complete: %s.", delay.message);
	else if (crashes_settle(request->daemon, session, true))
		sync_trace(request);
	warn_of_unsaved_events(request);
	network_end(request->daemon, session);

	const bool answered =
		answer_with_summary(request, true, error) &&
		(!*chunk || network_answer_path(request, session->network, chunk, error));
	const bool networked = recorder_outlets(session->recorder);
	daemon_remove_session(request->daemon, TAKE(request->session, NULL));
	withdraw(request);
	if (networked)
		UNLOCKED(request->daemon, claims_sweep());
	return answered;
}

bool command_list(struct request *request, struct error *error)
{
	AUTO_JSON json_t *sessions = json_array();

	LIST_FOR_EACH(session, request->daemon->sessions) {
		struct error cause;
		bool lasting;

		if (session->hidden || !request_may_control(request, session->owner.uid))
			continue;
		if (json_array_append_new(sessions, description_of(request, session)))
			return fail_memory(error);
		if (recorder_output_error(session->recorder, &cause, &lasting) && lasting)
			warn_user(request->warnings, "The output of session %s is failing: %s.",
				  session->name, cause.message);
		crashes_warn(request->warnings, session);
	}
	network_warn_of_background(request);
	return request_answer(request, "sessions", json_incref(sessions), error);
}
