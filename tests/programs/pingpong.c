/*
 * usage: pingpong FILE CPU CPU
 *
 * Two sides pass a counter back and forth through the file, and each writes a tick while it has
 * it. A side whose CPU is "-" is left to another process. Writes for half a second at most.
 */
#include "workload.h"

#include <time.h>

enum {
	ROUNDS = 20000
};

static atomic_long *turn;
static char **cpu_of_side;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void *take_turns(void *argument)
{
	const long side = (long)argument;
	double deadline = 0;

	pin(number(cpu_of_side[side]));
	for (long seq = side; seq < ROUNDS; seq += 2) {
		/* Spinning puts the effect as close behind its cause as it can be. */
		for (long spins = 1; *turn < seq; spins++)
			if (spins % 20000 == 0)
				sched_yield();
		if (*turn == ROUNDS)
			break;
		tick(side, seq);
		*turn = seq + 1;
		if (seq == 2)
			deadline = now() + 0.5;
		if (seq && seq % 100 == 0 && now() > deadline) {
			while (*turn == seq + 1)
				sched_yield();
			*turn = ROUNDS;
			break;
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];
	int started = 0;

	CHECK(argc == 4);
	turn = map_shared(argv[1]);
	cpu_of_side = argv + 2;
	for (long side = 0; side < 2; side++)
		if (*cpu_of_side[side] != '-')
			threads[started++] = start_thread(take_turns, side);
	while (started)
		CHECK(!pthread_join(threads[--started], NULL));
	return 0;
}
