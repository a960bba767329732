/* What a session wants of the kernel in one channel: plain data, which a feed copies. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum kernel_rule_type {
	KERNEL_TRACEPOINT,
	KERNEL_SYSCALL,
	KERNEL_PROBE,
	KERNEL_FUNCTION,
	KERNEL_USERSPACE_PROBE,
	KERNEL_RULE_TYPES
};

enum {
	SYSCALL_ENTRY = 1,
	SYSCALL_EXIT = 2,
};

struct kernel_rule {
	enum kernel_rule_type type;
	const char *pattern;  /* A glob, or the name of a probe's event. */
	const char *location; /* Of a probe, as the command line has it; else null. */
	unsigned syscall_sites;
	const void *filter; /* From filter_compile(); null if there is none. */
	size_t filter_size;
};

enum kernel_attribute {
	KERNEL_PID,
	KERNEL_VPID,
	KERNEL_UID,
	KERNEL_VUID,
	KERNEL_GID,
	KERNEL_VGID,
	KERNEL_ATTRIBUTES
};

struct kernel_tracker {
	bool limited; /* To `values`, which are sorted; else all processes record. */
	size_t count;
	const uint32_t *values;
};

/* For qsort() and bsearch() on a tracker's values, or on any other uint32_t. */
static inline int kernel_compare_ids(const void *a, const void *b)
{
	const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

struct kernel_wish {
	const struct kernel_rule *rules; /* Those that are enabled. */
	size_t rule_count;
	const char *const *contexts;
	size_t context_count;
	struct kernel_tracker trackers[KERNEL_ATTRIBUTES];
	bool children; /* The descendants of tracked processes record too. */
	uint32_t syscall_buffers;
};
