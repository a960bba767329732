/* For each line of input, emits ids 0 to 3 with and without a string, and prints "done". */
#include <furrow.h>
#include <stdio.h>

#define WORDS \
	FURROW_INT(int16_t, id), FURROW_INT(int16_t, round), FURROW_INT(int32_t, a), \
		FURROW_INT(int64_t, b), FURROW_INT(int64_t, c), FURROW_INT(int64_t, d)

FURROW_EVENT(app, words, WORDS);
FURROW_EVENT(app, piece, WORDS, FURROW_STRING(text));

int main(void)
{
	char line[16];

	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	for (int16_t round = 0; fgets(line, sizeof(line), stdin); round++) {
		for (int16_t id = 0; id < 4; id++) {
			const int a = round * 100 + id;

			FURROW_TRACE(app, words, id, round, a, a + 10, a + 20, a + 30);
			FURROW_TRACE(app, piece, id, round, a, a + 10, a + 20, a + 30, "text");
		}
		puts("done");
	}
	return 0;
}
