/* The cycle counter, where furrow knows how to read one. Any thread. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__) || defined(__i386__)
#define TICKS_CLOCK_SOURCE "tsc"
#define TICKS_TRACE_CLOCK "x86-tsc"

/* Waits for earlier loads, as a bare rdtsc does not: that would stamp an effect before its cause.
 */
static inline uint64_t ticks_now(void)
{
	uint32_t low, high;

	__asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
	return (uint64_t)high << 32 | low;
}
#elif defined(__AARCH64EL__) && defined(__LP64__)
#define TICKS_CLOCK_SOURCE "arch_sys_counter"

/*
 * No memory barrier orders the counter by itself. The isb keeps it from being read before an
 * earlier load that a branch depends on. The load's address depends on its value, so a later
 * barrier or release orders it like that load.
 */
static inline uint64_t ticks_now(void)
{
	uint64_t ticks, scratch;

	__asm__ volatile("isb\n"
			 "mrs %0, cntvct_el0\n"
			 "sub %1, %0, %0\n"
			 "ldr %1, [sp, %1]"
			 : "=r"(ticks), "=r"(scratch)
			 :
			 : "memory");
	return ticks;
}
#else
#define TICKS_CLOCK_SOURCE ""

static inline uint64_t ticks_now(void)
{
	return 0;
}
#endif

/* What tracefs calls the counter, where it can stamp the kernel's events with it. */
#ifndef TICKS_TRACE_CLOCK
#define TICKS_TRACE_CLOCK ""
#endif

#define TICKS_SUPPORTED (sizeof(TICKS_CLOCK_SOURCE) > 1)
#define TICKS_IN_TRACEFS (sizeof(TICKS_TRACE_CLOCK) > 1)
