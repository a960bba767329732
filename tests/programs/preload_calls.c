/*
 * Has no tracepoints. Each argument is a step:
 *
 *	fork		call a function in a child
 *	open=LIBRARY	load it, and call plugin_work()
 *	via=LIBRARY	have the last library load this one
 *	close		unload the last library
 *	storm=LIBRARY	fork while other threads load it and walk the list of libraries
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_bool done;

static __attribute__((noinline)) void in_child(void)
{
	__asm__ __volatile__("");
}

static int fork_and_wait(void)
{
	int status = 1;

	if (!fork()) {
		in_child();
		_exit(0);
	}
	wait(&status);
	return status;
}

static void *reload(void *library)
{
	while (!done)
		dlclose(dlopen(library, RTLD_NOW));
	return NULL;
}

static void *fork_once(void *status)
{
	*(int *)status = fork_and_wait();
	return NULL;
}

/* With the dynamic linker's lock held. */
static int fork_in_another_thread(struct dl_phdr_info *object, size_t size, void *status)
{
	pthread_t thread;

	(void)object;
	(void)size;
	return !pthread_create(&thread, NULL, fork_once, status) && !pthread_join(thread, NULL);
}

static int storm(char *library)
{
	pthread_t thread;
	int status = 1;

	dl_iterate_phdr(fork_in_another_thread, &status);
	pthread_create(&thread, NULL, reload, library);
	for (int i = 0; i < 20; i++)
		status |= fork_and_wait();
	done = 1;
	return pthread_join(thread, NULL) | status;
}

static int step(char *word)
{
	static void *library;
	char *value = strchr(word, '=') ? strchr(word, '=') + 1 : word;

	switch (*word) {
	case 'f':
		return fork_and_wait();
	case 'o':
		library = dlopen(value, RTLD_NOW);
		return !library || !((int (*)(void))dlsym(library, "plugin_work"))();
	case 'v':
		return !((int (*)(const char *))dlsym(library, "plugin_open"))(value);
	case 'c':
		return !library || dlclose(library);
	default:
		return storm(value);
	}
}

int main(int argc, char **argv)
{
	if (dlerror())
		return 2;
	for (int i = 1; i < argc; i++)
		if (step(argv[i])) {
			printf("%s\n", dlerror() ?: "failed");
			return 1;
		}
	return 0;
}
