/* What the relay is told by its environment, INI files and command line. The main thread only. */
#pragma once

#include "relay/net/link.h"

/* For setsockopt(); zero leaves the system's choice. */
struct keep_alive {
	bool enabled;
	int idle_s, interval_s, probes;
};

struct relay_settings {
	bool help, version, list_options;
	const char *make_key;

	bool daemonize, background, verbose;
	const char *working_directory;
	const char *output; /* Null for the default. */
	bool group_by_session, disallow_clear;

	const char *control_url, *data_url, *live_url;
	struct link_files tls;
	bool insecure;

	int descriptors; /* Zero for all that the system allows. */
	int timeout_ms;	 /* Zero for the defaults. */
	struct keep_alive keep_alive;
};

/* Reads no file if only help, the version, the options or a key is asked for. */
const struct relay_settings *relay_settings_read(int argc, char **argv, struct error *error);

static inline bool relay_settings_use_tls(const struct relay_settings *settings)
{
	const struct link_files *tls = &settings->tls;

	return tls->shared_key || tls->certificate || tls->private_key || tls->authority;
}

void relay_settings_print_help(void);
void relay_settings_print_names(void);
