/*
 * Counts durations in 32 buckets for each power of two, so that a bucket's middle is within 1.6% of
 * anything in it. Zeroed memory is an empty histogram. One thread at a time.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	REPORT_BUCKET_BITS = 5,
	REPORT_BUCKETS_PER_OCTAVE = 1 << REPORT_BUCKET_BITS,
};

/* It holds only the octaves from its least value to its greatest. */
struct report_histogram {
	uint64_t *counts;
	uint64_t least, greatest;
	uint16_t first, size;
	bool is_partial; /* The budget ran out, so only `greatest` is right. */
};

/* Takes the bytes from `budget`. False if they are not there. */
bool report_histogram_widen(struct report_histogram *histogram, unsigned bucket, size_t *budget);

static inline void report_histogram_add(struct report_histogram *histogram, uint64_t value,
					size_t *budget)
{
	const unsigned shift = 63 - REPORT_BUCKET_BITS -
			       (unsigned)__builtin_clzll(value | REPORT_BUCKETS_PER_OCTAVE);
	const unsigned bucket = (shift << REPORT_BUCKET_BITS) + (unsigned)(value >> shift);

	if (value < histogram->least || !histogram->size)
		histogram->least = value;
	if (value > histogram->greatest)
		histogram->greatest = value;
	if (bucket - histogram->first < histogram->size ||
	    report_histogram_widen(histogram, bucket, budget))
		histogram->counts[bucket - histogram->first]++;
}

/* The least value that `percent` of all do not exceed. */
uint64_t report_histogram_percentile(const struct report_histogram *histogram, unsigned percent);

/* A list of [from, below, count], four to a power of two, without the empty ones. */
json_t *report_histogram_json(const struct report_histogram *histogram);
