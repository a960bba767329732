/* usage: fleet_worker MILLISECONDS [crash] */
#include <furrow.h>
#include <stdlib.h>
#include <unistd.h>

FURROW_SPAN(app, job, FURROW_INT(int, depth));
FURROW_EVENT(app, doomed);
FURROW_EVENT(flood, drop, FURROW_STRING(text));

/* The outermost span holds one pause more than the one within it. */
static void job(int depth, long milliseconds)
{
	FURROW_SCOPE(app, job, depth);
	usleep((useconds_t)milliseconds * 1000);
	if (depth)
		job(depth - 1, milliseconds);
}

int main(int argc, char **argv)
{
	static char large[8192];

	job(2, argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	if (argc < 3)
		return 0;
	for (size_t i = 0; i < sizeof(large) - 1; i++)
		large[i] = 'x';
	for (int i = 0; i < 3; i++)
		FURROW_TRACE(flood, drop, large);
	FURROW_TRACE(app, doomed);
	abort();
}
