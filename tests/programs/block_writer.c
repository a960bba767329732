/*
 * usage: block_writer COUNT
 * Says that it is ready, and after a line of input writes ticks with a cancellation pending.
 */
#include "workload.h"

int main(int argc, char **argv)
{
	CHECK(argc == 2);

	const long count = number(argv[1]);
	say_ready();
	CHECK(getchar() == '\n' && !pthread_cancel(pthread_self()));
	errno = EDOM;
	ticks(0, count);

	const int after = errno;
	CHECK(!pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL) && after == EDOM);
	puts("finished");
	return 0;
}
