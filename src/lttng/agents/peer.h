/*
 * One agent's connection, and version 2 of LTTng's agent protocol. Nothing here waits, and nothing
 * that an agent sends is trusted. Call with the daemon's lock.
 */
#pragma once

#include "daemon/daemon.h"

enum awaited {
	AWAIT_NOTHING,
	AWAIT_REGISTRATION,
	AWAIT_STATUS,
	AWAIT_LIST_HEADER,
	AWAIT_LIST_NAMES,
};

struct peer {
	struct peer *next;
	int fd;
	uid_t uid;
	uint64_t connected_ns;
	/* What it says of itself. The domain is null until then. */
	const struct domain *domain;
	uint32_t pid;

	bool outdated;	  /* The sessions may have changed since it was last told. */
	bool list_wanted; /* Until `loggers` is fresh. */
	bool late;	  /* A command has waited for it in vain, and no other will. */

	struct buffer loggers; /* Names, each with a terminator. */
	bool loggers_cut;

	json_t *told; /* The rules that it has, or is being sent. Null before the first. */
	struct buffer commands;
	size_t sent;	    /* Of `commands`. */
	size_t command_end; /* Of the one that is being sent. */
	enum awaited awaited;
	uint32_t answer[4];
	size_t received, expected;
};

/* Takes over the descriptor, unless it fails. */
struct peer *peer_new(int fd, uid_t uid);
void peer_free(struct peer *peer);

/* What to poll its descriptor for. */
short peer_events(const struct peer *peer);

/* Reads if `readable`, and sends what is due. False means that the connection must end. */
bool peer_advance(struct peer *peer, const struct daemon *daemon, bool readable);

/* Whether it has registered, and has yet to take up or answer something. */
bool peer_is_busy(const struct peer *peer);
