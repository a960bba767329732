/*
 * usage: kernel_order COUNT
 *
 * Calls getppid COUNT times, each between two events, and moves from CPU to CPU as it goes.
 */
#define _GNU_SOURCE
#include <furrow.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

FURROW_EVENT(order, before, FURROW_INT(int, number));
FURROW_EVENT(order, after, FURROW_INT(int, number));

static void move_on(const cpu_set_t *allowed)
{
	int cpu = sched_getcpu();
	cpu_set_t next;

	do
		cpu = (cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(cpu, allowed));
	CPU_ZERO(&next);
	CPU_SET(cpu, &next);
	sched_setaffinity(0, sizeof(next), &next);
}

int main(int argc, char **argv)
{
	const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return 1;
	for (int number = 0; number < count; number++) {
		FURROW_TRACE(order, before, number);
		if (number % 2000 == 0)
			move_on(&allowed);
		syscall(SYS_getppid);
		FURROW_TRACE(order, after, number);
	}
	_exit(0); /* A leak checker would call getppid() too. */
}
