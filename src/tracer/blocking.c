#include "tracer/blocking.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/os.h"
#include "shm/process_file.h"
#include "tracer/room.h"

/* Writers cannot change the doorbell, so a daemon that is just falling asleep can miss a wake-up.
 */
#define SLICE (10 * NS_PER_MS)
#define LIFE_CHECK_INTERVAL (100 * NS_PER_MS)

/* After chroot, or with no descriptor free, a daemon that makes no room for 5 s counts as dead. */
enum {
	MAX_DOUBTS = 50
};

/* Never zero. */
static uint64_t mark_of(uint32_t progress)
{
	return (uint64_t)progress + 1;
}

static bool daemon_is_dead(struct sink *sink)
{
	AUTO_CLOSE int folder = os_open_path(sink->folder);
	AUTO_CLOSE int gate = folder < 0 ? -1 : os_open_regular(folder, GATE_FILE, O_RDONLY);

	if (gate >= 0)
		return !process_file_alive(gate);
	return atomic_fetch_add(&sink->stall.doubts, 1) >= MAX_DOUBTS;
}

/* The writers of a process share one check for each interval in which the daemon makes no room. */
static void check_on_daemon(struct sink *sink, uint32_t progress, uint64_t now)
{
	struct stall *stall = &sink->stall;
	uint64_t due = LOAD(stall->next_check);
	int cancel_state;

	if (atomic_exchange(&stall->mark, mark_of(progress)) != mark_of(progress)) {
		STORE(stall->next_check, now + SLICE);
		STORE(stall->doubts, 0);
		return;
	}
	if (now < due ||
	    !atomic_compare_exchange_strong(&stall->next_check, &due, now + LIFE_CHECK_INTERVAL))
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (daemon_is_dead(sink))
		STORE(stall->dead_mark, mark_of(progress));
	pthread_setcancelstate(cancel_state, NULL);
}

static bool wait_one_slice(struct sink *sink, struct wait *wait)
{
	const struct shm_gate *gate = sink->gate;
	const uint32_t progress = LOAD_ACQUIRE(gate->progress);

	if (LOAD(sink->stall.dead_mark) == mark_of(progress) || LOAD(gate->state) == GATE_CLOSED)
		return false;

	const uint64_t now = os_monotonic_ns();
	/* Only a look at the ring that comes after the read of `progress` makes it safe to sleep.
	 */
	if (!wait->start) {
		*wait = (struct wait){ now, progress };
		return true;
	}

	const uint64_t waited_us = (now - wait->start) / 1000;
	if (waited_us >= sink->blocking_timeout_us)
		return false;
	check_on_daemon(sink, progress, now);
	gate_wake_daemon(gate);
	os_futex_wait(&gate->progress, wait->progress,
		      SMALLER(sink->blocking_timeout_us - waited_us, SLICE / 1000) * 1000);
	wait->progress = LOAD_ACQUIRE(gate->progress);
	return LOAD(gate->state) != GATE_CLOSED;
}

bool wait_for_room(struct sink *sink, struct shm_ring *full, struct wait *wait)
{
	if (sink->blocking_timeout_us) {
		const int saved = errno;
		const bool again = wait_one_slice(sink, wait);

		errno = saved;
		if (again)
			return true;
	}
	if (ring_count_loss(full, RING_LOSS_FULL) % LOSSES_PER_RETRY == 0)
		sink_wake_daemon(sink);
	return false;
}
