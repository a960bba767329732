/* usage: filter_rows PASSES ROWS. Emits the same rows of awkward values in each pass. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "filter_tp.h"

#include <stdlib.h>

#define PICK(array) ((array)[rand_r(&seed) % (sizeof(array) / sizeof((array)[0]))])

static const int64_t numbers[] = { 0,  0,  1,	1,   2,	  3,	 7,	    63,	       64,
				   -1, -2, 128, 255, 256, 65535, INT32_MIN, INT64_MAX, INT64_MIN };
static const char words[][8] = { "", "a", "ab", "abab", "b", "ba", "a*", "a\\b", "abba" };

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	for (int pass = 0; pass < atoi(argv[1]); pass++) {
		unsigned seed = 1;

		for (int id = 0; id < atoi(argv[2]); id++) {
			const char *name = PICK(words), *text = PICK(words);
			int64_t n[8];
			int16_t items[3];

			for (int i = 0; i < 8; i++)
				n[i] = PICK(numbers);
			for (int i = 0; i < 3; i++)
				items[i] = (int16_t)PICK(numbers);
			lttng_ust_tracepoint(app, row, pass, id, n, items, name, text);
		}
	}
	return 0;
}
