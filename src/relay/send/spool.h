/*
 * The changes that a relay has not acknowledged, in files named by their first position. One thread
 * appends and commits, one reads and trims, and any may ask for the positions.
 */
#pragma once

#include <sys/types.h>

#include "relay/send/preamble.h"

struct spool;

struct spool_positions {
	uint64_t oldest;
	uint64_t committed;
	bool ended;   /* CHANGE_END is committed. */
	bool crowded; /* An acknowledgement should not wait. */
};

/*
 * Takes the changes in a folder up to the last whole one, or starts with none if `fresh`. The
 * descriptor must outlive the spool, and `path` names it.
 */
struct spool *spool_open(int folder, const char *path, uint64_t bound, bool fresh,
			 struct error *error);
void spool_close(struct spool *spool);

/* These three are as sender.h has them. The last returns whether the reader has cause to wake. */
const char *spool_end(const struct spool *spool, uint64_t *size);
bool spool_append(struct spool *spool, const struct change *change, bool urgent,
		  struct error *error);
bool spool_commit(struct spool *spool);

struct spool_positions spool_positions(struct spool *spool);

/* Reads from 1 to `size` committed bytes, or returns -1. */
ssize_t spool_read(struct spool *spool, uint64_t position, void *data, size_t size,
		   struct error *error);

/* Removes the files that lie wholly before a position. */
void spool_trim(struct spool *spool, uint64_t acknowledged);

/* For the reader: what must go before the oldest position, to a relay that has nothing. */
const struct preamble *spool_preamble(const struct spool *spool);
