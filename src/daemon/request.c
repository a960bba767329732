#include "daemon/request.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "ctf/folder.h"
#include "daemon/diagnosis/apps.h"
#include "daemon/kernel/wishes.h"
#include "daemon/network/network.h"
#include "daemon/selection/publish.h"
#include "daemon/store.h"

/* Leaves room for the folders and files of a trace. */
enum {
	MAX_OUTPUT_PATH = PATH_MAX - 1024
};

static const json_t *argument(const struct request *request, const char *key)
{
	const json_t *value = json_object_get(request->arguments, key);

	return json_is_null(value) ? NULL : value;
}

bool request_text(const struct request *request, const char *key, const char **value,
		  struct error *error)
{
	const json_t *given = argument(request, key);

	if (given && !json_is_string(given))
		return fail(error, "usage", "'%s' must be a string", key);
	if (given)
		*value = json_string_value(given);
	return true;
}

bool request_required_text(const struct request *request, const char *key, const char **value,
			   struct error *error)
{
	*value = "";
	if (!argument(request, key))
		return fail(error, "usage", "'%s' is missing", key);
	return request_text(request, key, value, error);
}

bool request_number(const struct request *request, const char *key, uint64_t *value,
		    struct error *error)
{
	const json_t *given = argument(request, key);

	if (given && (!json_is_integer(given) || json_integer_value(given) < 0))
		return fail(error, "usage", "'%s' must be a whole number that is not negative",
			    key);
	if (given)
		*value = (uint64_t)json_integer_value(given);
	return true;
}

bool request_flag(const struct request *request, const char *key, bool *value, struct error *error)
{
	const json_t *given = argument(request, key);

	if (given && !json_is_boolean(given))
		return fail(error, "usage", "'%s' must be true or false", key);
	if (given)
		*value = json_is_true(given);
	return true;
}

/* Permissions do not tell: root passes them all, even where nothing can be written. */
static bool try_output(const char *path, struct error *error)
{
	char probe[PATH_MAX];

	if (!make_directories(path, error))
		return false;

	/* A kill could leave a named file behind. But NFS, among others, has no other kind. */
	AUTO_CLOSE int unnamed = open(path, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (unnamed >= 0)
		return true;
	snprintf(probe, sizeof(probe), "%s/.furrow-XXXXXX", path);

	AUTO_CLOSE int fd = mkostemp(probe, O_CLOEXEC);
	if (fd < 0)
		return fail_errno(error, "cannot write to the output directory %s", path);
	unlink(probe);
	return true;
}

bool request_output(struct request *request, const char *path, struct error *error)
{
	const struct credentials *writer =
		request->session ? &request->session->owner : &request->client->credentials;
	bool usable;

	if (*path != '/')
		return fail(error, "usage", "the output directory '%s' is not an absolute path",
			    path);
	if (strlen(path) > MAX_OUTPUT_PATH)
		return fail(error, "usage", "the output directory's path is longer than %d bytes",
			    MAX_OUTPUT_PATH);
	UNLOCKED(request->daemon, {
		usable = credentials_assume(writer, error) && try_output(path, error);
		credentials_restore();
	});
	return usable;
}

bool request_answer(struct request *request, const char *key, json_t *value, struct error *error)
{
	return !json_object_set_new(request->reply, key, value) || fail_memory(error);
}

void request_remind_kernel(struct request *request)
{
	struct error error;
	bool told;

	UNLOCKED(request->daemon, told = kernel_wishes_send(request->session, &error));
	if (!told)
		daemon_log("session %s: %s", request->session->name, error.message);
}

bool request_publish(struct request *request, struct error *error)
{
	struct daemon *daemon = request->daemon;

	if (request_is_kernel(request)) {
		bool told;

		/* Stored last: the next daemon must not ask for what the kernel refuses. */
		request->told_kernel = true;
		UNLOCKED(daemon, told = kernel_wishes_send(request->session, error));
		return told && store_session(request, request->session, error);
	}
	/* Stored first: applications must not be in a channel that the next daemon lacks. */
	if (!store_session(request, request->session, error) || !publish_state(daemon, error))
		return false;
	if (request->session->active)
		UNLOCKED(daemon, apps_wake(daemon->processes, request->warnings));
	domain_provider.settle(request);
	return true;
}

json_t *request_describe_session(const struct request *request, const struct session *session)
{
	const uid_t uid = request->client->credentials.uid;

	const struct snapshot_output *saved = &session->snapshot_output;

	return json_pack("{ss ss? sb sb sb sI ss? so sI so s{sI sI}}", "name", session->name,
			 "shm_path", session->shm_path, "active", session->active, "current",
			 daemon_current(request->daemon, uid, request->home) == session, "snapshot",
			 session->snapshot, "uid", (json_int_t)session->owner.uid, "output",
			 session->snapshot  ? saved->path
			 : session->network ? NULL
					    : session->output,
			 "network", network_describe(session), "created",
			 (json_int_t)session->created, "snapshot_output",
			 saved->id ? snapshot_output_describe(saved) : json_null(), "rotation",
			 "timer", (json_int_t)session->rotation.timer_us, "size",
			 (json_int_t)session->rotation.size);
}

json_t *snapshot_output_describe(const struct snapshot_output *output)
{
	return json_pack("{si ss ss? so sI}", "id", output->id, "name", output->name, "path",
			 output->path, "network",
			 output->network ? json_deep_copy(output->network) : json_null(),
			 "max_size", (json_int_t)output->max_size);
}

bool request_was_started(const struct request *request, struct error *error)
{
	return request->session->was_started ||
	       fail(error, "never-started", "session %s has not been started yet",
		    request->session->name);
}

void request_store(struct request *request)
{
	struct error error;

	if (request->session ? !store_session(request, request->session, &error)
			     : !store_daemon(request->daemon, &error))
		warn_user(request->warnings,
			  "If the daemon is killed, the next will not know of this change: %s.",
			  error.message);
}
