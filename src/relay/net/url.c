#include "relay/net/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#include "base/util.h"

static const struct scheme {
	const char *prefix;
	unsigned ports;
} schemes[] = { { "net://", 2 }, { "net4://", 2 }, { "net6://", 2 },
		{ "tcp://", 1 }, { "tcp4://", 1 }, { "tcp6://", 1 } };

/* Each of these moves `rest` past what it takes, and returns null or what is wrong. */

static const char *take_host(const char **rest, struct url *url)
{
	const bool bracketed = **rest == '[';
	const char *start = *rest + bracketed;
	const size_t size = strcspn(start, bracketed ? "]" : ":/");
	const char *after = start + size;

	if (bracketed && *after++ != ']')
		return "its [ has no ]";
	if (!size)
		return *start == ':' && start[1] == ':'
			       ? "an IPv6 address goes in brackets, as in [::1]"
			       : "it names no host";
	if (size >= sizeof(url->host))
		return "its host's name is too long";
	memcpy(url->host, start, size);
	*rest = after;

	for (size_t i = 0; i < size; i++) {
		if (!isalnum((unsigned char)start[i]) &&
		    !strchr(bracketed ? "-._:%" : "-._", start[i]))
			return "its host has a character that no host name has";
	}
	if (bracketed) {
		char bare[sizeof(url->host)] = "";
		struct in6_addr address;

		memcpy(bare, start, strcspn(url->host, "%"));
		if (inet_pton(AF_INET6, bare, &address) != 1)
			return "what is in its brackets is not an IPv6 address";
	}
	return NULL;
}

/* A port that is left out, as in net://host::5343, keeps its default. */
static const char *take_port(const char **rest, uint16_t *port)
{
	const char *start = *rest + 1;
	const size_t size = strcspn(start, ":/");

	*rest = start + size;
	if (!size)
		return NULL;

	const unsigned long value = strtoul(start, NULL, 10);
	if (strspn(start, "0123456789") != size || !value || value > UINT16_MAX)
		return "a port is a number from 1 to 65535";
	*port = (uint16_t)value;
	return NULL;
}

static const char *take_path(const char *rest, struct url *url)
{
	size_t used = 0;

	for (size_t size; *(rest += strspn(rest, "/")); rest += size) {
		size = strcspn(rest, "/");
		if (size == 1 && rest[0] == '.')
			continue;
		if (size == 2 && !strncmp(rest, "..", 2))
			return "its path must not have .. in it";
		if (used + size + 2 > sizeof(url->path))
			return "its path is too long";
		if (used)
			url->path[used++] = '/';
		memcpy(url->path + used, rest, size);
		used += size;
	}
	for (size_t i = 0; i < used; i++) {
		if (iscntrl((unsigned char)url->path[i]))
			return "its path has a control character";
	}
	return NULL;
}

static const char *take_url(const char *rest, struct url *url)
{
	uint16_t *const ports[] = { &url->port, &url->data_port };
	const struct scheme *scheme = NULL;

	for (size_t i = 0; i < COUNT_OF(schemes); i++) {
		if (!strncasecmp(rest, schemes[i].prefix, strlen(schemes[i].prefix)))
			scheme = &schemes[i];
	}
	if (!scheme)
		return "it must start with net://, net6://, tcp:// or tcp6://";
	rest += strlen(scheme->prefix);

	const char *fault = take_host(&rest, url);
	for (size_t i = 0; !fault && i < COUNT_OF(ports) && i < scheme->ports && *rest == ':'; i++)
		fault = take_port(&rest, ports[i]);
	if (fault)
		return fault;
	if (*rest == ':')
		return "it has too many ports (an IPv6 address goes in brackets, as in [::1])";
	if (*rest && *rest != '/')
		return "only a port or a path may follow its host";
	return take_path(rest, url);
}

bool url_parse(const char *text, uint16_t default_port, struct url *url, struct error *error)
{
	*url = (struct url){ .port = default_port, .data_port = RELAY_DATA_PORT };

	const char *fault = take_url(text, url);
	return !fault || fail(error, "invalid", "the URL '%.600s' is not valid: %s", text, fault);
}
