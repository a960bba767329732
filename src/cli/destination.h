/* The options that say where output goes: a directory, or a relay and how to reach it. */
#pragma once

#include "cli/command.h"

/* What `destination_read` goes by, besides --ctrl-url and --data-url. */
#define RELAY_OPTIONS \
	{ "tls-key", 0, KIND_PATH, "FILE", \
	  .help = "The key shared with the relay (default: $FURROW_TLS_KEY)" }, \
		{ "tls-certificate", 0, KIND_PATH, "FILE", .help = "This host's certificate" }, \
		{ "tls-private-key", 0, KIND_PATH, "FILE", .help = "The certificate's key" }, \
		{ "tls-authority", 0, KIND_PATH, "FILE", \
		  .help = "Who signed the relay's certificate" }, \
		{ "compress", .help = "Send with zstd" }, \
		{ "spool", 0, KIND_PATH, "DIR", \
		  .help = "Where unsent data waits (default: ~/.furrow/spool)" }, \
	{ \
		"spool-size", 0, KIND_SIZE, "SIZE", .help = "How much may wait (default: 1G)" \
	}
#define DESTINATION_OPTIONS \
	{ "ctrl-url", 'C', KIND_TEXT, "URL", .help = "A relay, as tcp://HOST[:PORT]" }, \
		{ "data-url", 'D', KIND_TEXT, "URL", .help = "Its data port, with --ctrl-url" }, \
		RELAY_OPTIONS

/*
 * A request's members for `place`, which is a path, a URL or null, and the options above: `output`,
 * a destination on the network, or none. The caller owns the object.
 */
json_t *destination_read(const struct call *call, const char *place, struct error *error);

/* The name of one of the options above that was given, or null. */
const char *destination_option_given(const struct call *call);
