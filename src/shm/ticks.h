/* The cycle counter, where furrow knows how to read one. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include <cpuid.h>

#define TICKS_CLOCK_SOURCE "tsc"

static inline bool ticks_readable(void)
{
	const unsigned rdtscp = 1U << 27;
	unsigned a, b, c, d;

	return __get_cpuid(0x80000001, &a, &b, &c, &d) && d & rdtscp;
}

/* Waits for earlier loads, as a bare rdtsc does not: that would stamp an effect before its cause.
 */
static inline uint64_t ticks_now(void)
{
	uint32_t low, high;

	__asm__ volatile("rdtscp" : "=a"(low), "=d"(high) : : "rcx", "memory");
	return (uint64_t)high << 32 | low;
}
#else
#define TICKS_CLOCK_SOURCE ""

static inline bool ticks_readable(void)
{
	return false;
}

static inline uint64_t ticks_now(void)
{
	return 0;
}
#endif

#define TICKS_SUPPORTED (sizeof(TICKS_CLOCK_SOURCE) > 1)
