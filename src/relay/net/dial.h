/* TCP sockets that never block, and waits on them that end. Any thread. */
#pragma once

#include <sys/socket.h>

#include "relay/net/url.h"

struct address_text {
	char text[272];
};

/* "192.0.2.1:5342", "[::1]:5342", "example.org:5342". */
struct address_text address_text(const struct sockaddr *address, socklen_t size);
struct address_text url_text(const struct url *url);

/* For os_monotonic_ns(). A negative timeout never ends. */
uint64_t deadline_after(int timeout_ms);

/* False with errno: ETIMEDOUT, or ECANCELED if `cancel`, which may be -1, is readable. */
bool wait_for_descriptor(int fd, short events, int cancel, uint64_t deadline);

/* Tries each address of the host. The code is "unreachable" or "interrupted". */
int dial(const struct url *url, int cancel, uint64_t deadline, struct error *error);
