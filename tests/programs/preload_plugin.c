/* A library with a constructor, that can also load another by its own search path. */
#include <dlfcn.h>

static volatile int calls;

static __attribute__((constructor)) void plugin_constructor(void)
{
	calls++;
}

int plugin_work(void)
{
	return ++calls;
}

int plugin_open(const char *name)
{
	return dlopen(name, RTLD_NOW) != 0;
}
