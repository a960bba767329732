/*
 * Obeys the lines of its input, and answers each with a number:
 *   open PATH, close PATH   load and unload a library
 *   step NUMBER             traces, here or in the library opened last that can; says if enabled
 *   threads COUNT           starts threads that trace for ever
 *   hold 0                  starts a thread that lingers in a probe
 *   fork PATH               unloads a library in a child
 *   quit STATUS             exits from inside a probe
 */
#include <sys/wait.h>

#include "lttng_late_tp.h"

int step(int number) __attribute__((weak));

static int lingering, status;

static void *trace_for_ever(void *unused)
{
	for (;;)
		tracepoint(late, step, -1, false);
	return unused;
}

static int linger(void)
{
	__atomic_store_n(&lingering, 1, __ATOMIC_RELAXED);
	usleep(200000);
	return 7;
}

static int quit(void)
{
	exit(status);
}

static void *hold(void *unused)
{
	tracepoint(late, work, linger);
	return unused;
}

static int start(void *(*body)(void *))
{
	pthread_t thread;

	return pthread_create(&thread, NULL, body, NULL) || pthread_detach(thread);
}

/* Gives 1 if the library stays. */
static int unload(const char *path)
{
	void *library = dlopen(path, RTLD_NOW | RTLD_NOLOAD);

	dlclose(library);
	dlclose(library);
	return dlopen(path, RTLD_NOW | RTLD_NOLOAD) != NULL;
}

static int obey(const char *verb, const char *object)
{
	static int (*stepper)(int) = step;
	int number = (int)strtol(object, NULL, 10);

	if (strcmp(verb, "open") == 0) {
		void *library = dlopen(object, RTLD_NOW);

		if (library && dlsym(library, "step"))
			stepper = (int (*)(int))dlsym(library, "step");
		return !library;
	}
	if (strcmp(verb, "close") == 0)
		return unload(object);
	if (strcmp(verb, "step") == 0)
		return stepper(number);
	if (strcmp(verb, "threads") == 0) {
		while (number && !start(trace_for_ever))
			number--;
		return number;
	}
	if (strcmp(verb, "hold") == 0) {
		if (start(hold))
			return 1;
		while (!__atomic_load_n(&lingering, __ATOMIC_RELAXED))
			sched_yield();
		return 0;
	}
	if (strcmp(verb, "fork") == 0) {
		if (fork() == 0) {
			alarm(5);
			_exit(unload(object));
		}
		wait(&number);
		return number;
	}
	status = number;
	tracepoint(late, work, quit);
	return 1;
}

int main(void)
{
	char verb[16], object[4096];

	while (scanf("%15s %4095s", verb, object) == 2)
		if (printf("%d\n", obey(verb, object)) < 0 || fflush(stdout))
			return 1;
	return 0;
}
