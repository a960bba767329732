/* Has no libfurrow. It allocates, locks, and calls the plugin that is named, from two threads. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void (*plugin_call)(int);

static void *call_when_loaded(void *unused)
{
	pthread_mutex_lock(&mutex);
	if (plugin_call)
		plugin_call(2);
	pthread_mutex_unlock(&mutex);
	return unused;
}

int main(int argc, char **argv)
{
	void *volatile block = malloc(4711);
	pthread_t thread;

	free(block);
	pthread_mutex_lock(&mutex);
	if (pthread_create(&thread, NULL, call_when_loaded, NULL))
		return 1;
	if (argc > 1) {
		void *plugin = dlopen(argv[1], RTLD_NOW);

		if (!plugin) {
			fprintf(stderr, "%s\n", dlerror());
			return 1;
		}
		plugin_call = (void (*)(int))dlsym(plugin, "plugin_call");
		plugin_call(1);
	}
	pthread_mutex_unlock(&mutex);
	return pthread_join(thread, NULL);
}
