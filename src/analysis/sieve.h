/*
 * Chooses among decoded events by patterns of names, and by a filter in the language of recording
 * rules. Each class is judged, and the filter linked to it, once. One thread at a time.
 */
#pragma once

#include "ctf/reader.h"

/* Zeroed memory lets everything pass. */
struct sieve {
	/* If there are any, a name must match one. */
	const char *const *patterns;
	size_t pattern_count;
	struct buffer program; /* From filter_compile(), or empty. */

	bool failed; /* Memory ran out. */
	struct sieve_input *inputs;
	size_t input_count;
};

/* `item` is an event. */
bool sieve_passes(struct sieve *sieve, const struct ctf_item *item);

/* Tells, a sentence at a time, of each pattern and of a filter that fits no class of the traces. */
void sieve_check(struct sieve *sieve, const struct ctf_reader *reader,
		 void (*warn)(const char *sentence));

#define AUTO_SIEVE __attribute__((cleanup(sieve_free)))
void sieve_free(struct sieve *sieve);
