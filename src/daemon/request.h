/*
 * One command being carried out: its arguments and its reply. Handlers run in the thread of their
 * connection, with the daemon's lock.
 */
#pragma once

#include "daemon/daemon.h"
#include "daemon/reply.h"

struct request {
	struct daemon *daemon;
	const struct client *client;
	const char *home;
	const json_t *arguments;
	/* Taken for the command, if its row asks for one. A handler that frees it clears this. */
	struct session *session;
	json_t *reply;
	json_t *warnings;
	bool told_kernel; /* Of a change, which a refusal has to take back. */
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

/*
 * Publishes the state and, if the session is active, waits for applications to take it up. A
 * request about the kernel tells the kernel instead.
 */
bool request_publish(struct request *request, struct error *error);

/* Brings the kernel in line with the session, after a refusal or a stop. May drop the lock. */
void request_remind_kernel(struct request *request);

/* Whether the client may see and control what belongs to that user. */
static inline bool request_may_control(const struct request *request, uid_t owner)
{
	return request->client->credentials.uid == 0 || request->client->credentials.uid == owner;
}

/* The members of a description that are not about what the session records. */
json_t *request_describe_session(const struct request *request, const struct session *session);
json_t *snapshot_output_describe(const struct snapshot_output *output);

/* Refuses a session that has never been started. */
bool request_was_started(const struct request *request, struct error *error);

/* Stores its session or, if it has none, the daemon. Warns if it cannot. */
void request_store(struct request *request);
