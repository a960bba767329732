/* Addresses as LTTng's users write them. Any thread. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum {
	RELAY_CONTROL_PORT = 5342,
	RELAY_DATA_PORT = 5343,
	RELAY_LIVE_PORT = 5344,
};

struct url {
	char host[256]; /* A name or an address, without brackets. */
	uint16_t port;
	uint16_t data_port; /* Kept for listing: everything goes over `port`. */
	char path[512];	    /* Relative, with no "." or ".." in it; often empty. */
};

/* net[6]://HOST[:PORT[:PORT]][/PATH] or tcp[6]://HOST[:PORT][/PATH]. Resolves nothing. */
bool url_parse(const char *text, uint16_t default_port, struct url *url, struct error *error);
