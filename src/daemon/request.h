/*
 * One command being carried out: its arguments and its reply. Handlers run in the thread of their
 * connection, with the daemon's lock.
 */
#pragma once

#include "daemon/daemon.h"
#include "daemon/reply.h"

struct request {
	struct daemon *daemon;
	uid_t uid;
	gid_t gid;
	const char *home;
	const json_t *arguments;
	/* Taken for the command, if its row asks for one. A handler that frees it clears this. */
	struct session *session;
	json_t *reply;
	json_t *warnings;
};

/* Each leaves the value alone if the argument is missing, and fails if it has the wrong type. */
bool request_text(const struct request *request, const char *key, const char **value,
		  struct error *error);
bool request_number(const struct request *request, const char *key, uint64_t *value,
		    struct error *error);
bool request_flag(const struct request *request, const char *key, bool *value, struct error *error);

bool request_required_text(const struct request *request, const char *key, const char **value,
			   struct error *error);

/* An absolute path to a directory, which is made, and which can be written to. */
bool request_output(struct request *request, const char *path, struct error *error);

/* Takes over `value`. */
bool request_answer(struct request *request, const char *key, json_t *value, struct error *error);

/* Publishes the state and, if the session is active, waits for applications to take it up. */
bool request_publish(struct request *request, struct error *error);
