/*
 * Writes test:tick events, and prints how many each thread wrote.
 *
 *   -n COUNT    events for each thread (default 1000); 0 writes until the input ends
 *   -t THREADS  how many threads (default 1)
 *   -w ID       the first thread's writer id (default 0)
 *   -c CPU      run on this CPU only
 *   -s MICROS   sleep this long after every 16 events
 *   -p FILE     keep each thread's count of finished calls in this file
 *   -k SIGNAL   get this signal wherever the thread is after -u MICROS; SIGCONT ends the run
 *   -i          take orders from the input instead: see serve()
 */
#include "workload.h"

#include <signal.h>
#include <time.h>

enum {
	MAX_THREADS = 64
};

static long count = 1000, first_id, pause_micros, fatal_signal, fuse_micros;
static volatile uint64_t *progress;
static atomic_bool ending;

static void end_run(int number)
{
	(void)number;
	ending = true;
}

static void light_fuse(void)
{
	struct sigevent how = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = fatal_signal };
	struct itimerspec when = { .it_value.tv_nsec = fuse_micros * 1000 };
	timer_t timer;

	how._sigev_un._tid = gettid();
	CHECK(!timer_create(CLOCK_MONOTONIC, &how, &timer));
	CHECK(!timer_settime(timer, 0, &when, NULL));
}

static void *write_events(void *argument)
{
	const long index = (long)argument;

	for (long seq = 0; !ending && (!count || seq < count); seq++) {
		tick(first_id + index, seq);
		progress[index] = seq + 1;
		if (fatal_signal && !seq)
			light_fuse();
		if (pause_micros && seq % 16 == 15)
			usleep(pause_micros);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static uint64_t private_progress[MAX_THREADS];
	pthread_t threads[MAX_THREADS];
	long thread_count = 1;
	bool interactive = false;

	progress = private_progress;
	for (int option; (option = getopt(argc, argv, "n:t:w:c:s:p:k:u:i")) != -1;) {
		CHECK(option != '?');
		if (option == 'i')
			interactive = true;
		else if (option == 'p')
			progress = map_shared(optarg);
		else if (option == 'c')
			pin(number(optarg));
		else if (option == 'n')
			count = number(optarg);
		else if (option == 't')
			thread_count = number(optarg);
		else if (option == 'w')
			first_id = number(optarg);
		else if (option == 's')
			pause_micros = number(optarg);
		else if (option == 'k')
			fatal_signal = number(optarg);
		else
			fuse_micros = number(optarg);
	}
	if (interactive) {
		serve(first_id);
		return 0;
	}
	if (fatal_signal)
		signal(SIGCONT, end_run);

	CHECK(thread_count <= MAX_THREADS);
	for (long i = 0; i < thread_count; i++)
		threads[i] = start_thread(write_events, i);
	if (!count && !fatal_signal) {
		say_ready();
		while (getchar() != EOF)
			;
		ending = true;
	}
	for (long i = 0; i < thread_count; i++) {
		CHECK(!pthread_join(threads[i], NULL));
		printf("%" PRIu64 "\n", progress[i]);
	}
	return 0;
}
