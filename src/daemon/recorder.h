/*
 * A session's own thread, which reads its rings and writes, with helpers if need be: a slow disk
 * holds up neither commands nor other sessions. Others give it one job at a time. Functions that
 * wait give up when the thread has made no progress for some seconds; call them without the
 * daemon's lock.
 */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "daemon/network/outlet.h"
#include "daemon/rotation.h"
#include "drain/channel.h"
#include "drain/credentials.h"
#include "kernel/wish.h"

struct recorder;
struct tail;

struct recorder_options {
	const char *rundir;
	uint64_t id;
	const char *name;
	const char *output;    /* Null if events stay in the rings. */
	struct outlet *outlet; /* If the output is its tree. A recorder that is made owns it. */
	int64_t created;
	const struct credentials *owner; /* It writes with this user's rights. */
	const char *shm_path;		 /* Optional: the directory in which the rings go. */
	/* Takes over from an earlier daemon, whose journal has the name, the time and the channels.
	 */
	bool adopt, active;
	struct rotation_schedule schedule;
	bool listened; /* Events go to listener_event(). */
};

/* Makes the session's folder and its gate, which is closed. */
struct recorder *recorder_new(const struct recorder_options *options, struct error *error);

/* Removes the folder. The thread ends, at once or when its output lets it go. */
void recorder_free(struct recorder *recorder);

/* Makes this user's rings, or a kernel channel's rings and feed, which may take a while. */
bool recorder_add_channel(struct recorder *recorder, const struct channel_config *config,
			  struct error *error);

/* Takes a copy. After a refusal, the earlier wish holds. Null frees the kernel's buffers. */
bool recorder_set_kernel_wish(struct recorder *recorder, uint64_t channel,
			      const struct kernel_wish *wish, struct error *error);

bool recorder_start(struct recorder *recorder, struct error *error);

/* Closes the gate at once, and waits for no writer. The thread then drains what it finds. */
void recorder_stop(struct recorder *recorder);

/* Waits until all that the rings hold now is in the trace, and the tallies are up to date. */
bool recorder_sync(struct recorder *recorder, struct error *error);

/* With one of its outlets, `path` is relative to the session's folder on that relay. */
bool recorder_snapshot(struct recorder *recorder, struct outlet *outlet, const char *path,
		       uint64_t max_size, uint64_t *recorded, struct error *error);

/* Without `path`, does not wait for the chunk. */
bool recorder_rotate(struct recorder *recorder, char *path, struct error *error);

/*
 * Drains, and archives what has come since the last rotation, if any. `path` is empty if not.
 * Even if that fails, the kernel has nothing of the session afterwards.
 */
bool recorder_finish(struct recorder *recorder, char path[PATH_MAX], struct error *error);

bool recorder_schedule(struct recorder *recorder, struct rotation_schedule schedule,
		       struct error *error);
bool recorder_clear(struct recorder *recorder, struct error *error);
bool recorder_resample_clock(struct recorder *recorder, struct error *error);

/* After this has succeeded, the thread uses no sender any more. */
bool recorder_end_outlets(struct recorder *recorder, struct error *error);

/* These do not wait. */

/* Has each kernel channel write its state dump again. */
void recorder_dump_kernel_state(struct recorder *recorder);

void recorder_attach_tail(struct recorder *recorder, struct tail *tail);

/* Takes over one for snapshots. */
void recorder_add_outlet(struct recorder *recorder, struct outlet *outlet);
struct outlet *recorder_outlets(const struct recorder *recorder);

/* Where the rings are. */
const char *recorder_folder(const struct recorder *recorder);

bool recorder_channel(const struct recorder *recorder, uint64_t id, struct channel_config *config);

struct tally recorder_tally(struct recorder *recorder, uint64_t id);

/* Whether a tail has taken events of a channel that has no output. */
bool recorder_was_tailed(struct recorder *recorder, uint64_t id);

/* How many processes have crashed, as far as the thread has seen. */
uint64_t recorder_crashes(const struct recorder *recorder);

/* The latest failure to write, if there was one, and whether it lasts. */
bool recorder_output_error(struct recorder *recorder, struct error *error, bool *lasting);
