/* usage: bystander SCENARIO. Traces, and fails if the tracer touches what is the program's. */
#include "workload.h"

#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

static int errno_at_start;

/* Runs before every constructor, and after a sanitizer's start-up, which leaves errno set. */
static void clear_errno(void)
{
	errno = 0;
}

__attribute__((used, section(".preinit_array"))) static void (*first_of_all)(void) = clear_errno;

static bool input_ended(int wait_ms)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	int ready = poll(&input, 1, wait_ms);

	CHECK(ready >= 0); /* A signal would interrupt it. */
	return ready;
}

/* open() gives the lowest free number, so another thread's brief open() would show. */
static void lowest_descriptor(void)
{
	say_ready();
	for (uint64_t seq = 0; !input_ended(0); seq++) {
		for (int i = 0; i < 64; i++) {
			CHECK(open("/dev/null", O_RDONLY) == 3);
			CHECK(!close(3));
		}
		tick(0, seq);
	}
}

/* Waits, since pthread_exit() itself opens a library. */
static void *lowest_descriptor_after(void *main_thread)
{
	CHECK(!pthread_join((pthread_t)main_thread, NULL));
	lowest_descriptor();
	return NULL;
}

static void lowest_descriptor_without_main(void)
{
	CHECK(!pthread_detach(start_thread(lowest_descriptor_after, (long)pthread_self())));
	pthread_exit(NULL);
}

static void close_output(void)
{
	tick(0, 0);
	CHECK(!close(STDOUT_FILENO));
	input_ended(-1);
}

static void *keep_errno_in_thread(void *unused)
{
	static char large[100000];

	memset(large, 'x', sizeof(large) - 1);
	for (int i = 0; i < 5000; i++) {
		errno = 1000 + i;
		tick(0, i);
		CHECK(errno == 1000 + i);
		FURROW_TRACE(test, text, i, i % 1000 ? "small" : large);
		CHECK(errno == 1000 + i);
	}
	return unused;
}

static void keep_errno(void)
{
	int status;

	CHECK(errno_at_start == 0);
	keep_errno_in_thread(NULL);
	CHECK(!pthread_join(start_thread(keep_errno_in_thread, 0), NULL));

	errno = 1000;
	pid_t child = fork();
	CHECK(child >= 0 && errno == 1000);
	if (!child) {
		keep_errno_in_thread(NULL);
		_exit(0);
	}
	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static bool sanitizer_handles(int number)
{
#ifdef __SANITIZE_ADDRESS__
	return number == SIGSEGV || number == SIGBUS || number == SIGFPE;
#else
	(void)number;
	return false;
#endif
}

static void check_no_signal_is_taken(void)
{
	sigset_t blocked;

	CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &blocked));
	for (int number = 1; number <= SIGRTMAX; number++) {
		struct sigaction action;

		/* glibc refuses the numbers that it keeps for itself. */
		if (sanitizer_handles(number) || sigaction(number, NULL, &action))
			continue;
		CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
		CHECK(number != SIGXFSZ || action.sa_handler == SIG_DFL);
		CHECK(number != SIGPIPE || action.sa_handler == SIG_DFL);
		CHECK(!sigismember(&blocked, number));
	}
}

/* A thread of the tracer's that left one of these unblocked would get it, and end the process. */
static void wait_for_own_signals(void)
{
	const int numbers[] = { SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGALRM, SIGPIPE, SIGRTMIN };

	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++) {
		sigset_t set;

		sigemptyset(&set);
		sigaddset(&set, numbers[i]);
		CHECK(!pthread_sigmask(SIG_BLOCK, &set, NULL));
		CHECK(!kill(getpid(), numbers[i]));
		CHECK(sigwaitinfo(&set, NULL) == numbers[i]);
		CHECK(!pthread_sigmask(SIG_UNBLOCK, &set, NULL));
	}
}

static void keep_signals(void)
{
	uint64_t seq = 0;

	say_ready();
	do {
		tick(0, seq++);
		check_no_signal_is_taken();
		wait_for_own_signals();
	} while (!input_ended(1));
	CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
}

static atomic_long handled;

static void trace_in_handler(int number)
{
	(void)number;
	tick(1, handled);
	FURROW_TRACE(test, text, handled, "in the handler");
	handled++;
}

/* Prints how often the loop and the handler ran. The handler's event is the thread's first. */
static void trace_from_handlers(void)
{
	struct itimerval timer = { .it_interval.tv_usec = 50, .it_value.tv_usec = 50 };
	long seq = 0;

	signal(SIGALRM, trace_in_handler);
	raise(SIGALRM);
	CHECK(!setitimer(ITIMER_REAL, &timer, NULL));
	for (; seq < 20000 && handled < 5000; seq++) {
		tick(0, seq);
		FURROW_TRACE(test, text, seq, "in the loop");
	}
	signal(SIGALRM, SIG_IGN);
	printf("%ld %ld\n", seq, handled);
}

static const char *trace_deeper(int depth)
{
	static const char *const words[] = { "zero", "one", "two" };

	if (depth)
		FURROW_TRACE(test, text, depth, trace_deeper(depth - 1));
	return words[depth % 3];
}

static void trace_from_fields(void)
{
	trace_deeper(20);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "lowest-descriptor", lowest_descriptor },
		{ "lowest-descriptor-without-main", lowest_descriptor_without_main },
		{ "close-output", close_output },
		{ "errno", keep_errno },
		{ "signals", keep_signals },
		{ "handlers", trace_from_handlers },
		{ "fields", trace_from_fields },
		{ NULL, NULL },
	};

	errno_at_start = errno;
	return play(scenarios, argc, argv);
}
