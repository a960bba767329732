#include "control/client.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/buffer.h"
#include "base/os.h"
#include "base/rundir.h"
#include "base/util.h"

enum {
	PROTOCOL_VERSION = 1,
	/* A daemon that runs answers `version` at once, and anything else within a minute. */
	GREETING_SECONDS = 5,
	REPLY_SECONDS = 65,
};

#define MAX_REQUEST MIB
#define MAX_REPLY (256 * MIB)

static const char *const error_codes[] = {
	"usage",	   "unsupported",
	"no-session",	   "no-current-session",
	"no-channel",	   "no-context",
	"session-exists",  "channel-exists",
	"rule-exists",	   "context-exists",
	"need-channel",	   "not-snapshot",
	"never-started",   "no-memory",
	"permission",	   "timeout",
	"no-rule",	   "no-trigger",
	"trigger-exists",  "no-output",
	"output-exists",   "no-schedule",
	"schedule-exists", "cannot-rotate",
	"not-active",	   "filter",
	"not-tracked",	   "already-tracked",
	"refused",	   "tls",
	"spool-full",	   "no-event",
};

const char *member_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

json_int_t member_number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool member_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

bool control_is_kernel(const json_t *object)
{
	return !strcmp(member_text(object, "domain"), "kernel");
}

json_t *control_find_channel(const json_t *summary, bool kernel, const char *name)
{
	json_t *channel;
	size_t i;

	json_array_foreach(json_object_get(summary, "channels"), i, channel)
		if (control_is_kernel(channel) == kernel &&
		    !strcmp(member_text(channel, "name"), name))
			return channel;
	return NULL;
}

json_t *control_first_user_channel(const json_t *summary)
{
	json_t *channel;
	size_t i;

	json_array_foreach(json_object_get(summary, "channels"), i, channel)
		if (!control_is_kernel(channel))
			return channel;
	return NULL;
}

static int append(const char *text, size_t size, void *line)
{
	buffer_append(line, text, size);
	return 0;
}

static bool encode(const char *command, json_t *arguments, struct buffer *line, struct error *error)
{
	AUTO_JSON json_t *request = json_pack("{si ss so}", "version", PROTOCOL_VERSION, "command",
					      command, "home", json_string_nocheck(rundir_home()));
	const char *key;
	json_t *value;

	if (!request || (arguments && json_object_update(request, arguments)))
		return fail_memory(error);
	json_object_foreach(request, key, value)
		if (!json_dumpb(value, NULL, 0, JSON_ENCODE_ANY))
			return fail(error, "usage", "the %s '%s' is not valid UTF-8", key,
				    json_is_string(value) ? json_string_value(value) : "...");

	const int failed = json_dump_callback(request, append, line, JSON_COMPACT);
	buffer_append(line, "\n", 1);
	if (failed || line->failed)
		return fail_memory(error);
	return line->size <= MAX_REQUEST || fail(error, "usage", "the request is over 1 MiB");
}

static bool fail_frozen(const struct control *control, int seconds, struct error *error)
{
	char process[40] = "";

	if (control->daemon_pid)
		snprintf(process, sizeof(process), " (process %lld)", control->daemon_pid);
	return fail(error, "timeout",
		    "the session daemon%s did not answer within %d s; if it is stopped, continue "
		    "it with SIGCONT",
		    process, seconds);
}

static bool fail_gone(struct error *error)
{
	return fail(error, CONTROL_NO_DAEMON, "the session daemon ended before it answered");
}

/* Sends `request`, then reads up to the end of a line. */
static bool transfer(const struct control *control, const struct buffer *request, int seconds,
		     struct buffer *reply, struct error *error)
{
	const uint64_t deadline = os_monotonic_ns() + (uint64_t)seconds * NS_PER_S;
	size_t sent = 0;

	while (!reply->size || reply->data[reply->size - 1] != '\n') {
		const bool sending = sent < request->size;
		const uint64_t now = os_monotonic_ns();
		struct pollfd peer = { control->fd, sending ? POLLOUT : POLLIN, 0 };
		char part[16384];

		if (!poll(&peer, 1, now < deadline ? (int)((deadline - now) / NS_PER_MS) : 0))
			return fail_frozen(control, seconds, error);

		const ssize_t count =
			sending ? send(control->fd, request->data + sent, request->size - sent,
				       MSG_DONTWAIT | MSG_NOSIGNAL)
				: recv(control->fd, part, sizeof(part), MSG_DONTWAIT);
		if (count < 0 && (errno == EINTR || errno == EAGAIN))
			continue;
		/* A daemon that turns a client away says why, and hangs up without reading. */
		if (count < 0 && sending && errno == EPIPE) {
			sent = request->size;
			continue;
		}
		if (count <= 0)
			return fail_gone(error);
		if (sending)
			sent += (size_t)count;
		else
			buffer_append(reply, part, (size_t)count);
		if (reply->failed)
			return fail_memory(error);
		if (reply->size > MAX_REPLY)
			return fail(error, "system", "the session daemon's reply is over 256 MiB");
	}
	return true;
}

static bool keep_warnings(struct control *control, const json_t *reply)
{
	json_t *warnings = json_object_get(reply, "warnings");

	if (!json_array_size(warnings))
		return true;
	if (!control->warnings)
		control->warnings = json_array();
	return !json_array_extend(control->warnings, warnings);
}

bool control_accepted(const json_t *reply, struct error *error)
{
	const json_t *refusal = json_object_get(reply, "error");
	const char *code = "system";

	if (!refusal)
		return true;
	for (size_t i = 0; i < COUNT_OF(error_codes); i++)
		if (!strcmp(error_codes[i], member_text(refusal, "code")))
			code = error_codes[i];
	return fail(error, code, "%s", member_text(refusal, "message"));
}

static json_t *exchange(struct control *control, const char *command, json_t *arguments,
			int seconds, struct error *error)
{
	AUTO_BUFFER struct buffer request = { 0 };
	AUTO_BUFFER struct buffer line = { 0 };

	if (!encode(command, arguments, &request, error))
		return NULL;
	if (!transfer(control, &request, seconds, &line, error)) {
		/* A late reply must not pass for the answer to the next request. */
		control_disconnect(control);
		return NULL;
	}

	AUTO_JSON json_t *reply = json_loadb(line.data, line.size, 0, NULL);
	if (!json_is_object(reply))
		fail(error, "system", "the session daemon's reply is not a JSON object");
	else if (!keep_warnings(control, reply))
		fail_memory(error);
	else if (control_accepted(reply, error))
		return TAKE(reply, NULL);
	return NULL;
}

/* An older daemon would pass over a URL or a domain, and do something else than was asked. */
static const char *beyond_daemon(const struct control *control, const json_t *arguments)
{
	if (json_object_get(arguments, "url") && !control->takes_urls)
		return "a relay";
	if (!control->takes_kernel && (control_is_kernel(arguments) ||
				       control_is_kernel(json_object_get(arguments, "condition"))))
		return "the kernel domain";
	return NULL;
}

json_t *control_call(struct control *control, const char *command, json_t *arguments,
		     struct error *error)
{
	const char *feature = beyond_daemon(control, arguments);

	if (feature) {
		fail(error, "unsupported",
		     "the session daemon (process %lld) is too old for %s; save its sessions "
		     "and start it again",
		     control->daemon_pid, feature);
		return NULL;
	}
	return exchange(control, command, arguments, REPLY_SECONDS, error);
}

static bool fail_absent(const char *rundir, struct error *error)
{
	return fail(error, CONTROL_NO_DAEMON, "No session daemon is available in %s", rundir);
}

static bool open_socket(struct control *control, const char *rundir, struct error *error)
{
	AUTO_CLOSE int directory = rundir_open(rundir, false, error);
	if (directory < 0)
		return errno == ENOENT && fail_absent(rundir, error);

	/* A stopped daemon's backlog fills up, and then `connect` waits this long. */
	const struct timeval patience = { .tv_sec = GREETING_SECONDS };
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)))
		return fail_errno(error, "cannot make a socket");

	/* The run directory's own path may be too long for an address. */
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" RUNDIR_SOCKET,
		 directory);
	if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof(address)))) {
		if (errno == ENOENT || errno == ECONNREFUSED)
			return fail_absent(rundir, error);
		if (errno == EAGAIN)
			return fail_frozen(control, GREETING_SECONDS, error);
		return fail_errno(error, "cannot connect to the session daemon in %s", rundir);
	}

	struct ucred peer;
	socklen_t size = sizeof(peer);
	if (!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		control->daemon_pid = peer.pid;
	control->fd = TAKE(fd, -1);
	return true;
}

bool control_connect(struct control *control, const char *rundir, struct error *error)
{
	control_disconnect(control);
	if (!open_socket(control, rundir, error))
		return false;

	/* Also keeps a frozen daemon from carrying out a command after the user saw it fail. */
	AUTO_JSON json_t *reply = exchange(control, "version", NULL, GREETING_SECONDS, error);
	if (!reply)
		control_disconnect(control);
	control->takes_urls = member_flag(reply, "takes_urls");
	control->takes_kernel = member_flag(reply, "takes_kernel");
	return reply;
}

bool control_connect_chosen(struct control *control, struct error *error)
{
	const char *chosen = secure_getenv("FURROW_RUNDIR");
	char rundir[PATH_MAX];

	if (geteuid() != 0 && !(chosen && *chosen)) {
		if (control_connect(control, RUNDIR_SYSTEM, error))
			return true;
		/* A frozen daemon still has this user's sessions; another would hide them. */
		if (!strcmp(error->code, "timeout"))
			return false;
	}
	return rundir_path(rundir, error) && control_connect(control, rundir, error);
}

void control_disconnect(struct control *control)
{
	cleanup_close(&control->fd);
	control->fd = -1;
	control->daemon_pid = 0;
}
