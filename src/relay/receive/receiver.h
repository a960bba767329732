/* The relay's end of a sender's connection. Each call has a thread to itself. */
#pragma once

#include "relay/net/link.h"
#include "relay/store/store.h"

/*
 * Serves one sender until it leaves, errs, is silent for `idle_ms`, or the link is interrupted.
 * All that arrived whole is then in the store. False, with the cause, unless the sender just left.
 */
bool receiver_serve(struct link *link, struct store *store, int idle_ms, struct error *error);
