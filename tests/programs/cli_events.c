/* usage: cli_events COUNT - emits COUNT cli:tick events as fast as it can, then one cli:done. */
#include <furrow.h>
#include <stdlib.h>

FURROW_EVENT(cli, tick, FURROW_INT(long, number));
FURROW_EVENT(cli, done, FURROW_INT(long, count));

int main(int argc, char **argv)
{
	const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	for (long number = 0; number < count; number++)
		FURROW_TRACE(cli, tick, number);
	FURROW_TRACE(cli, done, count);
	return 0;
}
