/* Admits connections within the limits, and gives each a thread. The main thread only. */
#pragma once

#include "relay/server/listeners.h"
#include "relay/store/store.h"

struct server_parts {
	const struct relay_settings *settings;
	struct listeners *listeners;
	struct link_security *security; /* Null without TLS. */
	struct store *store;
	struct live *live;
};

/* Serves until `stop` is readable. Then it closes the listeners, and ends every connection. */
bool server_run(const struct server_parts *parts, int stop, struct error *error);
