/* usage: abi_calls SCENE [ARGUMENT]. Built against the real LTTng; its probes may come late. */
#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include "abi_tp.h"

#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <lttng/tracef.h>
#include <lttng/tracelog.h>
#include <lttng/ust-events.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

static const char *argument;
static atomic_int handled, done;

static const char *in_one_buffer(int number)
{
	static __thread char text[32];

	snprintf(text, sizeof(text), "text %d", number);
	return text;
}

static const char *plain(int number)
{
	return number % 2 ? "odd" : "even";
}

static const char *nesting(int number)
{
	tracepoint(abi, made, plain, 0);
	return plain(number);
}

/* Each string is shorter, or longer, when it is written than when it was measured. */
static const char *changing(int number)
{
	static int calls;

	return (calls++ < 4) == (number % 2) ? "abcdef" : "abc";
}

static void with_list(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	lttng_ust_vtracef(format, arguments);
	va_end(arguments);
	va_start(arguments, format);
	lttng_ust_vtracelog(LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG_UNIT, format, arguments);
	va_end(arguments);
}

static void oddities(void)
{
	tracepoint(abi, odd, -0x0102030405060708);
	tracepoint(abi, made, in_one_buffer, 1);
	tracepoint(abi, made, changing, 0);
	for (int number = 0; number < 5; number++)
		tracepoint(abi, last, number);
	tracef("%d and %s", 1, "two");
	tracef("%2000d", 3);
	tracef("%s", "");
	tracelog(LTTNG_UST_TRACEPOINT_LOGLEVEL_WARNING, "level %d", 4);
	with_list("list %d", 5);
	prctl(PR_SET_NAME, "renamed");
	lttng_ust_context_procname_reset();
	tracepoint(abi, tick, 1);
}

static void on_timer(int number)
{
	(void)number;
	tracepoint(abi, made, plain, 3);
	handled++;
}

static void interrupted(void)
{
	const struct itimerval often = { { 0, 100 }, { 0, 100 } }, never = { 0 };
	int count = 0;

	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &often, NULL);
	for (errno = EDOM; count < 3000; count++)
		tracepoint(abi, made, nesting, 2);
	if (errno != EDOM)
		errx(1, "errno changed");
	setitimer(ITIMER_REAL, &never, NULL);
	printf("%d\n", handled);
}

static const char *fatal(int number)
{
	static int calls;

	if (++calls == 7)
		raise(SIGKILL);
	return plain(number);
}

/* The child dies between two fields. */
static void forked(void)
{
	tracepoint(abi, tick, 0);
	if (!fork()) {
		tracepoint(abi, tick, 1);
		tracepoint(abi, made, fatal, 0);
		exit(1);
	}
	wait(NULL);
	tracepoint(abi, tick, 2);
}

static void large(void)
{
	static char text[9 << 20];

	memset(text, 'x', sizeof(text));
	tracepoint(abi, tick, 0);
	tracepoint(abi, large, text, 33000);
	tracepoint(abi, large, text, sizeof(text) / 8);
	tracef("%.*s", 5000, text);
#ifdef ABI_WIDE_TYPES
	tracepoint(abi, precise, 1);
	tracepoint(abi, mixed, 1);
	tracepoint(abi, vast, 1);
#endif
	tracepoint(abi, tick, 1);
}

static void *hammer(void *unused)
{
	while (!done)
		tracepoint(abi, made, plain, 0);
	return unused;
}

static void reloaded(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, hammer, NULL);
	for (int round = 0; round < 20; round++) {
		void *probes = dlopen(argument, RTLD_NOW);

		if (!probes)
			errx(1, "%s", dlerror());
		tracepoint(abi, tick, round);
		dlclose(probes);
		if (tracepoint_enabled(abi, tick))
			errx(1, "enabled without a probe");
	}
	done = true;
	pthread_join(thread, NULL);
}

static void *tick_once(void *unused)
{
	tracepoint(abi, made, plain, 0);
	return unused;
}

static void many_threads(void)
{
	for (int i = 0; i < 600; i++) {
		pthread_t thread;

		pthread_create(&thread, NULL, tick_once, NULL);
		pthread_join(thread, NULL);
	}
}

/* Ticks for each line of input, and says whether that was enabled. */
static void prompted(void)
{
	for (int number = 0; getchar() != EOF; number++) {
		tracepoint(abi, tick, number);
		printf("%d\n", !!tracepoint_enabled(abi, tick));
		fflush(stdout);
	}
}

static bool late;

static void ask_for_late_tick(void)
{
	late = true;
}

static __attribute__((destructor(101))) void after_the_provider(void)
{
	if (late)
		tracepoint(abi, tick, 9);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "oddities", oddities }, { "interrupted", interrupted },
		{ "forked", forked },	  { "large", large },
		{ "reloaded", reloaded }, { "threads", many_threads },
		{ "prompted", prompted }, { "late", ask_for_late_tick },
	};

	argument = argv[argc - 1];
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++)
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	errx(2, "no such scene");
}
