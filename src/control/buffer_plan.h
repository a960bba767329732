/* How large a channel's rings can be in the memory that there is. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct wish {
	uint64_t value; /* A power of two. */
	bool firm;	/* The user chose it: refuse it rather than shrink it. */
};

/* The size of a sub-buffer, and how many each CPU has. */
struct buffer_wishes {
	struct wish size;
	struct wish count;
};

extern const struct buffer_wishes buffer_defaults;

struct buffer_plan {
	uint32_t possible_cpus;
	uint32_t cpus;	   /* Those that get a ring. */
	const char *where; /* The folder or the memory that has the least room, in words. */
	uint64_t free;
	uint64_t most; /* What all rings together may take. */
	struct buffer_wishes chosen;
	bool fits;
	bool shrunk; /* For lack of room. */
};

/* `folder` is null for buffers that are in the kernel's own memory. */
struct buffer_plan buffer_plan_make(const char *folder, struct buffer_wishes wishes, bool kernel);

/* The bytes for all CPUs, or UINT64_MAX. */
uint64_t buffer_plan_total(struct buffer_wishes wishes, uint32_t cpus);

/* Halves what is not firm until the total is at most `most`, as far as it can. */
struct buffer_wishes buffer_plan_shrink(struct buffer_wishes wishes, uint32_t cpus, uint64_t most);
