/* usage: crash_traced_host PLUGIN STEP... - installs the handler, and only then loads libfurrow. */
#include <dlfcn.h>
#include <furrow/crash.h>
#include <stddef.h>

int main(int argc, char **argv)
{
	if (argc < 2 || furrow_crash_install(NULL))
		return 2;

	void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
	int (*run)(char **) = plugin ? (int (*)(char **))dlsym(plugin, "crash_traced") : NULL;
	return run ? run(argv + 2) : 2;
}
