/*
 * Publishing to a per-CPU ring. Each rseq_commit function is one restartable sequence, which copies
 * a record and stores the new head as its last instruction. If the thread is preempted, migrated or
 * signalled before that, it returns false, and whatever it had copied lies beyond the head, where
 * nobody looks. Those that are given a claim first check that the CPU and the head are still the
 * same; those that take the shortcut find their own place, and give up near the end of a stride.
 */
#pragma once

#include "tracer/record.h"
#include "tracer/thread.h"

#if defined(__LP64__) && (defined(__x86_64__) || defined(__AARCH64EL__))
/* glibc registers each thread from 2.35 on. */
extern const ptrdiff_t __rseq_offset __attribute__((weak));  // NOLINT: the name is glibc's
extern const unsigned int __rseq_size __attribute__((weak)); // NOLINT

static inline struct rseq_area *rseq_area(void)
{
	if (!&__rseq_size || !__rseq_size)
		return NULL;
	return (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
}

#ifdef __x86_64__
#include "tracer/rseq_x86_64.h"
#else
#include "tracer/rseq_aarch64.h"
#endif
#else
#include "tracer/rseq_none.h"
#endif
