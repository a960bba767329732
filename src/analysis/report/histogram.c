#include "analysis/report/histogram.h"

#include <string.h>

#include "analysis/report/findings.h"
#include "base/util.h"

enum {
	BUCKETS_PER_BAR = REPORT_BUCKETS_PER_OCTAVE / 4,
};

/* The bucket after the last begins at 2^64, which comes out as zero. */
static uint64_t bucket_start(unsigned bucket)
{
	const unsigned octave = bucket >> REPORT_BUCKET_BITS;
	const uint64_t within = bucket % REPORT_BUCKETS_PER_OCTAVE;

	return octave ? (REPORT_BUCKETS_PER_OCTAVE + within) << (octave - 1) : within;
}

bool report_histogram_widen(struct report_histogram *histogram, unsigned bucket, size_t *budget)
{
	const unsigned octave = (unsigned)round_down(bucket, REPORT_BUCKETS_PER_OCTAVE);
	const unsigned old_first = histogram->size ? histogram->first : octave;
	const unsigned first = SMALLER(old_first, octave);
	const size_t size = LARGER(old_first + histogram->size - first,
				   (size_t)(octave - first) + REPORT_BUCKETS_PER_OCTAVE);
	const size_t more = (size - histogram->size) * sizeof(uint64_t);
	uint64_t *counts = more <= *budget ? calloc(size, sizeof(*counts)) : NULL;

	if (!counts) {
		histogram->is_partial = true;
		return false;
	}
	if (histogram->size)
		memcpy(counts + (old_first - first), histogram->counts,
		       histogram->size * sizeof(*counts));
	free(histogram->counts);
	histogram->counts = counts;
	histogram->first = (uint16_t)first;
	histogram->size = (uint16_t)size;
	*budget -= more;
	return true;
}

static uint64_t sum(const struct report_histogram *histogram, unsigned from, unsigned count)
{
	uint64_t total = 0;

	for (unsigned i = from; i < from + count; i++)
		total += histogram->counts[i];
	return total;
}

uint64_t report_histogram_percentile(const struct report_histogram *histogram, unsigned percent)
{
	const uint64_t total = sum(histogram, 0, histogram->size);
	const uint64_t rank = (total * percent + 99) / 100;
	uint64_t seen = 0;

	for (unsigned i = 0; rank < total && i < histogram->size; i++) {
		seen += histogram->counts[i];
		if (seen < rank)
			continue;

		const uint64_t start = bucket_start(histogram->first + i);
		const uint64_t middle =
			start + (bucket_start(histogram->first + i + 1) - start) / 2;
		return SMALLER(LARGER(middle, histogram->least), histogram->greatest);
	}
	return histogram->greatest;
}

json_t *report_histogram_json(const struct report_histogram *histogram)
{
	json_t *bars = json_array();

	for (unsigned i = 0; i < histogram->size; i += BUCKETS_PER_BAR) {
		const uint64_t count = sum(histogram, i, BUCKETS_PER_BAR);
		const unsigned bucket = histogram->first + i;

		if (count)
			findings_append(
				&bars,
				json_pack("[III]", findings_number(bucket_start(bucket)),
					  findings_number(bucket_start(bucket + BUCKETS_PER_BAR)
								  ?: UINT64_MAX),
					  findings_number(count)));
	}
	return bars;
}
