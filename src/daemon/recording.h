/* What a recorder's thread does with a session's rings. That thread only. */
#pragma once

#include "daemon/kernel_feeds.h"
#include "daemon/listener.h"
#include "daemon/network/beacon.h"
#include "daemon/network/outlet.h"
#include "daemon/rotation.h"
#include "daemon/tail/tap.h"
#include "drain/crew.h"
#include "drain/drain.h"
#include "drain/sources.h"

struct recording {
	struct sources sources;
	struct kernel_feeds kernel;
	struct rotation rotation;
	struct outlet *outlet; /* Null unless the output is its tree. */
	struct beacon beacon;
	uint64_t id;
	bool listened; /* Events go to listener_event(). */
	uint64_t bytes_announced;
	_Atomic uint64_t crashes; /* Any thread may read it. */
	struct tap tap;
	struct crew crew;
	struct drain drain;
};

static inline bool recording_is_active(const struct recording *recording)
{
	return LOAD(recording->drain.gate->state) != GATE_CLOSED;
}

static inline struct seen_session recording_session(const struct recording *recording)
{
	return (struct seen_session){ recording->sources.origin->session,
				      recording->sources.owner.uid };
}

/* Otherwise events stay in the rings. */
static inline bool recording_drains(const struct recording *recording)
{
	return recording->sources.output || recording->listened;
}

/*
 * Drains the rings that are filling, and does whatever else is due. Returns when the next thing
 * is, or UINT64_MAX.
 */
uint64_t recording_step(struct recording *recording);

/* Whether writers would be waking the daemon. */
bool recording_is_behind(const struct recording *recording);

/* Drains everything, and brings the tallies up to date. */
/* False if events had to stay in the rings, for want of memory. */
bool recording_sync(struct recording *recording);

/* Drains every ring, with all that the kernel has now, and no more. False like recording_sync(). */
bool recording_flush(struct recording *recording);

/* Gives each trace its metadata, so that it reads even while it has no event. */
void recording_write_metadata(struct recording *recording);

/* For after the chunk has been moved or removed. */
void recording_start_chunk(struct recording *recording);

bool recording_clear(struct recording *recording, struct error *error);

/* Takes the time of day again, and rewrites the metadata with it. */
void recording_resample_clock(struct recording *recording);
