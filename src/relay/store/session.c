#include "relay/store/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"
#include "relay/live/live.h"
#include "relay/store/stream.h"

/* The most that goes unsynced, and so the most that is ever replayed. */
#define WINDOW (256 * MIB)

/* A stand-in costs a write for every 4 MiB, and after a skip its size is only the sender's word. */
#define LARGEST_STAND_IN (256 * GIB)
#define LARGEST_SKIP (UINT64_C(1) << 60)

/* Not "metadata", or readers would take the copies for traces. */
#define SPARE_NAME "metadata.spare"

struct path {
	char text[TREE_PATH_SIZE];
};

/* Relative to the output. `name` is optional. */
static struct path in_output(const struct stored_session *session, const char *path,
			     const char *name)
{
	struct path whole;

	snprintf(whole.text, sizeof(whole.text), "%s/%s%s%s", session->folder, path,
		 name ? "/" : "", name ? name : "");
	return whole;
}

/* Relative to the state folder. */
static struct path in_spares(const struct stored_session *session, const char *path)
{
	struct path whole;

	snprintf(whole.text, sizeof(whole.text), "%s" SPARES_SUFFIX "/%s", session->key, path);
	return whole;
}

static void tell_viewers(const struct stored_session *session, const struct change *change)
{
	if (session->live)
		live_note(session->live, change);
}

static bool record_progress(struct stored_session *session, uint64_t reach, struct error *error)
{
	const struct progress progress = { session->position, LARGER(reach, session->replay_end),
					   session->ended };

	if (session->sync_failed)
		return fail(error, "system", "an earlier sync of %s failed", session->folder);
	if (progress.position == session->recorded.position &&
	    progress.reach == session->recorded.reach)
		return true;
	session->sync_failed = true;
	if (!unsynced_flush(&session->unsynced, session->output, error))
		return false;
	if (!record_update(session->record, &progress))
		return fail_errno(error, "cannot record how far %s has come", session->folder);
	session->sync_failed = false;
	session->recorded = progress;
	return true;
}

/* No replay will start before this point. */
static bool checkpoint(struct stored_session *session, struct error *error)
{
	return record_progress(session, session->position + (session->ended ? 0 : WINDOW), error);
}

/* Makes the session's folder if it is not there. The mark keeps other sessions out for good. */
static bool make_folder(struct stored_session *session, struct error *error)
{
	AUTO_CLOSE int folder = tree_open(session->output, session->folder, true);

	if (folder >= 0 && tree_has(folder, SESSION_MARK))
		return true;

	AUTO_CLOSE int mark =
		folder < 0 ? -1
			   : openat(folder, SESSION_MARK, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				    TREE_FILE_MODE);
	if (mark < 0)
		return fail_errno(error, "cannot make the folder %s", session->folder);
	return unsynced_parents(&session->unsynced, in_output(session, SESSION_MARK, NULL).text,
				error);
}

/* Opens the folder that has `path`, which is relative to the output, and makes it if need be. */
static int make_parent(struct stored_session *session, const char *path, const char **name,
		       struct error *error)
{
	int folder = tree_open_parent(session->output, path, false, name);

	if (folder < 0 && errno == ENOENT) {
		if (!make_folder(session, error))
			return -1;
		folder = tree_open_parent(session->output, path, true, name);
	}
	if (folder < 0)
		fail_errno(error, "cannot make the folder for %s", path);
	return folder;
}

/* A session can do without its spares, until somebody removes a trace that is being written. */
static void keep_spare(const struct stored_session *session, const struct change *change)
{
	AUTO_CLOSE int folder =
		tree_open(session->state, in_spares(session, change->path).text, true);

	if (folder < 0)
		return;
	/* ext4 writes a file out at once if it is renamed over another. */
	unlinkat(folder, SPARE_NAME, 0);
	tree_replace_file(folder, SPARE_NAME, change->data, change->size, false);
}

static void drop_spares(const struct stored_session *session, const char *path)
{
	const struct path spares = in_spares(session, path);
	const char *name;
	AUTO_CLOSE int folder = tree_open_parent(session->state, spares.text, false, &name);

	if (folder >= 0)
		os_remove_tree(folder, name);
}

/* `folder` has the stream file `path`, and has lost its metadata. */
static bool restore_metadata(struct stored_session *session, int folder, const char *path,
			     struct error *error)
{
	const struct path spare = in_spares(session, path);
	const char *name;
	struct stat status;
	AUTO_CLOSE int spares = tree_open_parent(session->state, spare.text, false, &name);
	AUTO_CLOSE int fd = spares < 0 ? -1 : os_open_regular(spares, SPARE_NAME, O_RDONLY);

	if (fd < 0 || fstat(fd, &status) || !status.st_size || status.st_size > CHANGE_MAX_METADATA)
		return true;

	const size_t size = (size_t)status.st_size;
	AUTO_FREE char *text = malloc(size);
	if (!text)
		return fail_memory(error);
	if (read(fd, text, size) != status.st_size ||
	    !tree_replace_file(folder, "metadata", text, size, true))
		return fail_errno(error, "cannot put back the metadata for %s/%s", session->folder,
				  path);
	return unsynced_parents(&session->unsynced, in_output(session, path, NULL).text, error);
}

static bool apply_metadata(struct stored_session *session, const struct change *change,
			   struct error *error)
{
	const struct path path = in_output(session, change->path, "metadata");
	const char *name;

	/* Older metadata must never be replayed over newer, which packets may need. */
	if (unsynced_find(&session->unsynced, path.text) && !checkpoint(session, error))
		return false;

	AUTO_CLOSE int folder = make_parent(session, path.text, &name, error);
	if (folder < 0 || !unsynced_file(&session->unsynced, path.text, true, error) ||
	    !unsynced_parents(&session->unsynced, path.text, error))
		return false;
	if (!tree_replace_file(folder, name, change->data, change->size, tree_has(folder, name)))
		return fail_errno(error, "cannot write %s", path.text);
	keep_spare(session, change);
	return true;
}

/* The sender goes on at its own offsets, so the new file gets a stand-in for what is gone. */
static int replace_lost_stream(struct stored_session *session, int folder, const char *name,
			       const struct change *change, struct error *error)
{
	if (change->value > LARGEST_STAND_IN) {
		fail(error, "limit", "%s/%s is gone, and was too large to go on without",
		     session->folder, change->path);
		return -1;
	}
	if (!checkpoint(session, error))
		return -1;

	AUTO_CLOSE int fd = tree_begin_file(folder);
	if (fd < 0 ||
	    !tree_finish_file(folder, name, stream_fill_gap(fd, change) && !fdatasync(fd))) {
		fail_errno(error, "cannot write %s/%s", session->folder, change->path);
		return -1;
	}
	if (!session->skipped)
		store_warn(session->options,
			   "%s/%s was removed while it was being written; it goes on without its "
			   "first "
			   "%" PRIu64 " bytes",
			   session->folder, change->path, change->value);
	return TAKE(fd, -1);
}

static struct touched *open_stream(struct stored_session *session, const char *path,
				   const struct change *change, struct error *error)
{
	const char *name;
	struct stat status;
	AUTO_CLOSE int folder = make_parent(session, path, &name, error);
	AUTO_CLOSE int fd = -1;
	bool is_new = !change->value;

	if (folder < 0 || (!tree_has(folder, "metadata") &&
			   !restore_metadata(session, folder, change->path, error)))
		return NULL;
	if (is_new) {
		/* Whoever is reading the old file keeps it. */
		unlinkat(folder, name, 0);
		fd = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, TREE_FILE_MODE);
	} else {
		fd = os_open_regular(folder, name, O_RDWR);
		is_new = fd < 0 ? errno == ENOENT : !fstat(fd, &status) && !status.st_size;
		if (is_new) {
			cleanup_close(&fd);
			fd = replace_lost_stream(session, folder, name, change, error);
			if (fd < 0)
				return NULL;
		}
	}
	if (fd < 0) {
		fail_errno(error, "cannot open %s", path);
		return NULL;
	}
	/* A replay starts with the stand-in, if a relay was killed before it had synced that. */
	if ((is_new || session->position == session->joined_at) &&
	    !unsynced_parents(&session->unsynced, path, error))
		return NULL;

	struct touched *file = unsynced_file(&session->unsynced, path, change->value, error);
	if (file)
		unsynced_keep_open(&session->unsynced, file, TAKE(fd, -1));
	return file;
}

static bool apply_packets(struct stored_session *session, const struct change *change,
			  struct error *error)
{
	const struct path path = in_output(session, change->path, NULL);
	const struct touched *file = unsynced_find(&session->unsynced, path.text);
	struct stat status;

	if (change->value > session->position)
		return fail(error, "protocol", "packets for %s start past all that was sent",
			    path.text);
	if (!stream_check(change, error))
		return false;
	if (!change->value && file && file->pinned && !checkpoint(session, error))
		return false;
	if (!change->value || !file || file->fd < 0 || fstat(file->fd, &status) ||
	    !status.st_nlink || !status.st_size) {
		file = open_stream(session, path.text, change, error);
		if (!file)
			return false;
		if (fstat(file->fd, &status))
			return fail_errno(error, "cannot open %s", path.text);
	}

	const uint64_t size = (uint64_t)status.st_size;
	if (size < change->value ||
	    (size > change->value && session->position >= session->replay_end))
		return fail(error, "protocol",
			    "%s has %" PRIu64
			    " bytes on the relay, but its next packet is for %" PRIu64
			    "; if something else changed the file, move it out of the trace",
			    path.text, size, change->value);
	return stream_write(file->fd, size, change) ||
	       fail_errno(error, "cannot write %s", path.text);
}

/* Moves `name` to `target`, or else to a neighbour, which `target` then names. */
static bool move_beside(struct stored_session *session, int folder, const char *name,
			struct path *target, struct error *error)
{
	const char *wanted;
	char free_name[256];
	AUTO_CLOSE int destination = make_parent(session, target->text, &wanted, error);

	if (destination < 0)
		return false;
	for (unsigned number = 0; number < TREE_MAX_NEIGHBOURS; number++) {
		tree_neighbour(wanted, number, free_name);
		if (tree_has(destination, free_name))
			continue;

		const size_t kept = (size_t)(wanted - target->text);
		snprintf(target->text + kept, sizeof(target->text) - kept, "%s", free_name);
		return !renameat(folder, name, destination, free_name) ||
		       fail_errno(error, "cannot move %s to %s", name, target->text);
	}
	return fail(error, "limit", "the relay has too many folders named %s", target->text);
}

/* Readers would take a folder that has any other "metadata" in it for a damaged trace. */
static bool check_path(const char *path, struct error *error)
{
	if (strlen(path) > CHANGE_MAX_PATH)
		return fail(error, "protocol", "a path is too long");
	if (!tree_check_path(path, "a path", error))
		return false;
	for (const char *name = path; name; name = strchr(name, '/')) {
		name += *name == '/';
		if (tree_is_within(name, "metadata"))
			return fail(error, "protocol", "a path has a part named metadata: %s",
				    path);
	}
	return true;
}

/* If the folder is not there, this is a replay or somebody has taken it. Neither is a fault. */
static bool apply_move(struct stored_session *session, const struct change *change,
		       struct error *error)
{
	const struct path path = in_output(session, change->path, NULL);
	char wanted[CHANGE_MAX_PATH + 1] = "";
	const char *name;

	if (!change->size || change->size > CHANGE_MAX_PATH ||
	    memchr(change->data, '\0', change->size))
		return fail(error, "protocol", "a move has no proper target");
	memcpy(wanted, change->data, change->size);
	if (!check_path(wanted, error))
		return false;
	if (tree_is_within(wanted, change->path))
		return fail(error, "protocol", "%s cannot be moved into itself", path.text);

	struct path target = in_output(session, wanted, NULL);
	AUTO_CLOSE int folder = tree_open_parent(session->output, path.text, false, &name);
	if (folder < 0 && errno != ENOENT)
		return fail_errno(error, "cannot move %s", path.text);
	if (folder >= 0 && tree_has(folder, name) &&
	    !move_beside(session, folder, name, &target, error))
		return false;
	drop_spares(session, change->path);

	const char *moved = target.text + strlen(session->folder) + 1;
	tell_viewers(session,
		     &(struct change){ CHANGE_MOVE, 0, change->path, moved, strlen(moved) });
	return unsynced_parents(&session->unsynced, target.text, error) &&
	       unsynced_parents(&session->unsynced, path.text, error);
}

static bool apply_remove(struct stored_session *session, const struct change *change,
			 struct error *error)
{
	const struct path path = in_output(session, change->path, NULL);
	const char *name;
	AUTO_CLOSE int folder = tree_open_parent(session->output, path.text, false, &name);

	if (folder < 0 && errno != ENOENT)
		return fail_errno(error, "cannot remove %s", path.text);
	if (folder >= 0 && !session->options->disallow_clear)
		os_remove_tree(folder, name);
	/* What may not or cannot be removed must still make way for the next trace. */
	if (folder >= 0 && tree_has(folder, name)) {
		struct path aside = path;

		strncat(aside.text, ".kept", sizeof(aside.text) - strlen(aside.text) - 1);
		if (!move_beside(session, folder, name, &aside, error))
			return false;
		store_warn(session->options, "%s was not removed, and is now %s: %s", path.text,
			   aside.text,
			   session->options->disallow_clear ? "clearing is not allowed"
							    : "a part of it cannot be removed");
	}
	drop_spares(session, change->path);
	return unsynced_parents(&session->unsynced, path.text, error);
}

static bool apply_seal(struct stored_session *session, const struct change *change,
		       struct error *error)
{
	(void)error;
	drop_spares(session, change->path);
	return true;
}

static bool apply_end(struct stored_session *session, const struct change *change,
		      struct error *error)
{
	char spares[RECORD_KEY_SIZE + sizeof(SPARES_SUFFIX)];

	(void)change, (void)error;
	snprintf(spares, sizeof(spares), "%s" SPARES_SUFFIX, session->key);
	os_remove_tree(session->state, spares);
	store_drop_if_empty(session);
	session->ended = true;
	return true;
}

static const struct {
	bool (*apply)(struct stored_session *, const struct change *, struct error *);
	bool has_path;
	bool stands_alone; /* It has a checkpoint on each side. */
} kinds[CHANGE_KINDS] = {
	[CHANGE_METADATA] = { apply_metadata, true, false },
	[CHANGE_PACKETS] = { apply_packets, true, false },
	[CHANGE_MOVE] = { apply_move, true, true },
	[CHANGE_REMOVE] = { apply_remove, true, true },
	[CHANGE_BEACON] = { NULL, false, false },
	[CHANGE_SEAL] = { apply_seal, true, false },
	[CHANGE_END] = { apply_end, false, false },
};

bool store_apply(struct stored_session *session, const struct change *change, struct error *error)
{
	if (!change->kind || change->kind >= CHANGE_KINDS)
		return fail(error, "protocol", "a change is of the unknown kind %u", change->kind);
	if (session->ended)
		return fail(error, "protocol", "a change came after the end of the session");
	if (kinds[change->kind].has_path && !check_path(change->path, error))
		return false;

	const bool alone = kinds[change->kind].stands_alone;
	if ((alone || session->position >= session->recorded.reach ||
	     !unsynced_has_room(&session->unsynced)) &&
	    !checkpoint(session, error))
		return false;
	if (kinds[change->kind].apply && !kinds[change->kind].apply(session, change, error)) {
		/* Unless it was refused, a part of it may have been done. */
		if (strcmp(error->code, "protocol") != 0)
			session->replay_end = LARGER(session->replay_end, session->position + 1);
		return false;
	}
	session->position += CHANGE_HEADER_SIZE + strlen(change->path) + change->size;
	/* A move has told them itself, of the name that it took. */
	if (change->kind != CHANGE_MOVE)
		tell_viewers(session, change);
	return !alone || checkpoint(session, error);
}

bool store_skip(struct stored_session *session, uint64_t position, struct error *error)
{
	if (position != TAKE(session->skip_to, 0) || !position || position < session->position ||
	    position > LARGEST_SKIP || session->ended)
		return fail(error, "protocol", "the sender may not skip to %" PRIu64, position);
	store_warn(session->options,
		   "%s goes on without its first %" PRIu64
		   " bytes: they went to another relay, or to an output that has been replaced",
		   session->folder, position);
	session->position = position;
	session->skipped = true;
	return checkpoint(session, error);
}

bool store_sync(struct stored_session *session, uint64_t *position, struct error *error)
{
	if (session->position != session->recorded.position && !checkpoint(session, error))
		return false;
	*position = session->position;
	return true;
}

bool session_open(struct stored_session *session, const struct session_identity *identity,
		  struct error *error)
{
	session->position = session->joined_at = session->recorded.position;
	session->replay_end = session->recorded.reach;
	session->ended = session->recorded.ended;
	if (!session->ended)
		session->recorded.reach = LARGER(session->replay_end, session->position + WINDOW);
	session->record =
		record_open(session->state, session->key, &session->recorded, session->folder);
	if (session->record < 0) {
		session->recorded.reach = session->replay_end;
		return fail_errno(error, "cannot record the session %s", session->folder);
	}
	if (session->ended)
		return true;
	if (!make_folder(session, error))
		return false;
	if (!identity->live_timer_us || !session->options->live)
		return true;

	AUTO_FREE char *folder = NULL;
	if (asprintf(&folder, "%s/%s", session->options->output, session->folder) < 0) {
		folder = NULL;
		return fail_memory(error);
	}
	session->live = live_join(session->options->live, identity, folder);
	return session->live || fail_memory(error);
}

void session_close(struct stored_session *session)
{
	struct error error;

	if (session->record >= 0 && !session->sync_failed &&
	    !record_progress(session, session->position, &error))
		store_warn(session->options, "%s", error.message);
	if (session->live)
		live_leave(session->live);
	unsynced_clear(&session->unsynced);
	cleanup_close(&session->record);
}
