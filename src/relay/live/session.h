/*
 * What the relay knows of a live session's files. Its sender writes this and its viewers read it,
 * under the session's lock, which nobody holds while talking to a peer. Any thread.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/buffer.h"
#include "ctf/packet.h"
#include "relay/live/live.h"

enum {
	/* Of each: files being written, files that a viewer has yet to hear of, and traces. */
	LIVE_MAX_FILES = 16384,
	/* Finished files that are remembered for viewers that attach at the beginning. */
	LIVE_KEPT_FILES = 1024,
};

/* The stream and event classes of a metadata text, which is the part that should only grow. */
struct declarations {
	size_t size;
	uint64_t hash;
};

struct live_trace {
	TAILQ_ENTRY(live_trace) in_session;
	TAILQ_HEAD(, live_file) files; /* The newest first. */
	char *path;
	uint64_t revision; /* Of the metadata. */
	uint64_t moves;
	struct declarations declared;
	bool expected; /* It is kept even without files. */
	bool closed;   /* Later changes to its path are another trace's. */
	bool gone;
};

/* A run of packets in a stream file. If a finished one goes on after all, that is another run. */
struct live_file {
	TAILQ_ENTRY(live_file) in_session, in_trace;
	struct live_trace *trace;
	uint64_t id;
	unsigned references;
	uint64_t start, end;
	/* The packets before `start` and before `end`. Zeroes, if not known. */
	struct ctf_packet_header before, last;
	uint32_t stream_class, instance;
	bool finished, gone;
	char name[];
};

/* One viewer's place among a session's files. */
struct live_watch {
	TAILQ_ENTRY(live_watch) in_session;
	struct live_session *session;
	uint64_t next_file;
	uint64_t horizon; /* No packet begins before this in a file from `next_file` on. */
	bool overrun;	  /* It has missed a file. */
};

struct live_session {
	/* These never change. */
	struct live *live;
	uint64_t id;
	struct session_identity identity;
	char *folder;

	/* Under the lock of `live`. */
	TAILQ_ENTRY(live_session) in_live;
	unsigned references, senders;
	bool superseded;

	pthread_mutex_t lock;
	TAILQ_HEAD(, live_trace) traces;
	TAILQ_HEAD(, live_file) files; /* By id. */
	TAILQ_HEAD(, live_watch) watches;
	size_t trace_count, open_count, finished_count;
	uint64_t next_file, beacon, changes;
	bool ended;
};

/* A file and its session at one instant. */
struct live_view {
	uint64_t end, revision, moves, changes, horizon;
	bool finished, gone, trace_gone;
	bool settled; /* No change can be on disk that has not been noted. */
	bool news;    /* There are files that the watch has not taken. */
	bool overrun;
};

/* Where a viewer begins to read a file, of which it then holds a reference. */
struct live_start {
	struct live_file *file;
	uint64_t offset;
	struct ctf_packet_header before;
};

/* Tells a file that is being moved or replaced from one that cannot be read. */
struct patience {
	bool failing;
	uint64_t moves, changes;
};

/* live.c */
uint64_t live_new_id(struct live *live);
/* Appends a `struct live_listing` for each session. */
void live_list(struct live *live, struct buffer *listings);
struct live_session *live_hold(struct live *live, uint64_t id);
void live_release(struct live_session *session);

/* session.c */
struct live_session *session_new(const struct session_identity *identity, const char *folder);
void session_free(struct live_session *session);
/* Records a finished file that was on disk before the session joined. */
void session_adopt(struct live_session *session, const char *path, uint64_t size,
		   const struct ctf_packet_header *first);

/*
 * These two append a `struct live_start` for each file that is new to the watch. The second returns
 * whether the session is over.
 */
void session_watch(struct live_session *session, struct live_watch *watch, bool from_beginning,
		   struct buffer *starts);
bool session_take_files(struct live_watch *watch, struct buffer *starts);
void session_unwatch(struct live_watch *watch);

void session_look(struct live_watch *watch, const struct live_file *file, struct live_view *view);
void session_trace_path(struct live_session *session, const struct live_trace *trace, char *path,
			size_t size);
/* Opens `name` in the trace's folder, or returns -1. */
int session_open_file(struct live_session *session, const struct live_trace *trace,
		      const char *name);
/* Makes whatever comes later in an unreadable file a run of its own. */
void session_abandon_file(struct live_session *session, struct live_file *file);
void session_drop_file(struct live_session *session, struct live_file *file);

/* After a failure to read: whether it is worth trying again. `view` is from before the attempt. */
bool patience_lasts(struct patience *patience, const struct live_view *view);

/* Returns the offset of the declarations in `text`. */
size_t declarations_start(const char *text, size_t size);
/* Sets `known` to the declarations of `text`, and returns whether they begin with its old ones. */
bool declarations_update(struct declarations *known, const char *text, size_t size);

/* scan.c: adopts what is in the session's folder. */
void session_scan(struct live_session *session);
