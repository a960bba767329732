/*
 * usage: loader PLUGIN THREADS
 *
 * For each number on the input, loads, calls and unloads the plugin that many times. Meanwhile the
 * threads write ticks.
 */
#include "workload.h"

#include <dlfcn.h>

static atomic_bool ending;

static void *write_events(void *writer)
{
	for (uint64_t seq = 0; !ending; seq++) {
		tick((long)writer, seq);
		if (seq % 8 == 7)
			usleep(200);
	}
	return NULL;
}

static void use_plugin(const char *path, int round)
{
	void *plugin = dlopen(path, RTLD_NOW);
	CHECK(plugin);
	void (*call)(int) = (void (*)(int))dlsym(plugin, "plugin_call");
	CHECK(call);
	call(round);
	CHECK(!dlclose(plugin));
	CHECK(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

int main(int argc, char **argv)
{
	pthread_t threads[8];
	char line[32];
	int round = 0;

	CHECK(argc == 3);
	const long thread_count = number(argv[2]);
	CHECK(thread_count <= 8);
	for (long i = 0; i < thread_count; i++)
		threads[i] = start_thread(write_events, i);

	say_ready();
	while (fgets(line, sizeof(line), stdin)) {
		for (long left = number(line); left > 0; left--)
			use_plugin(argv[1], round++);
		CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
	}
	ending = true;
	for (long i = 0; i < thread_count; i++)
		CHECK(!pthread_join(threads[i], NULL));
	return 0;
}
