#include "relay/server/listeners.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "relay/net/dial.h"
#include "relay/server/log.h"

struct port {
	const char *option, *url;
	uint16_t usual;
	enum peer_kind kind;
};

struct in6_addr host_of(const struct sockaddr_storage *address)
{
	struct in6_addr host = { .s6_addr = { [10] = 0xff, 0xff } };

	if (address->ss_family == AF_INET6)
		return ((const struct sockaddr_in6 *)address)->sin6_addr;
	memcpy(host.s6_addr + 12, &((const struct sockaddr_in *)address)->sin_addr, 4);
	return host;
}

bool is_loopback(const struct sockaddr_storage *address)
{
	const struct in6_addr host = host_of(address);

	return IN6_IS_ADDR_LOOPBACK(&host) ||
	       (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET);
}

static struct address_text name_of(const struct listener *listener)
{
	return address_text((const struct sockaddr *)&listener->address, listener->address_size);
}

static bool add_address(struct listeners *listeners, const struct port *port,
			const struct addrinfo *address, struct error *error)
{
	struct listener added = { .socket = -1,
				  .kind = port->kind,
				  .address_size = address->ai_addrlen,
				  .option = port->option };

	memcpy(&added.address, address->ai_addr, address->ai_addrlen);
	for (size_t i = 0; i < listeners->count; i++) {
		const struct listener *other = &listeners->all[i];

		if (!memcmp(&other->address, &added.address, added.address_size))
			return other->kind == added.kind ||
			       fail(error, "usage", "%s and %s are both %s", other->option,
				    added.option, name_of(other).text);
	}
	if (listeners->count == MAX_LISTENERS)
		return fail(error, "usage", "the relay listens on at most %d addresses",
			    MAX_LISTENERS);
	listeners->all[listeners->count++] = added;
	return true;
}

static bool add_port(struct listeners *listeners, const struct port *port, struct error *error)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *addresses;
	struct url url;
	char number[8];
	bool added = true;

	if (!url_parse(port->url, port->usual, &url, error))
		return false;
	if (*url.path)
		return fail(error, "usage", "%s takes tcp://HOST:PORT, with no path", port->option);
	snprintf(number, sizeof(number), "%u", url.port);

	/* No name gives both loopback addresses, whatever /etc/hosts says. */
	const int status = getaddrinfo(strcasecmp(url.host, "localhost") ? url.host : NULL, number,
				       &hints, &addresses);
	if (status)
		return fail(error, "usage", "%s: cannot look up %s: %s", port->option, url.host,
			    gai_strerror(status));
	for (const struct addrinfo *each = addresses; each && added; each = each->ai_next)
		added = add_address(listeners, port, each, error);
	freeaddrinfo(addresses);
	return added;
}

static bool set_option(int socket, int level, int name, int value)
{
	return !setsockopt(socket, level, name, &value, sizeof(value));
}

/* Connections inherit these. */
static bool keep_alive(int socket, const struct keep_alive *keep)
{
	return !keep->enabled ||
	       (set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1) &&
		(!keep->idle_s || set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, keep->idle_s)) &&
		(!keep->interval_s ||
		 set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, keep->interval_s)) &&
		(!keep->probes || set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, keep->probes)));
}

static bool start_listening(struct listener *listener, const struct keep_alive *keep)
{
	const int family = listener->address.ss_family;
	AUTO_CLOSE int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || !set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) || !keep_alive(fd, keep) ||
	    (family == AF_INET6 && !set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0)) ||
	    bind(fd, (const struct sockaddr *)&listener->address, listener->address_size) ||
	    listen(fd, SOMAXCONN))
		return false;
	listener->socket = TAKE(fd, -1);
	return true;
}

/* A name may have addresses that this host has not, such as ::1 where IPv6 is off. */
static bool has_other_address(const struct listeners *listeners, const struct listener *failed)
{
	for (size_t i = 0; i < listeners->count; i++) {
		const struct listener *other = &listeners->all[i];

		if (other->option == failed->option && (other > failed || other->socket >= 0))
			return true;
	}
	return false;
}

bool listeners_open(struct listeners *listeners, const struct relay_settings *settings,
		    struct error *error)
{
	const struct port ports[] = {
		{ "--control-port", settings->control_url, RELAY_CONTROL_PORT, PEER_SENDER },
		{ "--data-port", settings->data_url, RELAY_DATA_PORT, PEER_SENDER },
		{ "--live-port", settings->live_url, RELAY_LIVE_PORT, PEER_VIEWER },
	};

	for (size_t i = 0; i < COUNT_OF(ports); i++) {
		if (!add_port(listeners, &ports[i], error))
			return false;
	}
	for (size_t i = 0; i < listeners->count; i++) {
		const struct listener *listener = &listeners->all[i];

		if (!is_loopback(&listener->address) && !relay_settings_use_tls(settings) &&
		    !settings->insecure)
			return fail(
				error, "usage",
				"%s: %s is not a loopback address, so it needs TLS. Make a key "
				"with --make-key=FILE, and give --tls-key=FILE to the relay and "
				"its senders; or give --insecure to let anybody in",
				listener->option, name_of(listener).text);
	}
	for (size_t i = 0; i < listeners->count; i++) {
		struct listener *listener = &listeners->all[i];

		if (start_listening(listener, &settings->keep_alive)) {
			if (settings->verbose)
				relay_log("%s is %s", listener->option, name_of(listener).text);
			continue;
		}

		const int cause = errno;
		if ((cause != EADDRNOTAVAIL && cause != EAFNOSUPPORT) ||
		    !has_other_address(listeners, listener))
			return fail(error, "system", "%s: cannot listen on %s: %s",
				    listener->option, name_of(listener).text, strerror(cause));
	}
	return true;
}

void listeners_close(struct listeners *listeners)
{
	while (listeners->count)
		cleanup_close(&listeners->all[--listeners->count].socket);
}
