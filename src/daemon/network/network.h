/* What commands do for sessions that send to a relay. With the lock, which those that wait let go.
 */
#pragma once

#include "daemon/request.h"

/*
 * Makes a spool, with the rights of the session's owner. With `probe`, a relay that refuses is a
 * failure, and one that does not answer a warning. The caller hands it to the session's recorder.
 */
struct outlet *network_open(struct request *request, const struct session *session,
			    const json_t *destination, uint64_t id, bool probe,
			    struct error *error);

/* For one that no recorder took. */
void network_discard(const struct session *session, struct outlet *outlet);

/* The one by which the session's snapshots go to that destination, opened if need be. */
struct outlet *network_for_snapshots(struct request *request, struct session *session,
				     const json_t *destination, bool probe, struct error *error);

/* Waits a few seconds for the relay to acknowledge `only`, or if that is null all of the session.
 */
void network_wait(struct request *request, const struct outlet *only);

/* Says what is still unsent, and why. */
void network_warn(struct request *request, const struct outlet *only);

/* For a session that is finished: nothing more is written, and no later daemon will adopt it. */
void network_end(struct daemon *daemon, struct session *session);

/* Answers `path`, and `url` if there is a destination. */
bool network_answer_path(struct request *request, const json_t *destination, const char *path,
			 struct error *error);

/* A description's `network`. */
json_t *network_describe(const struct session *session);

/* Of destroyed sessions that are still being sent. */
void network_warn_of_background(struct request *request);

/* For a daemon whose sessions have all ended. */
void network_finish(void);
