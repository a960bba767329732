/* Writes ticks whose `seq` is CLOCK_MONOTONIC just before the call, for over a second. */
#include "workload.h"

#include <time.h>

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

int main(void)
{
	for (int i = 0; i < 120; i++) {
		tick(0, now());
		tick(1, now());
		usleep(10000);
	}
	return 0;
}
