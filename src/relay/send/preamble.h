/*
 * What a relay that has lost a session needs before it can use the spool: the metadata of the
 * traces that were open at the spool's oldest position. Each is a file in the spool, which holds
 * the change and is named by its position. The spool's reader only.
 */
#pragma once

#include "relay/change.h"

/* Zeroed memory with `folder` set is an empty one. */
struct preamble {
	int folder; /* The spool's. */
	struct preamble_entry *entries;
	bool incomplete; /* Something could not be noted. */
};

void preamble_load(struct preamble *preamble, uint64_t oldest);
void preamble_free(struct preamble *preamble);

/* Call before a segment is removed, and the second after: a kill between them then costs nothing.
 */
void preamble_absorb(struct preamble *preamble, int segment, uint64_t start, uint64_t end);
void preamble_prune(struct preamble *preamble);

/* Hands over the changes, in parts of at most WIRE_MAX_BLOCK bytes. */
typedef bool preamble_sink(void *context, const void *data, size_t size, struct error *error);
bool preamble_send(const struct preamble *preamble, preamble_sink *sink, void *context,
		   struct error *error);
