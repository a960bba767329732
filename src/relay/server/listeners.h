/* The relay's listening sockets. The main thread only. */
#pragma once

#include <netinet/in.h>

#include "relay/server/settings.h"

enum peer_kind {
	PEER_SENDER,
	PEER_VIEWER,
	PEER_KINDS
};

enum {
	MAX_LISTENERS = 48
};

struct listeners {
	size_t count;
	struct listener {
		int socket;
		enum peer_kind kind;
		struct sockaddr_storage address;
		socklen_t address_size;
		const char *option;
	} all[MAX_LISTENERS];
};

/* Binds nothing unless every address is loopback, or there is TLS or --insecure. */
bool listeners_open(struct listeners *listeners, const struct relay_settings *settings,
		    struct error *error);
void listeners_close(struct listeners *listeners);

/* Without the port, and with an IPv4 address in its IPv6 form. */
struct in6_addr host_of(const struct sockaddr_storage *address);
bool is_loopback(const struct sockaddr_storage *address);
