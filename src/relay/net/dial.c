#include "relay/net/dial.h"

#include <limits.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/os.h"
#include "base/util.h"

struct address_text url_text(const struct url *url)
{
	struct address_text result;

	snprintf(result.text, sizeof(result.text), strchr(url->host, ':') ? "[%s]:%u" : "%s:%u",
		 url->host, url->port);
	return result;
}

struct address_text address_text(const struct sockaddr *address, socklen_t size)
{
	struct url url = { 0 };
	char port[8];

	if (address->sa_family == AF_UNIX ||
	    getnameinfo(address, size, url.host, sizeof(url.host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV))
		return (struct address_text){ "the peer" };
	url.port = (uint16_t)strtoul(port, NULL, 10);
	return url_text(&url);
}

uint64_t deadline_after(int timeout_ms)
{
	return timeout_ms < 0 ? UINT64_MAX : os_monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;
}

bool wait_for_descriptor(int fd, short events, int cancel, uint64_t deadline)
{
	struct pollfd watched[] = { { .fd = fd, .events = events },
				    { .fd = cancel, .events = POLLIN } };

	for (uint64_t now; (now = os_monotonic_ns()) < deadline;) {
		const uint64_t left_ms = (deadline - now) / NS_PER_MS + 1;
		const int ready = poll(watched, COUNT_OF(watched), (int)SMALLER(left_ms, INT_MAX));

		if (ready < 0 && errno != EINTR)
			return false;
		if (ready > 0) {
			errno = ECANCELED;
			return !watched[1].revents;
		}
	}
	errno = ETIMEDOUT;
	return false;
}

/* getaddrinfo() cannot be interrupted, so it runs in a thread that its caller may abandon. */
struct lookup {
	atomic_int users;
	int done;
	struct url url;
	atomic_int status;
	struct addrinfo *addresses;
};

static void release_lookup(struct lookup *lookup)
{
	if (atomic_fetch_sub(&lookup->users, 1) > 1)
		return;
	if (lookup->addresses)
		freeaddrinfo(lookup->addresses);
	cleanup_close(&lookup->done);
	free(lookup);
}

static int look_up(const struct url *url, int flags, struct addrinfo **addresses)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = flags };
	char port[8];

	snprintf(port, sizeof(port), "%u", url->port);
	return getaddrinfo(url->host, port, &hints, addresses);
}

static void *run_lookup(void *context)
{
	struct lookup *lookup = context;

	lookup->status = look_up(&lookup->url, 0, &lookup->addresses);
	eventfd_write(lookup->done, 1);
	release_lookup(lookup);
	return NULL;
}

static struct addrinfo *resolve(const struct url *url, int cancel, uint64_t deadline,
				struct error *error)
{
	struct addrinfo *addresses = NULL;
	pthread_t thread;

	if (!look_up(url, AI_NUMERICHOST, &addresses))
		return addresses;

	struct lookup *lookup = malloc(sizeof(*lookup));
	if (!lookup) {
		fail_memory(error);
		return NULL;
	}
	*lookup = (struct lookup){ .users = 2, .done = eventfd(0, EFD_CLOEXEC), .url = *url };
	if (lookup->done < 0 || (errno = pthread_create(&thread, NULL, run_lookup, lookup))) {
		fail(error, "unreachable", "cannot look up %s: %m", url->host);
		cleanup_close(&lookup->done);
		free(lookup);
		return NULL;
	}
	pthread_detach(thread);
	if (!wait_for_descriptor(lookup->done, POLLIN, cancel, deadline))
		fail(error, errno == ECANCELED ? "interrupted" : "unreachable",
		     "cannot look up %s: %m", url->host);
	else if (lookup->status)
		fail(error, "unreachable", "cannot look up %s: %s", url->host,
		     gai_strerror(lookup->status));
	else
		addresses = TAKE(lookup->addresses, NULL);
	release_lookup(lookup);
	return addresses;
}

/* TCP lets a socket connect to itself, which would keep a local relay from its port. */
static bool is_own_peer(int fd, const struct addrinfo *address)
{
	struct sockaddr_storage own;
	socklen_t size = sizeof(own);

	return !getsockname(fd, (struct sockaddr *)&own, &size) && size == address->ai_addrlen &&
	       !memcmp(&own, address->ai_addr, size);
}

static int connect_to(const struct addrinfo *address, int cancel, uint64_t deadline)
{
	AUTO_CLOSE int fd =
		socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int problem = 0;
	socklen_t size = sizeof(problem);

	if (fd < 0 ||
	    (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS) ||
	    !wait_for_descriptor(fd, POLLOUT, cancel, deadline) ||
	    getsockopt(fd, SOL_SOCKET, SO_ERROR, &problem, &size) < 0)
		return -1;
	if (!problem && is_own_peer(fd, address)) {
		setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
			   sizeof(struct linger));
		problem = ECONNREFUSED;
	}
	errno = problem;
	return problem ? -1 : TAKE(fd, -1);
}

int dial(const struct url *url, int cancel, uint64_t deadline, struct error *error)
{
	struct addrinfo *addresses = resolve(url, cancel, deadline, error);
	int fd = -1;

	if (!addresses)
		return -1;
	for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
		/* An address that stays silent must leave time for the next. */
		const uint64_t now = os_monotonic_ns();
		const bool halve = address->ai_next && now < deadline;

		fd = connect_to(address, cancel, halve ? now + (deadline - now) / 2 : deadline);
		if (fd >= 0 || errno == ECANCELED)
			break;
	}
	if (fd < 0)
		fail(error, errno == ECANCELED ? "interrupted" : "unreachable",
		     "cannot connect to %s: %m", url_text(url).text);
	freeaddrinfo(addresses);
	return fd;
}
