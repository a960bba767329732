#include "drain/journal.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/os.h"

_Static_assert(sizeof(struct journal) == 101000,
	       "ring files that users keep depend on this layout");

struct ring_name kernel_ring_name(uint64_t channel)
{
	struct ring_name name;

	snprintf(name.text, sizeof(name.text), PRIVATE_FOLDER "/%.32s",
		 ring_name_for_user(channel, 0).text);
	return name;
}

static int create_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || (errno = posix_fallocate(fd, 0, sizeof(struct journal))))
		return -1;
	return TAKE(fd, -1);
}

static void terminate(char *text, size_t size)
{
	text[size - 1] = '\0';
}

/* A file from a machine that went down may hold anything. */
static bool make_sound(struct journal *journal)
{
	if (!shm_magic_is(journal->magic, JOURNAL_KIND) ||
	    LOAD(journal->channel_count) > JOURNAL_CHANNELS ||
	    LOAD(journal->undo_size) > sizeof(journal->undo) || journal->slot >= JOURNAL_CHANNELS)
		return false;
	terminate(journal->origin.session, sizeof(journal->origin.session));
	terminate(journal->origin.hostname, sizeof(journal->origin.hostname));
	terminate(journal->origin.boot_id, sizeof(journal->origin.boot_id));
	terminate(journal->chunk, sizeof(journal->chunk));
	terminate(journal->lane.set.text, sizeof(journal->lane.set.text));
	terminate(journal->undo, sizeof(journal->undo));
	clock_samples_tidy(&journal->clock);
	for (uint64_t i = 0; i < LOAD(journal->channel_count); i++) {
		struct journal_channel *channel = &journal->channels[i];
		struct channel_config *config = &channel->config;

		terminate(config->name, sizeof(config->name));
		terminate(channel->tally.largest_lost_name,
			  sizeof(channel->tally.largest_lost_name));
		if (!ring_geometry_valid(&config->geometry) || !config->geometry.catalogue_size ||
		    !config->cpus || !*config->name || *config->name == '.' ||
		    strchr(config->name, '/'))
			return false;
	}
	return true;
}

struct journal *journal_open(const char *folder, enum journal_access access, struct error *error)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s/" JOURNAL_FILE, folder);

	const int mode = access == JOURNAL_READ ? O_RDONLY : O_RDWR;
	AUTO_CLOSE int fd = access == JOURNAL_CREATE ? create_file(path)
						     : os_open_regular(AT_FDCWD, path, mode);
	struct journal *journal =
		fd < 0 || fstat(fd, &status)
			? MAP_FAILED
			: mmap(NULL, sizeof(*journal), PROT_READ | PROT_WRITE,
			       access == JOURNAL_READ ? MAP_PRIVATE : MAP_SHARED, fd, 0);
	if (journal == MAP_FAILED) {
		fail_errno(error, "cannot %s %s", access == JOURNAL_CREATE ? "make" : "open", path);
		return NULL;
	}
	if (access == JOURNAL_CREATE)
		journal->magic = (struct shm_magic){ JOURNAL_KIND, SHM_VERSION };
	if (status.st_size == sizeof(*journal) && (access == JOURNAL_CREATE || make_sound(journal)))
		return journal;
	journal_close(journal);
	fail(error, "system", "%s is damaged, or from a later version of furrow", path);
	return NULL;
}

void journal_close(struct journal *journal)
{
	if (journal)
		munmap(journal, sizeof(*journal));
}

static bool create_helper_logs(int folder)
{
	AUTO_FREE struct helper_logs *empty = calloc(1, sizeof(*empty));

	if (!empty)
		return false;
	empty->magic = (struct shm_magic){ HELPER_LOGS_KIND, SHM_VERSION };
	return os_replace_file(folder, HELPER_LOGS_FILE, empty, sizeof(*empty), 0600);
}

bool journal_open_helper_logs(const char *folder, enum journal_access access,
			      struct helper_logs **logs, struct error *error)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s/" PRIVATE_FOLDER, folder);

	AUTO_CLOSE int parent = os_open_directory(AT_FDCWD, path);
	AUTO_CLOSE int fd = parent < 0 || (access == JOURNAL_CREATE && !create_helper_logs(parent))
				    ? -1
				    : os_open_regular(parent, HELPER_LOGS_FILE, O_RDWR);
	if (fd < 0 && errno == ENOENT && access == JOURNAL_ADOPT)
		return true;

	struct helper_logs *mapped =
		fd < 0 || fstat(fd, &status)
			? MAP_FAILED
			: mmap(NULL, sizeof(*mapped), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapped == MAP_FAILED)
		return fail_errno(error, "cannot open %s/" HELPER_LOGS_FILE, path);
	if (status.st_size != sizeof(*mapped) || !shm_magic_is(mapped->magic, HELPER_LOGS_KIND)) {
		journal_close_helper_logs(mapped);
		return fail(error, "system",
			    "%s/" HELPER_LOGS_FILE " is damaged, or from a later version of furrow",
			    path);
	}
	for (uint32_t i = 0; i < JOURNAL_HELPERS; i++)
		terminate(mapped->logs[i].entries, JOURNAL_UNDO_SIZE);
	*logs = mapped;
	return true;
}

void journal_close_helper_logs(struct helper_logs *logs)
{
	if (logs)
		munmap(logs, sizeof(*logs));
}

struct undo_log journal_own_log(struct journal *journal)
{
	return (struct undo_log){ 1, &journal->undo_size, journal->undo };
}

struct undo_log journal_helper_log(struct helper_logs *logs, uint32_t helper)
{
	return (struct undo_log){ 2 + helper, &logs->logs[helper].size,
				  logs->logs[helper].entries };
}

bool journal_add_channel(struct journal *journal, struct recorded_channel *channel)
{
	channel->slot = LOAD(journal->channel_count);
	if (channel->slot == JOURNAL_CHANNELS)
		return false;
	journal->channels[channel->slot] = (struct journal_channel){ .config = channel->config };
	STORE_RELEASE(journal->channel_count, channel->slot + 1);
	return true;
}

void journal_note_file(struct undo_log log, const char *path, uint64_t size)
{
	const uint32_t used = LOAD(*log.size);
	const size_t length = strlen(path) + 1;

	/* Only a writer that mixes dozens of sets of contexts gets here. It risks doubles. */
	if (sizeof(size) + length >= JOURNAL_UNDO_SIZE - used)
		return;
	memcpy(mempcpy(log.entries + used, &size, sizeof(size)), path, length);
	STORE_RELEASE(*log.size, used + (uint32_t)(sizeof(size) + length));
}

void journal_keep_files(struct journal *journal)
{
	STORE_RELEASE(journal->undo_size, 0);
}

void journal_commit(struct journal *journal, struct undo_log log, const struct lane_name *lane,
		    struct shm_ring *ring, const struct ring_progress *progress,
		    const struct recorded_channel *channel)
{
	journal->lane = *lane;
	journal->progress = *progress;
	journal->slot = channel->slot;
	journal->tally = channel->tally;
	atomic_store(&journal->committed, log.number);
	journal_redo(journal, log, ring);
}

void journal_redo(struct journal *journal, struct undo_log log, struct shm_ring *ring)
{
	journal->channels[journal->slot].tally = journal->tally;
	if (ring) {
		ring->progress = journal->progress;
		STORE_RELEASE(ring->tail, journal->progress.position);
	}
	STORE_RELEASE(*log.size, 0);
	atomic_store(&journal->committed, 0);
}

void journal_undo(struct undo_log log, bool keep_empty)
{
	const uint32_t used = SMALLER(LOAD(*log.size), (uint32_t)JOURNAL_UNDO_SIZE);
	struct stat status;
	uint64_t size;

	/* A file only ever gets shorter here, so the order does not matter, nor a second kill. */
	for (size_t at = 0; at + sizeof(size) < used;) {
		const char *path = log.entries + at + sizeof(size);
		AUTO_CLOSE int fd = os_open_regular(AT_FDCWD, path, O_WRONLY);

		memcpy(&size, log.entries + at, sizeof(size));
		if (fd >= 0 && !fstat(fd, &status) && (uint64_t)status.st_size > size &&
		    !ftruncate(fd, (off_t)size) && !size && !keep_empty)
			unlink(path);
		at += sizeof(size) + strlen(path) + 1;
	}
	STORE_RELEASE(*log.size, 0);
}
