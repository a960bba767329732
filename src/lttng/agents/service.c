#include "lttng/agents/service.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"
#include "daemon/options.h"
#include "lttng/agents/port.h"

enum {
	MAX_PEERS = 1024,
	MAX_PEERS_OF_A_GUEST = 256, /* A user other than the daemon's. */
	MAX_NAMED = 8,
	REGISTRATION_MS = 5000,
	ACCEPT_PAUSE_MS = 100,
};

enum {
	SLOT_DOORBELL,
	SLOT_LISTENER,
	SLOT_FIRST_PEER,
};

static struct {
	bool transient;
	bool started; /* The daemon has published once. */
	bool running;
	int listener;
	int doorbell;
	struct peer *peers;
	size_t peer_count;
	pthread_cond_t progress;
	struct pollfd slots[SLOT_FIRST_PEER + MAX_PEERS];
} service = { .progress = PTHREAD_COND_INITIALIZER };

struct peer *service_peers(void)
{
	return service.peers;
}

/* Only root's daemon records other users, and only if they can reach its run directory. */
static bool could_record(const struct daemon *daemon, uid_t uid)
{
	char path[sizeof(daemon->rundir_path)];
	struct stat status;

	if (uid == geteuid() || geteuid() != 0)
		return uid == geteuid();
	memcpy(path, daemon->rundir_path, sizeof(path));
	for (char *slash; (slash = strrchr(path, '/')); *slash = '\0')
		if (stat(path, &status) || !(status.st_mode & S_IXOTH))
			return false;
	return true;
}

static bool has_room(uid_t uid)
{
	size_t count = 0;

	LIST_FOR_EACH(peer, service.peers)
		count += peer->uid == uid;
	return service.peer_count < MAX_PEERS && (uid == geteuid() || count < MAX_PEERS_OF_A_GUEST);
}

/* Without the lock, which strangers thus never contend for. Only this thread links peers. */
static struct peer *accept_peer(const struct daemon *daemon, bool *pause)
{
	AUTO_CLOSE int fd = accept4(service.listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	uid_t uid;

	*pause = fd < 0 && errno != EAGAIN && errno != ECONNABORTED;
	if (fd < 0 || !port_peer_uid(fd, &uid) || !could_record(daemon, uid) || !has_room(uid))
		return NULL;

	struct peer *peer = peer_new(fd, uid);
	if (peer)
		fd = -1;
	return peer;
}

static int registration_ms_left(const struct peer *peer)
{
	const uint64_t age = (os_monotonic_ns() - peer->connected_ns) / NS_PER_MS;

	return age < REGISTRATION_MS ? (int)(REGISTRATION_MS - age) : 0;
}

static void advance_peers(const struct daemon *daemon)
{
	const struct pollfd *slot = &service.slots[SLOT_FIRST_PEER];

	for (struct peer **link = &service.peers; *link; slot++) {
		struct peer *peer = *link;

		if (peer_advance(peer, daemon, slot->revents & ~POLLOUT) &&
		    (peer->domain || registration_ms_left(peer))) {
			link = &peer->next;
			continue;
		}
		peer_free(TAKE(*link, peer->next));
		service.peer_count--;
	}
}

/* Returns how long to wait: for ever, unless a peer has yet to register. */
static int fill_slots(void)
{
	struct pollfd *slot = &service.slots[SLOT_FIRST_PEER];
	int timeout = -1;

	LIST_FOR_EACH(peer, service.peers) {
		*slot++ = (struct pollfd){ peer->fd, peer_events(peer), 0 };
		if (!peer->domain && timeout < 0)
			timeout = registration_ms_left(peer);
	}
	return timeout;
}

static void *serve(void *argument)
{
	struct daemon *daemon = argument;
	bool pause = false;
	int timeout = -1;
	eventfd_t rings;

	service.slots[SLOT_DOORBELL] = (struct pollfd){ service.doorbell, POLLIN, 0 };
	for (;;) {
		service.slots[SLOT_LISTENER] =
			(struct pollfd){ pause ? -1 : service.listener, POLLIN, 0 };

		const int ready = poll(service.slots, SLOT_FIRST_PEER + service.peer_count,
				       TAKE(pause, false) ? ACCEPT_PAUSE_MS : timeout);
		const bool knocked = service.slots[SLOT_LISTENER].revents;
		struct peer *newcomer = knocked ? accept_peer(daemon, &pause) : NULL;

		if (knocked && !newcomer && ready == 1 && timeout < 0)
			continue;
		eventfd_read(service.doorbell, &rings);
		pthread_mutex_lock(&daemon->lock);
		advance_peers(daemon);
		if (newcomer) {
			LIST_APPEND(service.peers, newcomer);
			service.peer_count++;
		}
		timeout = fill_slots();
		pthread_cond_broadcast(&service.progress);
		pthread_mutex_unlock(&daemon->lock);
	}
	return NULL;
}

bool service_open(struct daemon *daemon, struct error *error)
{
	pthread_t thread;

	if (service.transient)
		return fail(error, "unsupported",
			    "the daemon of 'furrow record' does not serve logging agents; use a "
			    "session");

	const int listener = port_announce(daemon, error);
	if (listener < 0 || service.running)
		return listener >= 0;

	AUTO_CLOSE int doorbell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	service.listener = listener;
	service.doorbell = doorbell;
	if (doorbell < 0 || (errno = pthread_create(&thread, NULL, serve, daemon)))
		return fail_errno(error, "cannot start the thread for logging agents");
	pthread_detach(thread);
	doorbell = -1;
	service.running = true;
	return true;
}

static bool is_wanted_at_start(const struct daemon *daemon)
{
	LIST_FOR_EACH(session, daemon->sessions)
		FOR_EACH_CHANNEL_OF(channel, &session->selection, false)
			if (channel->rules && channel->rules->domain)
				return true;
	return !strcmp(program_invocation_short_name, "lttng-sessiond");
}

void service_published(struct daemon *daemon)
{
	struct error error;

	LIST_FOR_EACH(peer, service.peers)
		peer->outdated = true;
	if (service.peers)
		eventfd_write(service.doorbell, 1);
	if (TAKE(service.started, true))
		return;
	service.transient = daemon_options.transient;
	if (is_wanted_at_start(daemon) && !service_open(daemon, &error))
		daemon_log("%s", error.message);
}

static bool is_awaited(const struct peer *peer)
{
	return peer_is_busy(peer) && !peer->late;
}

static bool any_awaited(void)
{
	LIST_FOR_EACH(peer, service.peers)
		if (is_awaited(peer))
			return true;
	return false;
}

void service_settle(struct request *request)
{
	struct timespec deadline;
	size_t named = 0;

	if (!any_awaited())
		return;
	eventfd_write(service.doorbell, 1);
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec++;
	while (any_awaited() && !pthread_cond_clockwait(&service.progress, &request->daemon->lock,
							CLOCK_MONOTONIC, &deadline))
		;
	LIST_FOR_EACH(peer, service.peers) {
		if (!is_awaited(peer))
			continue;
		peer->late = true;
		if (named++ < MAX_NAMED)
			warn_user(
				request->warnings,
				"The %s agent of process %u did not answer in time; it will catch "
				"up when it runs.",
				peer->domain->name, peer->pid);
	}
}
