/*
 * What users have asked for, kept in files, so that the next daemon can adopt the sessions of one
 * that was killed. Call with the daemon's lock.
 */
#pragma once

#include "daemon/request.h"

bool store_session(const struct request *request, const struct session *session,
		   struct error *error);

/* Stores it if its counts have grown. A busy one may be half changed, and waits for its release. */
void store_counts(struct daemon *daemon, struct session *session);

/* Each user's current session, and the triggers. */
bool store_daemon(const struct daemon *daemon, struct error *error);

bool store_has_session(const char *folder);
json_t *store_read_session(const char *folder, struct error *error);

/* NULL if there is no such file. */
json_t *store_read_daemon(const struct daemon *daemon);

/* From then on, nobody adopts it. */
void store_remove_session(const struct session *session);
void store_remove_daemon(const struct daemon *daemon);

json_t *store_describe_credentials(const struct credentials *credentials);
void store_read_credentials(const json_t *stored, struct credentials *credentials);
