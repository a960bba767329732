#include "daemon/commands.h"

#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "config.h"
#include "daemon/kernel/access.h"
#include "daemon/kernel/wishes.h"

enum {
	PROTOCOL_VERSION = 1
};

enum scope {
	SCOPE_DAEMON,
	SCOPE_SESSION,
};

/* What has to be stored afterwards, beside what request_publish() does. */
enum store {
	STORE_NOTHING,
	STORE_SESSION,
	STORE_DAEMON,
};

static const struct command {
	const char *name;
	command_handler *handler;
	enum scope scope;
	enum store store;
	bool takes_kernel;
} commands[] = {
	{ "add-context", command_add_context, SCOPE_SESSION, STORE_NOTHING, true },
	{ "add-trigger", command_add_trigger, SCOPE_DAEMON, STORE_DAEMON, false },
	{ "clear", command_clear, SCOPE_SESSION, STORE_SESSION, false },
	{ "create", command_create, SCOPE_DAEMON, STORE_DAEMON, false },
	{ "describe", command_describe, SCOPE_SESSION, STORE_NOTHING, false },
	{ "destroy", command_destroy, SCOPE_SESSION, STORE_DAEMON, false },
	{ "disable-channel", command_disable_channel, SCOPE_SESSION, STORE_NOTHING, true },
	{ "disable-event", command_disable_event, SCOPE_SESSION, STORE_NOTHING, true },
	{ "disable-rotation", command_disable_rotation, SCOPE_SESSION, STORE_SESSION, false },
	{ "enable-channel", command_enable_channel, SCOPE_SESSION, STORE_SESSION, true },
	{ "enable-event", command_enable_event, SCOPE_SESSION, STORE_NOTHING, true },
	{ "enable-rotation", command_enable_rotation, SCOPE_SESSION, STORE_SESSION, false },
	{ "list", command_list, SCOPE_DAEMON, STORE_NOTHING, false },
	{ "list-events", command_list_events, SCOPE_DAEMON, STORE_NOTHING, true },
	{ "list-triggers", command_list_triggers, SCOPE_DAEMON, STORE_NOTHING, false },
	{ "regenerate", command_regenerate, SCOPE_SESSION, STORE_NOTHING, false },
	{ "remove-trigger", command_remove_trigger, SCOPE_DAEMON, STORE_DAEMON, false },
	{ "rotate", command_rotate, SCOPE_SESSION, STORE_NOTHING, false },
	{ "set-session", command_set_session, SCOPE_SESSION, STORE_DAEMON, false },
	{ "snapshot-add-output", command_snapshot_add_output, SCOPE_SESSION, STORE_SESSION, false },
	{ "snapshot-del-output", command_snapshot_del_output, SCOPE_SESSION, STORE_SESSION, false },
	{ "snapshot-record", command_snapshot_record, SCOPE_SESSION, STORE_SESSION, false },
	{ "start", command_start, SCOPE_SESSION, STORE_NOTHING, false },
	{ "stop", command_stop, SCOPE_SESSION, STORE_NOTHING, false },
	{ "tail", command_tail, SCOPE_SESSION, STORE_NOTHING, false },
	{ "track", command_track, SCOPE_SESSION, STORE_NOTHING, true },
	{ "untrack", command_untrack, SCOPE_SESSION, STORE_NOTHING, true },
	{ "watch", command_watch, SCOPE_DAEMON, STORE_NOTHING, false },
};

static bool take_session(struct request *request, struct error *error)
{
	const struct session *current =
		daemon_current(request->daemon, request->client->credentials.uid, request->home);
	char current_name[sizeof(current->name)];
	const char *name =
		current ? memcpy(current_name, current->name, sizeof(current_name)) : NULL;

	if (!request_text(request, "session", &name, error))
		return false;
	if (!name)
		return fail(error, "no-current-session",
			    "there is no current session; create one, or name one");

	const struct session *wanted = daemon_session(request->daemon, name);
	if (wanted && !wanted->hidden && !request_may_control(request, wanted->owner.uid))
		return fail(error, "permission", "session %s belongs to another user", name);
	request->session = daemon_take_session(request->daemon, name);
	/* It may have been replaced while this waited. */
	if (!request->session || !request_may_control(request, request->session->owner.uid) ||
	    (request->session->hidden && request->client->fd >= 0))
		return fail(error, "no-session", "there is no session named '%s'", name);
	return request_answer(request, "session", json_string(name), error);
}

static bool run_locked(const struct command *command, struct request *request, struct error *error)
{
	struct daemon *daemon = request->daemon;

	pthread_mutex_lock(&daemon->lock);

	const bool done = (!daemon->closing || fail(error, "system", "the daemon is ending")) &&
			  (command->scope != SCOPE_SESSION || take_session(request, error)) &&
			  command->handler(request, error);
	if (!done && request->told_kernel)
		request_remind_kernel(request);
	if (done && command->store == STORE_SESSION)
		request_store(request);
	if (request->session)
		daemon_release_session(daemon, TAKE(request->session, NULL));
	if (done && command->store == STORE_DAEMON && !daemon->adopting)
		request_store(request);
	pthread_mutex_unlock(&daemon->lock);
	return done;
}

static bool admit_domain(const struct command *command, const struct request *request,
			 struct error *error)
{
	if (!request_is_kernel(request))
		return true;
	return command->takes_kernel ? kernel_request_admit(request, error)
				     : fail(error, "usage", "'%s' takes no domain", command->name);
}

static bool dispatch(struct request *request, struct error *error)
{
	uint64_t version = 0;
	const char *name;

	if (!json_is_object(request->arguments))
		return fail(error, "usage", "a request must be a JSON object");
	if (!request_number(request, "version", &version, error) ||
	    !request_required_text(request, "command", &name, error) ||
	    !request_text(request, "home", &request->home, error))
		return false;
	if (version != PROTOCOL_VERSION)
		return fail(error, "unsupported",
			    "furrowd " FURROW_VERSION " speaks version %d of the control protocol",
			    PROTOCOL_VERSION);
	/* Clients take an answer to this as a sign of life, so it waits for no lock. */
	if (!strcmp(name, "version"))
		return request_answer(request, "version", json_string(FURROW_VERSION), error) &&
		       request_answer(request, "pid", json_integer(getpid()), error) &&
		       request_answer(request, "takes_urls", json_true(), error) &&
		       request_answer(request, "takes_kernel", json_true(), error);

	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (!strcmp(commands[i].name, name))
			return admit_domain(&commands[i], request, error) &&
			       run_locked(&commands[i], request, error);
	return fail(error, "unsupported", "furrowd " FURROW_VERSION " has no command '%s'", name);
}

json_t *commands_refusal(const struct error *error)
{
	return json_pack("{s{ssso}}", "error", "code", error->code, "message",
			 json_text(error->message));
}

json_t *commands_run(struct daemon *daemon, const struct client *client, const json_t *message)
{
	AUTO_JSON json_t *reply = json_object();
	AUTO_JSON json_t *warnings = json_array();
	struct request request = { daemon, client, "", message, NULL, reply, warnings, false };
	struct error error;

	if (json_object_set(reply, "warnings", warnings))
		return NULL;
	return dispatch(&request, &error) ? json_incref(reply) : commands_refusal(&error);
}
