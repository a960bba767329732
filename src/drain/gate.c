#include "drain/gate.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/rundir.h"
#include "base/util.h"
#include "drain/clock_map.h"
#include "drain/journal.h"
#include "shm/ticks.h"

static struct shm_gate *map(const char *folder)
{
	AUTO_CLOSE int directory = os_open_path(folder);
	AUTO_CLOSE int fd = directory < 0 ? -1 : os_open_regular(directory, GATE_FILE, O_RDWR);
	struct shm_gate *gate = MAP_FAILED;

	/*
	 * The mapping keeps the lock, by which blocked writers know that the daemon lives. One of
	 * them may have it for an instant, or be stopped with it: then they only stop blocking.
	 */
	for (int tries = 0; fd >= 0 && tries < 100 && flock(fd, LOCK_EX | LOCK_NB); tries++)
		usleep(1000);
	if (fd >= 0)
		gate = mmap(NULL, sizeof(*gate), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return gate == MAP_FAILED ? NULL : gate;
}

static void remove_folder(const char *folder)
{
	char elsewhere[PATH_MAX];
	const ssize_t length = readlink(folder, elsewhere, sizeof(elsewhere) - 1);

	if (length > 0) {
		elsewhere[length] = '\0';
		os_remove_tree(AT_FDCWD, elsewhere);
	}
	os_remove_tree(AT_FDCWD, folder);
}

static bool make_folder(const char *folder, const char *elsewhere)
{
	const struct shm_gate closed = { .magic = { SHM_KIND_GATE, SHM_VERSION } };

	if (mkdir(elsewhere ?: folder, 0700) || (elsewhere && symlink(elsewhere, folder)))
		return false;

	AUTO_CLOSE int directory = os_open_path(folder);
	/* Other users get in only when the daemon's own names are taken. */
	return directory >= 0 && !mkdirat(directory, PRIVATE_FOLDER, 0700) &&
	       os_replace_file(directory, GATE_FILE, &closed, sizeof(closed), 0644) &&
	       !fchmod(directory, rundir_drop_mode());
}

struct shm_gate *gate_create(const char *folder, const char *elsewhere, struct error *error)
{
	struct shm_gate *gate = make_folder(folder, elsewhere) ? map(folder) : NULL;

	if (!gate) {
		fail_errno(error, "cannot make %s", elsewhere ?: folder);
		remove_folder(folder);
	}
	return gate;
}

struct shm_gate *gate_adopt(const char *folder, struct error *error)
{
	struct shm_gate *gate = map(folder);

	if (!gate)
		fail_errno(error, "cannot map %s/" GATE_FILE, folder);
	return gate;
}

void gate_abandon(const char *folder)
{
	struct shm_gate *gate = map(folder);

	if (gate)
		gate_end(gate, folder);
	else
		remove_folder(folder);
	gate_unmap(gate);
}

static uint32_t open_state(bool with_kernel)
{
	/* Only one clock for both keeps their events in order: the map is off by a tick or more. */
	if (with_kernel && !TICKS_IN_TRACEFS)
		return GATE_MONOTONIC;
	return clock_ticks_usable() ? GATE_TICKS : GATE_MONOTONIC;
}

void gate_open(struct shm_gate *gate, bool with_kernel)
{
	atomic_store(&gate->state, open_state(with_kernel));
}

void gate_review_clock(struct shm_gate *gate, bool with_kernel)
{
	uint32_t state = LOAD(gate->state);
	const uint32_t wanted = state == GATE_CLOSED ? state : open_state(with_kernel);

	if (wanted != state)
		atomic_compare_exchange_strong(&gate->state, &state, wanted);
}

void gate_ring_doorbell(struct shm_gate *gate)
{
	atomic_fetch_add(&gate->doorbell, 1);
	os_futex_wake(&gate->doorbell);
}

void gate_announce_progress(struct shm_gate *gate)
{
	atomic_fetch_add(&gate->progress, 1);
	os_futex_wake(&gate->progress);
}

bool gate_close(struct shm_gate *gate)
{
	const bool was_open = atomic_exchange(&gate->state, GATE_CLOSED) != GATE_CLOSED;

	gate_announce_progress(gate);
	return was_open;
}

void gate_end(struct shm_gate *gate, const char *folder)
{
	gate_close(gate);
	atomic_store(&gate->ended, 1);
	remove_folder(folder);
}

void gate_unmap(struct shm_gate *gate)
{
	if (gate)
		munmap(gate, sizeof(*gate));
}
