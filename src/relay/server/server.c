#include "relay/server/server.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/util.h"
#include "relay/live/live.h"
#include "relay/net/dial.h"
#include "relay/receive/receiver.h"
#include "relay/server/log.h"

enum {
	STACK_SIZE = 512 << 10,
	GREETING_MS = 10 * 1000,
	MOST_STRANGERS = 256,
	PAUSE_MS = 100, /* After accept() has run out of something. */
};

static const struct {
	const char *name;
	long most, descriptors_each;
	int idle_ms;
} kinds[PEER_KINDS] = {
	[PEER_SENDER] = { "sender", 4096, 32, 60 * 1000 },
	/* A viewer is silent for as long as the pager that it prints to is. */
	[PEER_VIEWER] = { "viewer", 256, 32, 3600 * 1000 },
};

enum stage {
	/* It has not passed TLS, or without TLS has said nothing. These have a limit of their own.
	 */
	STRANGER,
	DISMISSED,
	ADMITTED,
	FINISHED,
};

struct connection {
	struct connection *next;
	struct server *server;
	pthread_t thread;
	enum peer_kind kind;
	int socket; /* The thread's, which its link takes. */
	bool secure;
	struct in6_addr host;
	struct address_text peer;

	/* Under the server's lock. */
	enum stage stage;
	int handle; /* A stranger's socket again, by a number that a failed handshake keeps open. */
	struct link *link;
	long neighbours; /* Strangers from its host, itself included. */
};

struct server {
	struct server_parts parts;
	int finished; /* An eventfd: some thread is ready to be joined. */
	long most_strangers, most[PEER_KINDS];

	pthread_mutex_t lock;
	struct connection *connections; /* The oldest first. Only the main thread relinks. */
	long strangers, admitted[PEER_KINDS];
	bool stopping;
};

/* Keeps the counts. Under the lock. */
static void count_stranger(struct connection *connection, int step)
{
	connection->server->strangers += step;
	LIST_FOR_EACH(other, connection->server->connections) {
		if (other != connection && other->stage == STRANGER &&
		    IN6_ARE_ADDR_EQUAL(&other->host, &connection->host)) {
			other->neighbours += step;
			connection->neighbours += step;
		}
	}
}

static void move_on(struct connection *connection, enum stage stage)
{
	if (connection->stage == STRANGER) {
		count_stranger(connection, -1);
		if (stage == DISMISSED)
			shutdown(connection->handle, SHUT_RDWR);
		close(connection->handle);
	}
	connection->server->admitted[connection->kind] +=
		(stage == ADMITTED) - (connection->stage == ADMITTED);
	connection->stage = stage;
}

/* The oldest stranger of the host that has the most, so that a flood displaces only itself. */
static void dismiss_a_stranger(struct server *server)
{
	struct connection *chosen = NULL;

	LIST_FOR_EACH(each, server->connections) {
		if (each->stage == STRANGER && (!chosen || each->neighbours > chosen->neighbours))
			chosen = each;
	}
	if (chosen)
		move_on(chosen, DISMISSED);
}

static int time_limit(const struct server *server, int usual_ms)
{
	return server->parts.settings->timeout_ms ?: usual_ms;
}

static struct link *greet(struct connection *connection, struct error *error)
{
	const struct server *server = connection->server;
	const int limit_ms = SMALLER(time_limit(server, GREETING_MS), GREETING_MS);

	if (connection->secure)
		return link_accept(connection->socket, server->parts.security, limit_ms, error);
	if (wait_for_descriptor(connection->socket, POLLIN, -1, deadline_after(limit_ms)))
		return link_accept(connection->socket, NULL, limit_ms, error);
	close(connection->socket);
	fail(error, "timeout", "it said nothing in time");
	return NULL;
}

/* `link` is null if the greeting failed. */
static bool admit(struct connection *connection, struct link *link, struct error *error)
{
	struct server *server = connection->server;
	const enum peer_kind kind = connection->kind;

	pthread_mutex_lock(&server->lock);
	if (connection->stage == DISMISSED) {
		fail(error, "busy", "more than %ld connections had yet to say who they are",
		     server->most_strangers);
	} else if (link && server->admitted[kind] == server->most[kind]) {
		fail(error, "busy", "refused, since the relay serves at most %ld %ss at once",
		     server->most[kind], kinds[kind].name);
	} else if (link) {
		move_on(connection, ADMITTED);
		connection->link = link;
	}
	pthread_mutex_unlock(&server->lock);
	return connection->link;
}

static bool serve(struct connection *connection, struct link *link, struct error *error)
{
	const struct server_parts *parts = &connection->server->parts;
	const int idle_ms = time_limit(connection->server, kinds[connection->kind].idle_ms);

	if (parts->settings->verbose)
		relay_log("%s %s has connected%s", kinds[connection->kind].name,
			  connection->peer.text, connection->secure ? " with TLS" : "");
	return connection->kind == PEER_SENDER ? receiver_serve(link, parts->store, idle_ms, error)
					       : live_serve(link, parts->live, idle_ms, error);
}

/* The link's own messages start with the peer. */
static void log_failure(const char *kind, const char *peer, const char *message)
{
	if (!strncmp(message, peer, strlen(peer)))
		relay_log("%s %s", kind, message);
	else
		relay_log("%s %s: %s", kind, peer, message);
}

static void *run_connection(void *context)
{
	struct connection *connection = context;
	struct server *server = connection->server;
	const char *name = kinds[connection->kind].name;
	struct error error;

	pthread_setname_np(pthread_self(), name);

	struct link *link = greet(connection, &error);
	const bool clean = admit(connection, link, &error) && serve(connection, link, &error);

	pthread_mutex_lock(&server->lock);
	move_on(connection, FINISHED);
	if (!clean && !server->stopping)
		log_failure(name, connection->peer.text, error.message);
	else if (server->parts.settings->verbose)
		relay_log("%s %s has left", name, connection->peer.text);
	pthread_mutex_unlock(&server->lock);
	link_close(link);
	eventfd_write(server->finished, 1);
	return NULL;
}

/* Viewers know no TLS, so those on this host do without. */
static bool needs_tls(const struct server *server, enum peer_kind kind, int socket,
		      const struct sockaddr_storage *peer)
{
	struct sockaddr_storage own = { 0 };
	socklen_t size = sizeof(own);

	return server->parts.security &&
	       (kind == PEER_SENDER || !is_loopback(peer) ||
		getsockname(socket, (struct sockaddr *)&own, &size) || !is_loopback(&own));
}

static bool start_thread(struct server *server, struct connection *connection)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_mutex_lock(&server->lock);

	const int status =
		pthread_create(&connection->thread, &attributes, run_connection, connection);
	if (!status) {
		LIST_APPEND(server->connections, connection);
		count_stranger(connection, 1);
		if (server->strangers > server->most_strangers)
			dismiss_a_stranger(server);
	}
	pthread_mutex_unlock(&server->lock);
	pthread_attr_destroy(&attributes);
	errno = status;
	return !status;
}

/* False if the relay has run out of something. */
static bool take_connection(struct server *server, const struct listener *listener)
{
	struct sockaddr_storage peer = { 0 };
	socklen_t size = sizeof(peer);
	AUTO_CLOSE int socket = accept4(listener->socket, (struct sockaddr *)&peer, &size,
					SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (socket < 0)
		return errno != EMFILE && errno != ENFILE && errno != ENOBUFS && errno != ENOMEM;

	AUTO_CLOSE int handle = fcntl(socket, F_DUPFD_CLOEXEC, 0);
	struct connection *connection = handle < 0 ? NULL : malloc(sizeof(*connection));
	if (!connection)
		return false;
	*connection =
		(struct connection){ .server = server,
				     .kind = listener->kind,
				     .socket = socket,
				     .secure = needs_tls(server, listener->kind, socket, &peer),
				     .host = host_of(&peer),
				     .peer = address_text((struct sockaddr *)&peer, size),
				     .handle = handle,
				     .neighbours = 1 };
	if (!start_thread(server, connection)) {
		free(connection);
		return false;
	}
	(void)TAKE(socket, -1);
	(void)TAKE(handle, -1);
	return true;
}

static void join_finished(struct server *server)
{
	struct connection *finished = NULL;
	eventfd_t count;

	eventfd_read(server->finished, &count);
	pthread_mutex_lock(&server->lock);
	for (struct connection **link = &server->connections, *each; (each = *link);) {
		if (each->stage == FINISHED) {
			*link = each->next;
			each->next = finished;
			finished = each;
		} else {
			link = &each->next;
		}
	}
	pthread_mutex_unlock(&server->lock);
	for (struct connection *each; (each = finished);) {
		finished = each->next;
		pthread_join(each->thread, NULL);
		free(each);
	}
}

static void end_connections(struct server *server)
{
	pthread_mutex_lock(&server->lock);
	server->stopping = true;
	LIST_FOR_EACH(each, server->connections) {
		if (each->stage == STRANGER)
			move_on(each, DISMISSED);
		else if (each->stage == ADMITTED)
			link_interrupt(each->link);
	}
	pthread_mutex_unlock(&server->lock);
	while (server->connections)
		join_finished(server);
}

/* Connections never take all the descriptors: the sessions' files need most of them. */
static void set_limits(struct server *server)
{
	const long descriptors = sysconf(_SC_OPEN_MAX);

	server->most_strangers = LARGER(1, SMALLER(MOST_STRANGERS, descriptors / 16));
	for (int kind = 0; kind < PEER_KINDS; kind++)
		server->most[kind] = LARGER(
			1, SMALLER(kinds[kind].most, descriptors / kinds[kind].descriptors_each));
	if (server->parts.settings->verbose)
		relay_log("ready for %ld senders and %ld viewers", server->most[PEER_SENDER],
			  server->most[PEER_VIEWER]);
}

bool server_run(const struct server_parts *parts, int stop, struct error *error)
{
	AUTO_CLOSE int finished = eventfd(0, EFD_CLOEXEC);
	struct server server = { .parts = *parts,
				 .finished = finished,
				 .lock = PTHREAD_MUTEX_INITIALIZER };
	struct listeners *listeners = parts->listeners;
	struct pollfd watched[2 + MAX_LISTENERS] = { { .fd = stop, .events = POLLIN },
						     { .fd = finished, .events = POLLIN } };
	struct pollfd *doors = watched + 2;

	if (finished < 0)
		return fail_errno(error, "cannot make an eventfd");
	set_limits(&server);
	for (size_t i = 0; i < listeners->count; i++)
		doors[i] = (struct pollfd){ .fd = listeners->all[i].socket, .events = POLLIN };
	while (!watched[0].revents) {
		if (poll(watched, 2 + listeners->count, -1) < 0)
			continue;
		if (watched[1].revents)
			join_finished(&server);
		for (size_t i = 0; i < listeners->count; i++) {
			if (doors[i].revents && !take_connection(&server, &listeners->all[i])) {
				relay_log("cannot take a connection: %m");
				poll(watched, 1, PAUSE_MS);
			}
		}
	}
	listeners_close(listeners);
	end_connections(&server);
	return true;
}
