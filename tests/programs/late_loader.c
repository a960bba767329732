/*
 * usage: late_loader PLUGIN
 *
 * A thread loads the plugin, and returns with a cancellation pending. Then the main thread calls
 * the plugin as often as each number on the input says.
 */
#include "workload.h"

#include <dlfcn.h>

static void *load(void *path)
{
	void *plugin = dlopen(path, RTLD_NOW);

	CHECK(plugin && !pthread_cancel(pthread_self()));
	return dlsym(plugin, "plugin_call");
}

int main(int argc, char **argv)
{
	void *call;
	char line[32];

	CHECK(argc == 2);
	CHECK(!pthread_join(start_thread(load, (long)argv[1]), &call));
	CHECK(call && call != PTHREAD_CANCELED);
	say_ready();
	while (fgets(line, sizeof(line), stdin)) {
		for (int round = 0; round < number(line); round++)
			((void (*)(int))call)(round);
		CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
	}
	return 0;
}
