#include "tracer/presence.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>

#include "base/hash.h"
#include "base/os.h"
#include "base/rundir.h"
#include "base/util.h"
#include "shm/process_file.h"
#include "tracer/manifest.h"

enum {
	/* A daemon reads what the dead have left, unless it is dead too and they pile up. */
	LEFT_TO_A_DAEMON = 256,
	MAX_SEEN = 2048,
	MAX_PROBED = 24,
	ABANDONED_AFTER_SECONDS = 60,
};

struct sweep {
	int folder;
	uint64_t dice;
	int seen;
	int probed;
};

/* Probes a few files, and other ones in each process, so that living ones hide no dead ones. */
static bool sweep_one(void *context, const char *name)
{
	struct sweep *sweep = context;
	struct stat status;

	if (++sweep->seen > 0 &&
	    (hash_bytes(name, strlen(name)) ^ sweep->dice) % (unsigned)(sweep->seen / 4 + 1) == 0) {
		AUTO_CLOSE int fd = os_open_regular(sweep->folder, name, O_RDONLY);

		/* A dot-file is not locked yet, so only its age tells. */
		if (fd >= 0 && !fstat(fd, &status) &&
		    (*name != '.' || status.st_mtime + ABANDONED_AFTER_SECONDS < time(NULL)) &&
		    !process_file_alive(fd))
			unlinkat(sweep->folder, name, 0);
		sweep->probed++;
	}
	return sweep->seen < MAX_SEEN && sweep->probed < MAX_PROBED;
}

static void sweep(int rundir, int folder, uint64_t dice)
{
	const int passed_over = faccessat(rundir, RUNDIR_STATE, F_OK, 0) ? 0 : LEFT_TO_A_DAEMON;

	os_list_directory(folder, sweep_one, &(struct sweep){ folder, dice, -passed_over, 0 });
}

static bool write_manifest(int fd, size_t offset, size_t size)
{
	const uint64_t start = sizeof(struct shm_process) + offset;

	return !size || (os_file_size_allowed(start + size) &&
			 os_write_at(fd, manifest.data + offset, size, start));
}

/* The mapping keeps the open file, and with it the lock, after the descriptor is closed. */
static struct shm_process *fill(int fd, uint32_t flags)
{
	struct shm_process header = { .magic = { SHM_KIND_PROCESS, SHM_VERSION },
				      .pid = getpid(),
				      .flags = flags };

	prctl(PR_GET_NAME, header.name);
	if (fchmod(fd, 0600) || flock(fd, LOCK_EX | LOCK_NB) ||
	    !os_write_at(fd, &header, sizeof(header), 0))
		return NULL;
	write_manifest(fd, 0, manifest.size);

	void *shared = mmap(NULL, sizeof(header), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED)
		return NULL;
	madvise(shared, sizeof(header), MADV_DONTFORK);
	return shared;
}

void presence_announce(struct presence *presence, int rundir, uint32_t flags)
{
	AUTO_CLOSE int folder = os_open_directory(rundir, RUNDIR_PROCESSES);
	const uint64_t token = os_unique_id();
	char temporary[sizeof(struct id_name) + 1];

	if (folder < 0 || !os_file_size_allowed(sizeof(struct shm_process)))
		return;
	sweep(rundir, folder, token);
	snprintf(temporary, sizeof(temporary), ".%s", id_name(token).text);

	AUTO_CLOSE int fd = openat(folder, temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return;

	struct shm_process *shared = fill(fd, flags);
	if (shared && !renameat(folder, temporary, folder, temporary + 1)) {
		*presence->file = (struct presence_file){ shared, token };
		return;
	}
	if (shared)
		munmap(shared, sizeof(*shared));
	unlinkat(folder, temporary, 0);
}

static void file_path(const struct presence *presence, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/" RUNDIR_PROCESSES "/%s", presence->path,
		 id_name(presence->file->token).text);
}

void presence_write_manifest(const struct presence *presence, size_t offset, size_t size)
{
	char path[PATH_MAX];

	if (!presence->file->shared)
		return;
	file_path(presence, path);

	AUTO_CLOSE int fd = os_open_regular(AT_FDCWD, path, O_WRONLY);
	if (fd >= 0)
		write_manifest(fd, offset, size);
}

void presence_withdraw(const struct presence *presence)
{
	char path[PATH_MAX];

	if (!presence->file->shared)
		return;
	file_path(presence, path);
	unlink(path);
}

void presence_report(const struct presence *presence, const char *format, ...)
{
	struct shm_process *shared = presence->file->shared;
	va_list arguments;

	/* The first problem is likely the cause of the others. */
	if (!shared || shared->problem[0])
		return;
	va_start(arguments, format);
	vsnprintf(shared->problem, sizeof(shared->problem), format, arguments);
	va_end(arguments);
}

void presence_clear_report(const struct presence *presence)
{
	if (presence->file->shared)
		presence->file->shared->problem[0] = '\0';
}

void presence_count_unrecorded(const struct presence *presence, uint64_t channel)
{
	struct shm_process *shared = presence->file->shared;
	struct shm_unrecorded *chosen = NULL;

	for (int i = 0; shared && !chosen && i < PROCESS_UNRECORDED_SLOTS; i++) {
		uint64_t holder = LOAD(shared->unrecorded[i].channel);

		if (!holder && atomic_compare_exchange_strong(&shared->unrecorded[i].channel,
							      &holder, channel))
			holder = channel;
		if (holder == channel)
			chosen = &shared->unrecorded[i];
	}
	if (shared)
		atomic_fetch_add_explicit(chosen ? &chosen->count : &shared->unrecorded_elsewhere,
					  1, memory_order_relaxed);
}

void presence_forget_channel(const struct presence *presence, uint64_t channel)
{
	struct shm_process *shared = presence->file->shared;

	for (int i = 0; shared && i < PROCESS_UNRECORDED_SLOTS; i++)
		if (LOAD(shared->unrecorded[i].channel) == channel) {
			STORE(shared->unrecorded[i].count, 0);
			STORE_RELEASE(shared->unrecorded[i].channel, 0);
		}
}
