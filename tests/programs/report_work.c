/* Does what its arguments name, for `furrow report` to find. Build it with -finstrument-functions.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;

static int tiny(int number)
{
	return number + 1;
}

static void slow(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 30000000 }, NULL);
}

static void leak(void)
{
	for (int i = 0; i < 3; i++)
		kept = malloc(1000);
}

static void tidy(void)
{
	kept = realloc(calloc(10, 10), 200000);
	free(kept);
}

static void fail_to_grow(void)
{
	kept = calloc(7, 11);
	if (realloc(kept, too_much))
		abort();
}

static void *contend(void *argument)
{
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	return argument;
}

static void fall(void)
{
	abort();
}

int main(int count, char **words)
{
	pthread_t thread;

	for (int i = 1; i < count; i++) {
		if (!strcmp(words[i], "calls")) {
			for (int number = 0; number < 500000;)
				number = tiny(number);
			slow();
		} else if (!strcmp(words[i], "heap")) {
			leak();
			tidy();
			fail_to_grow();
			if (!fork()) {
				free(kept);
				_exit(0);
			}
			wait(NULL);
		} else if (!strcmp(words[i], "lock")) {
			pthread_create(&thread, NULL, contend, NULL);
			pthread_join(thread, NULL);
		} else {
			fall();
		}
	}
	return 0;
}
