/*
 * usage: chaos_scribbler SEED
 *
 * Writes some events, then noise over its own per-process rings, and may truncate them.
 */
#include <furrow.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

FURROW_EVENT(scribbler, mark, FURROW_INT(int, seq), FURROW_STRING(text));

static int spoil(unsigned char *start, size_t size, const char *path)
{
	for (int i = 0; i < 40; i++) {
		/* The headers and the first records are near the start of a file that is sparse. */
		const size_t reach = (size_t)1024 << random() % 14;

		start[random() % (reach < size ? reach : size)] = random();
	}
	return random() % 4 ? 0 : truncate(path, random() % 16384);
}

int main(int argc, char **argv)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[1024], path[1024];
	void *start, *end;

	if (argc != 2 || !maps)
		return 2;
	srandom(strtoul(argv[1], NULL, 10));
	for (int seq = 0; seq < 200; seq++) {
		if (seq == 100)
			usleep(random() % 100000);
		FURROW_TRACE(scribbler, mark, seq, "noise");
	}
	while (fgets(line, sizeof(line), maps))
		if (sscanf(line, "%p-%p rw-s %*s %*s %*s %1023s", &start, &end, path) == 3 &&
		    strstr(path, "/sessions/") && strstr(strrchr(path, '/'), "-p"))
			_exit(spoil(start, (char *)end - (char *)start, path) ? 3 : 0);
	_exit(4);
}
