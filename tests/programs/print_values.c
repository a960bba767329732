/* usage: print_values ROUNDS. Emits every kind of field with seeded random values. */
#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#include <stdlib.h>

#include "lttng_fields_tp.h"

int main(int argc, char **argv)
{
	int16_t data[8];
	char text[64];

	srandom(1);
	for (int round = argc > 1 ? atoi(argv[1]) : 0; round > 0; round--) {
		const int number = (int)(random() - RAND_MAX / 2) >> random() % 31;

		for (size_t i = 0; i < 8; i++)
			data[i] = (int16_t)random();
		for (size_t i = 0; i < sizeof(text); i++)
			text[i] = (char)(i < 40 ? random() % 255 + 1 : 0);
		text[3 + random() % 40] = '\0';
		lttng_ust_tracepoint(fresh, nothing);
		lttng_ust_tracepoint(fresh, scalars, number, random(), (void *)random(), 0);
		lttng_ust_tracepoint(fresh, lists, data, random() % 8);
		lttng_ust_tracepoint(fresh, text, text, round % 9 ? text + 3 : NULL);
		lttng_ust_tracepoint(fresh, enter, (int)(random() % 30) - 5);
	}
	return 0;
}
