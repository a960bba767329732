/*
 * Where on the network a session or its snapshots go. It is kept as the JSON object that
 * docs/protocol.md calls `network`, with every member filled in, and never changes. Any thread.
 */
#pragma once

#include <jansson.h>

#include "relay/send/sender.h"

struct request;

/* From a request's members. It is null if they have no `url`. Only `create` has `may_be_live`. */
bool destination_read(const struct request *request, bool may_be_live, json_t **destination,
		      struct error *error);

/* From a stored description, which has its state too. It is null if `stored` is. */
bool destination_restore(const json_t *stored, json_t **destination);

/* All but the identity. The texts are the destination's. */
struct sender_options destination_options(const json_t *destination);

/* Whether this build can send, and the files for TLS are sound. */
bool destination_usable(const json_t *destination, struct error *error);
