/* Emits one event through LTTng's interface, and aborts. */
#include <lttng/tracef.h>
#include <stdlib.h>
#include <sys/resource.h>

int main(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	lttng_ust_tracef("last %d", 7);
	abort();
}
