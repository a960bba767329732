/* The cycle counter, where furrow knows how to read one. Any thread. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#define TICKS_CLOCK_SOURCE "tsc"

/* Waits for earlier loads, as a bare rdtsc does not: that would stamp an effect before its cause.
 */
static inline uint64_t ticks_now(void)
{
	uint32_t low, high;

	__asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
	return (uint64_t)high << 32 | low;
}
#else
#define TICKS_CLOCK_SOURCE ""

static inline uint64_t ticks_now(void)
{
	return 0;
}
#endif

#define TICKS_SUPPORTED (sizeof(TICKS_CLOCK_SOURCE) > 1)
