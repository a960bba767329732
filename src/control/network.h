/* Destinations on the network, as requests and replies have them. Any thread. */
#pragma once

#include "control/client.h"

/* Where a live session without a URL goes. */
#define NETWORK_LIVE_URL "net://127.0.0.1"

enum {
	NETWORK_LIVE_TIMER = 1000000 /* Microseconds. */
};

/* By its scheme alone. */
bool network_is_url(const char *text);

/* Gives a destination that has a `url` and no `tls` the key that $FURROW_TLS_KEY names, if any. */
bool network_add_default_key(json_t *destination, struct error *error);
