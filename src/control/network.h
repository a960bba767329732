/* Destinations on the network, as requests and replies have them. Any thread. */
#pragma once

#include "control/client.h"
#include "relay/net/url.h"

/* Where a live session without a URL goes. */
#define NETWORK_LIVE_URL "net://127.0.0.1"

enum {
	NETWORK_LIVE_TIMER = 1000000 /* Microseconds. */
};

/* By its scheme alone. */
bool network_is_url(const char *text);

/* Gives a destination that has a `url` and no `tls` the key that $FURROW_TLS_KEY names, if any. */
bool network_add_default_key(json_t *destination, struct error *error);

/* Reads a destination's `url`, with the data port of its `data_url` if it has one. */
bool network_address(const json_t *destination, struct url *url, struct error *error);

struct network_text {
	char text[sizeof(struct url) + 64];
};

/* An IPv6 address gets brackets. */
struct network_text network_host(const struct url *url);

/* As LTTng lists them: tcp4://HOST:PORT/PATH. Empty for what is no destination. */
struct network_text network_control_url(const json_t *destination);
struct network_text network_data_url(const json_t *destination);

/* As LTTng lists a session's output: tcp4://HOST:PORT/PATH [data: PORT]. */
struct network_text network_output(const json_t *destination);

/* The `network` of a summary or a snapshot output; null if that is local. */
json_t *network_of(const json_t *owner);
