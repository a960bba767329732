/* Has no tracepoints. Uses the allocator and mutexes: once each, or with "race" from four threads.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static __attribute__((noinline)) int allocate_each_way(void)
{
	void *block;

	errno = EDOM;
	free(reallocarray(realloc(malloc(1001), 1002), 17, 59));
	free(calloc(4, 251));
	free(memalign(64, 1005));
	free(aligned_alloc(2, 1006));
	free(valloc(1007));
	if (posix_memalign(&block, 32, 1008))
		return 1;
	free(block);
	return errno != EDOM;
}

static __attribute__((noinline)) int lock_each_way(void)
{
	return pthread_mutex_lock(&plain) || pthread_mutex_trylock(&plain) != EBUSY ||
	       pthread_mutex_unlock(&plain) || pthread_mutex_unlock(&checked) != EPERM ||
	       pthread_mutex_timedlock(&checked, &(struct timespec){ 0 }) ||
	       pthread_mutex_unlock(&checked) || errno != EDOM;
}

/* Too large for a thread's own cache, so that blocks pass between threads. */
static void *race(void *unused)
{
	for (int i = 0; i < 500; i++) {
		void *block = malloc(2000), *fence = malloc(2000);

		free(realloc(block, 9000));
		free(fence);
		pthread_mutex_lock(&plain);
		pthread_mutex_unlock(&plain);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[4];

	(void)argv;
	if (argc == 1) {
		if (!fork())
			_exit(0);
		wait(NULL);
		return allocate_each_way() || lock_each_way();
	}
	mallopt(M_ARENA_MAX, 1);
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, race, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
