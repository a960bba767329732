/*
 * usage: rules_events [ROUNDS] - emits one event of each class but app:never in each round. With no
 * argument it prints "ready", and then plays a round and prints "done" for each line of input.
 */
#include <furrow.h>
#include <stdio.h>
#include <stdlib.h>

FURROW_LABELS(mood, FURROW_LABEL("calm", 0));

FURROW_EVENT(app, req, FURROW_INT(int, id), FURROW_STRING(name));
FURROW_EVENT_AT(FURROW_ERROR, app, failure, FURROW_INT(int, id));
FURROW_EVENT_AT(FURROW_DEBUG, app, detail, FURROW_INT(int, id));
FURROW_EVENT(app, never, FURROW_FLOAT(double, ratio), FURROW_ENUM(mood, int, state),
	     FURROW_ARRAY(int, pair, 2), FURROW_SEQUENCE(int, list));
FURROW_EVENT(db, query, FURROW_INT(int, id));

static void play(int id)
{
	FURROW_TRACE(app, req, id, "ada");
	FURROW_TRACE(app, failure, id);
	FURROW_TRACE(app, detail, id);
	FURROW_TRACE(db, query, id);
	if (id < 0)
		FURROW_TRACE(app, never, 0.5, 0, NULL, NULL, 0);
}

int main(int argc, char **argv)
{
	char line[16];

	if (argc > 1) {
		for (long id = 0; id < strtol(argv[1], NULL, 10); id++)
			play((int)id);
		return 0;
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	for (int id = 0; fgets(line, sizeof(line), stdin); id++) {
		play(id);
		puts("done");
	}
	return 0;
}
