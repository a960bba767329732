#include "daemon/gate.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "base/os.h"
#include "base/rundir.h"
#include "base/util.h"
#include "daemon/clock_map.h"

static void *make_and_map(const char *folder)
{
	const struct shm_gate closed = { .magic = { SHM_KIND_GATE, SHM_VERSION } };

	if (!rundir_make_drop_folder(AT_FDCWD, folder))
		return MAP_FAILED;

	AUTO_CLOSE int directory = os_open_directory(AT_FDCWD, folder);
	if (directory < 0 || !os_replace_file(directory, GATE_FILE, &closed, sizeof(closed), 0644))
		return MAP_FAILED;

	AUTO_CLOSE int fd = os_open_regular(directory, GATE_FILE, O_RDWR);
	/* The mapping keeps the lock, by which blocked writers know that the daemon lives. */
	return fd < 0 || flock(fd, LOCK_EX | LOCK_NB)
		       ? MAP_FAILED
		       : mmap(NULL, sizeof(closed), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

struct shm_gate *gate_create(const char *folder, struct error *error)
{
	void *gate = make_and_map(folder);

	if (gate != MAP_FAILED)
		return gate;
	fail_errno(error, "cannot make %s", folder);
	os_remove_tree(AT_FDCWD, folder);
	return NULL;
}

static uint32_t open_state(void)
{
	return clock_ticks_usable() ? GATE_TICKS : GATE_MONOTONIC;
}

void gate_open(struct shm_gate *gate)
{
	atomic_store(&gate->state, open_state());
}

void gate_review_clock(struct shm_gate *gate)
{
	uint32_t state = LOAD(gate->state);
	const uint32_t wanted = state == GATE_CLOSED ? state : open_state();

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
	os_remove_tree(AT_FDCWD, folder);
}

void gate_unmap(struct shm_gate *gate)
{
	if (gate)
		munmap(gate, sizeof(*gate));
}
