/* One event of a provider: its description for libfurrow, and the way from its probe to a ring. */
#pragma once

#include "lttng/abi/sites.h"

/* How one field gets from the probe into a record. */
struct step {
	const struct furrow_field *field;
	uint64_t mask;	/* Of a scalar's bits. */
	uint32_t place; /* A scalar's offset, or the index of a piece. */
	uint8_t size;	/* Of a scalar; zero for a piece. */
	bool converts;	/* Its entry among the values is more than the scalar, widened. */
	bool hidden;
	bool odd_float; /* Such as a long double: recorded from its entry, which is a double. */
	bool is_length;
};

struct event {
	struct ust_event common;
	union {
		struct ust_recorder recorder;
		struct ust_notifier notifier;
	};
	struct furrow_event core;
	struct probe probe;
	/* Null if the event has a field that furrow cannot record; it is then only counted. */
	const struct step *steps;
	const struct step *steps_end;
	const struct step *last_written; /* Null if none is. */
	uint32_t scalar_size;
	uint32_t piece_count;
	bool needs_values;	/* It has a hidden field, or an odd float. */
	_Atomic bool may_hurry; /* Its first string decides whether it takes the short way. */
};

#define EVENT_OF(pointer, member) \
	((struct event *)((char *)(pointer)-offsetof(struct event, member)))

/* The bytes, a multiple of 8, that event_describe() needs beside the event. */
size_t event_extra_size(const struct ust_description *description);

/* Fills in `core`, but for its callback, and the steps. Both blocks start as zero. */
void event_describe(struct event *event, const struct ust_description *description, void *extra);

/* Fills in what the probe reads and calls. */
void event_connect(struct event *event);
