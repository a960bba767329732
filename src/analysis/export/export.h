/* Writes a trace in the format of another tool, as it is read. One thread at a time. */
#pragma once

#include "analysis/activity/activity.h"

struct exporter;

/* Every function is optional. They append to the exporter's `out`; see format.h. */
struct export_format {
	const char *name;
	bool is_binary;
	bool has_slices;
	void (*start)(struct exporter *exporter);
	/* In a format with slices, an event that began or ended one is not told of again. */
	void (*event)(struct exporter *exporter, const struct activity_thread *thread);
	void (*loss)(struct exporter *exporter);
	void (*edge)(struct exporter *exporter, const struct activity_slice *slice, bool is_end);
	bool (*finish)(struct exporter *exporter, struct error *error);
};

/* Ends with null. */
extern const struct export_format *const export_formats[];

struct export_tally {
	uint64_t events, losses;
	uint64_t without_values; /* Events whose values could not be walked. */
};

/* `destination` is what errors call `fd`. */
struct exporter *export_new(const struct export_format *format, const struct ctf_reader *reader,
			    int fd, const char *destination, struct error *error);

#define AUTO_EXPORTER __attribute__((cleanup(export_free)))
void export_free(struct exporter **exporter);

/* Takes every item of a merged reader, in order. */
bool export_item(struct exporter *exporter, const struct ctf_item *item, struct error *error);
/* Takes an item that is not for the output, but may tell what later ones mean. */
bool export_learn(struct exporter *exporter, const struct ctf_item *item, struct error *error);
bool export_finish(struct exporter *exporter, struct error *error);

const struct export_tally *export_tally(const struct exporter *exporter);

/* After export_finish(). */
const struct activity_summary *export_summary(const struct exporter *exporter);
