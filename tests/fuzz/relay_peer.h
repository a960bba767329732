/* What the relay's fuzz targets share: a peer that has said its piece, and a session's story. */
#pragma once

#include "fuzz.h"
#include "relay/net/link.h"
#include "relay/store/store.h"

/* Reads as `data`, or as much as a socket holds, and then ends. What is written to it is dropped.
 */
struct link *peer_link(const char *data, size_t size);

/* Some changes of each kind, from a session's start to its end. Null past that. */
const struct change *peer_change(size_t index);

struct session_identity peer_identity(const char *name);

/* Joins that session from its start. */
struct stored_session *peer_join(struct store *store, const char *name);
