/* A short program with no tracepoints, for the preload libraries. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static __attribute__((noinline)) void work(size_t size)
{
	void *volatile block = malloc(size);

	pthread_mutex_lock(&mutex);
	free(block);
	pthread_mutex_unlock(&mutex);
}

int main(void)
{
	closefrom(3);
	work(4711);
	dlclose(dlopen("libresolv.so.2", RTLD_NOW));
	if (!fork()) {
		work(4712);
		_exit(0);
	}
	return wait(NULL) < 0;
}
