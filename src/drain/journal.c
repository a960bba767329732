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

bool journal_add_channel(struct journal *journal, struct recorded_channel *channel)
{
	channel->slot = LOAD(journal->channel_count);
	if (channel->slot == JOURNAL_CHANNELS)
		return false;
	journal->channels[channel->slot] = (struct journal_channel){ .config = channel->config };
	STORE_RELEASE(journal->channel_count, channel->slot + 1);
	return true;
}

void journal_note_file(struct journal *journal, const char *path, uint64_t size)
{
	const uint32_t used = LOAD(journal->undo_size);
	const size_t length = strlen(path) + 1;

	/* Only a writer that mixes dozens of sets of contexts gets here. It risks doubles. */
	if (sizeof(size) + length >= sizeof(journal->undo) - used)
		return;
	memcpy(mempcpy(journal->undo + used, &size, sizeof(size)), path, length);
	STORE_RELEASE(journal->undo_size, used + (uint32_t)(sizeof(size) + length));
}

void journal_keep_files(struct journal *journal)
{
	STORE_RELEASE(journal->undo_size, 0);
}

void journal_commit(struct journal *journal, const struct lane_name *lane, struct shm_ring *ring,
		    const struct ring_progress *progress, const struct recorded_channel *channel)
{
	journal->lane = *lane;
	journal->progress = *progress;
	journal->slot = channel->slot;
	journal->tally = channel->tally;
	atomic_store(&journal->committed, 1);
	journal_redo(journal, ring);
}

void journal_redo(struct journal *journal, struct shm_ring *ring)
{
	journal->channels[journal->slot].tally = journal->tally;
	if (ring) {
		ring->progress = journal->progress;
		STORE_RELEASE(ring->tail, journal->progress.position);
	}
	STORE_RELEASE(journal->undo_size, 0);
	atomic_store(&journal->committed, 0);
}

void journal_undo(struct journal *journal, bool keep_empty)
{
	const uint32_t used = LOAD(journal->undo_size);
	struct stat status;
	uint64_t size;

	/* A file only ever gets shorter here, so the order does not matter, nor a second kill. */
	for (size_t at = 0; at + sizeof(size) < used;) {
		const char *path = journal->undo + at + sizeof(size);
		AUTO_CLOSE int fd = os_open_regular(AT_FDCWD, path, O_WRONLY);

		memcpy(&size, journal->undo + at, sizeof(size));
		if (fd >= 0 && !fstat(fd, &status) && (uint64_t)status.st_size > size &&
		    !ftruncate(fd, (off_t)size) && !size && !keep_empty)
			unlink(path);
		at += sizeof(size) + strlen(path) + 1;
	}
	STORE_RELEASE(journal->undo_size, 0);
}
