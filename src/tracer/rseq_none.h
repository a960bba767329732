/* Where furrow has no restartable sequences, no thread has an area, and all use spare rings. */
#pragma once

static inline struct rseq_area *rseq_area(void)
{
	return NULL;
}

#define rseq_commit_words(...) false
#define rseq_commit_identity_and_words(...) false
#define rseq_commit_pieces(...) false
#define rseq_commit_record(...) false
#define rseq_commit_timed_record(...) false
#define rseq_commit_padding(...) false
