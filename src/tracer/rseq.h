/*
 * Publishing to a per-CPU ring. Each rseq_commit function is one restartable sequence: it checks
 * that the thread is still on `cpu` and that the head has not moved, fills in the claim, and stores
 * the new head as its last instruction. If the thread is preempted, migrated or signalled before
 * that, it returns false, and whatever it had copied lies beyond the head, where nobody looks.
 */
#pragma once

#include "tracer/record.h"
#include "tracer/thread.h"

#if defined(__x86_64__) && !defined(__ILP32__)
#include "tracer/rseq_x86_64.h"
#else
#include "tracer/rseq_none.h"
#endif
