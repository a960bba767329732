#include "daemon/server.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/buffer.h"
#include "base/rundir.h"
#include "base/util.h"
#include "daemon/commands.h"

enum {
	MAX_REQUEST = 1 << 20,
	MAX_CONNECTIONS = 256,
	SEND_SECONDS = 10,
};

struct connection {
	struct daemon *daemon;
	struct client client;
};

static _Atomic int connection_count;

static bool set_access(const struct daemon *daemon)
{
	const bool wanted = daemon->group != (gid_t)-1;
	const bool shared = wanted && !fchownat(daemon->rundir, RUNDIR_SOCKET, 0, daemon->group, 0);

	/* A user namespace that does not map the group has no member of it to serve. */
	return (shared == wanted || errno == EINVAL) &&
	       !fchmodat(daemon->rundir, RUNDIR_SOCKET, shared ? 0660 : 0600, 0);
}

int server_listen(const struct daemon *daemon, struct error *error)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	/* By way of the descriptor, since the directory's path may be too long for an address. */
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" RUNDIR_SOCKET,
		 daemon->rundir);
	unlinkat(daemon->rundir, RUNDIR_SOCKET, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    !set_access(daemon) || listen(fd, SOMAXCONN)) {
		fail_errno(error, "cannot listen on %s/" RUNDIR_SOCKET, daemon->rundir_path);
		return -1;
	}
	return TAKE(fd, -1);
}

/* Takes over the reply. */
static bool send_reply(int fd, json_t *reply)
{
	AUTO_FREE char *text = json_dumps(reply, JSON_COMPACT);

	json_decref(reply);
	if (!text)
		return false;

	const size_t size = strlen(text) + 1;
	text[size - 1] = '\n';
	return send(fd, text, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static void refuse(int fd, const char *code, const char *message)
{
	struct error error;

	fail(&error, code, "%s", message);
	send_reply(fd, commands_refusal(&error));
}

static bool answer(const struct connection *connection, const char *line, size_t length)
{
	json_error_t problem;
	AUTO_JSON json_t *message = json_loadb(line, length, JSON_DECODE_ANY, &problem);
	struct error error;

	if (message)
		return send_reply(connection->client.fd,
				  commands_run(connection->daemon, &connection->client, message));
	fail(&error, "usage", "the request is not JSON: %s", problem.text);
	return send_reply(connection->client.fd, commands_refusal(&error));
}

/* Reads until `input` holds a whole line, and returns its length with the newline, or zero. */
static size_t read_line(int fd, struct buffer *input)
{
	for (size_t searched = 0;;) {
		const char *end = input->size > searched ? memchr(input->data + searched, '\n',
								  input->size - searched)
							 : NULL;

		if (end && end - input->data <= MAX_REQUEST)
			return (size_t)(end - input->data) + 1;
		if (input->size > MAX_REQUEST) {
			refuse(fd, "usage", "a request is at most 1 MiB");
			return 0;
		}
		searched = input->size;

		const size_t chunk = 16 << 10;
		if (!buffer_reserve(input, chunk)) {
			refuse(fd, "no-memory", "the daemon is out of memory");
			return 0;
		}

		const ssize_t count = read(fd, input->data + input->size, chunk);
		if (count <= 0)
			return 0;
		input->size += (size_t)count;
	}
}

static void *serve(void *argument)
{
	AUTO_FREE struct connection *connection = argument;
	AUTO_BUFFER struct buffer input = { 0 };

	for (size_t length; (length = read_line(connection->client.fd, &input)) &&
			    answer(connection, input.data, length);) {
		input.size -= length;
		memmove(input.data, input.data + length, input.size);
	}
	close(connection->client.fd);
	connection_count--;
	return NULL;
}

bool server_accept(struct daemon *daemon, int listener)
{
	AUTO_CLOSE int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	const struct timeval patience = { .tv_sec = SEND_SECONDS };
	struct credentials peer;
	pthread_t thread;

	if (fd < 0)
		return errno == EAGAIN || errno == ECONNABORTED || errno == EINTR;
	if (!credentials_of_peer(fd, &peer) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)))
		return true;
	if (peer.uid != geteuid() && peer.uid != 0 &&
	    (daemon->group == (gid_t)-1 || !credentials_in_group(&peer, daemon->group))) {
		refuse(fd, "permission", "this daemon belongs to another user");
		return true;
	}
	if (connection_count >= MAX_CONNECTIONS) {
		refuse(fd, "system", "the daemon has too many connections");
		return true;
	}

	struct connection *connection = malloc(sizeof(*connection));
	if (!connection) {
		refuse(fd, "no-memory", "the daemon is out of memory");
		return false;
	}
	*connection = (struct connection){ daemon, { peer, fd } };
	connection_count++;
	if (pthread_create(&thread, NULL, serve, connection)) {
		connection_count--;
		free(connection);
		refuse(fd, "no-memory", "the daemon cannot start a thread");
		return false;
	}
	pthread_detach(thread);
	fd = -1;
	return true;
}
