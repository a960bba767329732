/*
 * The sender's end of one connection. Errors have the codes of `sender_status`, and messages that
 * name the relay. One thread.
 */
#pragma once

#include <zstd.h>

#include "relay/net/link.h"
#include "relay/send/preamble.h"
#include "relay/wire.h"

/* Zeroed memory with the first two set is ready for uplink_greet(). */
struct uplink {
	struct link *link;
	const char *url;
	uint64_t acknowledged;

	int keep_alive_ms;
	int64_t heard_at, spoke_at;
	ZSTD_CCtx *zstd;
	uint8_t *block;
	uint8_t input[WIRE_HEADER_SIZE + WIRE_MAX_REFUSAL];
	size_t input_size;
};

/* `position` is where the relay wants to go on. */
bool uplink_greet(struct uplink *uplink, const struct wire_hello *hello, uint64_t *position,
		  struct error *error);

/* After the greeting, if the relay has lost the session: has it begin anew at `position`. */
bool uplink_begin_anew(struct uplink *uplink, const struct preamble *preamble, uint64_t position,
		       struct error *error);

/* Up to WIRE_MAX_BLOCK bytes of changes, cut anywhere. */
bool uplink_send(struct uplink *uplink, const void *data, size_t size, struct error *error);

/* Takes in what the relay has said, without waiting. Fails if it has been silent for too long. */
bool uplink_listen(struct uplink *uplink, struct error *error);

/* These two are for the end of a change only. */
bool uplink_request_sync(struct uplink *uplink, struct error *error);
/* Keeps the link alive, and waits a while for the relay to speak or `wake` to be readable. */
bool uplink_idle(struct uplink *uplink, int wake, struct error *error);

/* Leaves the link open. */
void uplink_free(struct uplink *uplink);
