#include "tracer/daemons.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/rundir.h"
#include "tracer/heap.h"
#include "tracer/sink.h"
#include "tracer/thread.h"

struct daemon {
	struct presence presence;
	bool create; /* Whether to make the directory, so that a later daemon finds this process. */
	bool reached;
	bool inherited; /* The state was last applied by the parent process. */
	dev_t device;
	ino_t inode;
	char *state;
	size_t state_size;
};

static struct daemon daemons[MAX_DAEMONS];
static int daemon_count;
static struct presence_file *files;

static void follow(const char *path, size_t length, bool create, bool of_record)
{
	char *copy = daemon_count < MAX_DAEMONS && length < PATH_MAX / 2 + 1 && *path == '/'
			     ? heap_alloc(length + 1)
			     : NULL;

	if (!copy)
		return;
	memcpy(copy, path, length);
	daemons[daemon_count] =
		(struct daemon){ .presence = { copy, &files[daemon_count], of_record },
				 .create = create };
	daemon_count++;
}

bool daemons_init(bool only_of_record)
{
	const char *recorders = secure_getenv(RUNDIR_RECORD_VARIABLE);
	char own[PATH_MAX] = "";
	struct error error;

	files = map_wiped_on_fork(MAX_DAEMONS * sizeof(*files));
	if (!files)
		return false;
	/* `furrow record` promises to leave nothing behind. */
	if (!only_of_record && rundir_path(own, &error))
		follow(own, strlen(own), !recorders || !*recorders, false);
	if (!only_of_record && strcmp(own, RUNDIR_SYSTEM) != 0)
		follow(RUNDIR_SYSTEM, strlen(RUNDIR_SYSTEM), false, false);
	for (const char *at = recorders; at && *at; at += strspn(at, ":")) {
		const size_t length = strcspn(at, ":");

		follow(at, length, false, true);
		at += length;
	}
	return true;
}

void daemons_after_fork(void)
{
	memset(files, 0, MAX_DAEMONS * sizeof(*files));
	for (int i = 0; i < daemon_count; i++)
		daemons[i].inherited = true;
}

/* One directory under two names must not get each event twice. */
static bool is_alias(struct daemon *daemon, int rundir)
{
	struct stat status;

	if (fstat(rundir, &status))
		return false;
	for (const struct daemon *other = daemons; other < daemons + daemon_count; other++)
		if (other != daemon && other->reached && other->device == status.st_dev &&
		    other->inode == status.st_ino)
			return true;
	daemon->reached = true;
	daemon->device = status.st_dev;
	daemon->inode = status.st_ino;
	return false;
}

/* Replaces the daemon's state by the published one; false, with errno, if that cannot be read. */
static bool load_state(struct daemon *daemon, int rundir, bool *changed)
{
	AUTO_CLOSE int fd = os_open_regular(rundir, RUNDIR_STATE, O_RDONLY);
	struct state_cursor cursor;
	struct stat status = { 0 };

	if (fd < 0 ? errno != ENOENT : fstat(fd, &status))
		return false;

	const size_t size = (size_t)SMALLER(status.st_size, STATE_MAX_SIZE);
	char *state = size ? heap_alloc(size) : NULL;
	if (size && !state)
		return false;
	if (size &&
	    (pread(fd, state, size, 0) != (ssize_t)size || !state_begin(&cursor, state, size))) {
		heap_free(state);
		errno = EPROTO;
		return false;
	}
	if (size == daemon->state_size &&
	    (!size || !memcmp(state, daemon->state, sizeof(struct state_header)))) {
		heap_free(state);
		return true;
	}
	heap_free(daemon->state);
	daemon->state = state;
	daemon->state_size = size;
	*changed = true;
	return true;
}

static struct state_cursor items_of(const struct daemon *daemon)
{
	struct state_cursor cursor = { 0 };

	if (daemon->state)
		state_begin(&cursor, daemon->state, daemon->state_size);
	return cursor;
}

static bool read_one(struct daemon *daemon, bool threaded)
{
	struct presence *presence = &daemon->presence;
	bool changed = false;
	struct error error;
	AUTO_CLOSE int rundir = rundir_open(presence->path, daemon->create, &error);

	if (rundir >= 0 && is_alias(daemon, rundir))
		return false;
	/* The file comes first: a daemon publishes, and then looks for processes to wake. */
	if (rundir >= 0 && !presence->file->shared)
		presence_announce(presence, rundir,
				  (threaded ? 0 : PROCESS_NO_THREAD) |
					  (thread_has_rseq() ? 0 : PROCESS_NO_RSEQ));

	if (rundir >= 0 && load_state(daemon, rundir, &changed)) {
		/* The daemon reads the report after it has published a stop. */
		if (changed && !sinks_would_stop(presence, items_of(daemon)))
			presence_clear_report(presence);
	} else if (daemon->reached) {
		/* After chroot or setuid it keeps the sessions that it is in, until they end. */
		presence_report(presence, "cannot read the sessions in %s: %s", presence->path,
				errno == EPROTO ? "its libfurrow does not know their format"
						: strerrordesc_np(errno));
		changed = true;
	}
	daemon->create = daemon->create && !daemon->reached;
	if (TAKE(daemon->inherited, false) || changed)
		changed |= sinks_apply(presence, items_of(daemon), !threaded);
	return changed;
}

bool daemons_read(bool threaded)
{
	bool changed = false;

	for (int i = 0; i < daemon_count; i++)
		changed |= read_one(&daemons[i], threaded);
	return changed;
}

int daemons_process_files(struct shm_process *found[MAX_DAEMONS])
{
	int count = 0;

	for (int i = 0; i < daemon_count; i++)
		if (files[i].shared)
			found[count++] = files[i].shared;
	return count;
}

void daemons_write_manifest(struct manifest_range range)
{
	for (int i = 0; i < daemon_count; i++)
		presence_write_manifest(&daemons[i].presence, range.offset, range.size);
}

void daemons_leave(void)
{
	for (int i = 0; i < daemon_count; i++)
		if (daemons[i].state_size <= sizeof(struct state_header))
			presence_withdraw(&daemons[i].presence);
}
