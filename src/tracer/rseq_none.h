/* Where furrow has no restartable sequences, no thread has an area, and all use spare rings. */
#pragma once

static inline struct rseq_area *rseq_area(void)
{
	return NULL;
}

/* Takes the arguments so that they count as used. */
static inline bool rseq_never(int first, ...)
{
	(void)first;
	return false;
}

#define rseq_commit_words(...) rseq_never(0, __VA_ARGS__)
#define rseq_commit_identity_and_words(...) rseq_never(0, __VA_ARGS__)
#define rseq_commit_pieces(...) rseq_never(0, __VA_ARGS__)
#define rseq_commit_one_piece(...) rseq_never(0, __VA_ARGS__)
#define rseq_commit_record(...) rseq_never(0, __VA_ARGS__)
#define rseq_commit_timed_record(...) rseq_never(0, __VA_ARGS__)
#define rseq_commit_padding(...) rseq_never(0, __VA_ARGS__)
