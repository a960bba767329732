/*
 * usage: crash_traced STEP... - does each step, and then crashes.
 *
 * N      emits N events app:step, numbered on from the last
 * big    emits app:note with 3,000 bytes of text
 * noise  lets a child emit 3,000 events app:noise, on the same CPU
 * child  forks; the parent goes on emitting app:noise until the child has crashed
 * wait   prints a line and reads one
 * deep   crashes under 120 frames that do not fold
 */
#define _GNU_SOURCE
#include <furrow.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

FURROW_EVENT(app, step, FURROW_INT(long, id), FURROW_STRING(text));
FURROW_EVENT(app, note, FURROW_STRING(text));
FURROW_EVENT(app, noise, FURROW_INT(int, id));

static int *volatile nowhere;
static volatile int sink;

__attribute__((noinline, no_sanitize("undefined", "address"))) static void fall(void)
{
	*nowhere = 1;
}

/* Its call sites follow the Thue-Morse sequence, in which nothing repeats three times. */
__attribute__((noinline)) static void descend_through_a_function_with_a_long_name(unsigned depth)
{
	if (!depth) {
		fall();
	} else if (__builtin_parity(depth)) {
		descend_through_a_function_with_a_long_name(depth - 1);
		sink++;
	} else {
		descend_through_a_function_with_a_long_name(depth - 1);
		sink--;
	}
	sink = 0;
}

static void make_noise(void)
{
	for (int i = 0; i < 3000; i++)
		FURROW_TRACE(app, noise, i);
}

int crash_traced(char **steps);
int crash_traced(char **steps)
{
	static char text[3001];
	cpu_set_t one;
	long id = 0;

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (; *steps; steps++) {
		for (long left = strtol(*steps, NULL, 10); left > 0; left--)
			FURROW_TRACE(app, step, id++, "a\033b");
		if (!strcmp(*steps, "big"))
			FURROW_TRACE(app, note, memset(text, 'x', sizeof(text) - 1));
		if (!strcmp(*steps, "noise") && !fork()) {
			make_noise();
			_exit(0);
		}
		if (!strcmp(*steps, "child") && fork()) {
			make_noise();
			wait(NULL);
			return 0;
		}
		wait(NULL);
		if (!strcmp(*steps, "wait") && (puts("waiting"), fflush(stdout), getchar() == EOF))
			return 1;
		if (!strcmp(*steps, "deep"))
			descend_through_a_function_with_a_long_name(120);
	}
	fall();
	return 1;
}

int main(int argc, char **argv)
{
	(void)argc;
	return crash_traced(argv + 1);
}
