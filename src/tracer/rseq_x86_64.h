/* The restartable sequences of rseq.h for x86-64, where stores are seen in program order. */
#pragma once

#include <emmintrin.h>

/* glibc registers each thread from 2.35 on. */
extern const ptrdiff_t __rseq_offset __attribute__((weak));  // NOLINT: the name is glibc's
extern const unsigned int __rseq_size __attribute__((weak)); // NOLINT

static inline struct rseq_area *rseq_area(void)
{
	if (!&__rseq_size || !__rseq_size)
		return NULL;
	return (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
}

// clang-format off

/* The descriptor names the first instruction, the length and the way out. */
#define RSEQ_BEGIN \
	".pushsection __rseq_cs, \"aw\"\n" \
	".balign 32\n" \
	"3: .long 0, 0\n" \
	".quad 1f, 2f - 1f, 4f\n" \
	".popsection\n" \
	"leaq 3b(%%rip), %%rax\n" \
	"movq %%rax, 8(%[area])\n" \
	"1: cmpl %[cpu], 4(%[area])\n" \
	"jne %l[aborted]\n" \
	"cmpq %[head], (%[ring])\n" \
	"jne %l[aborted]\n"

/* The kernel wants glibc's signature before the way out; here it is the operand of a ud1. */
#define RSEQ_COMMIT \
	"movq %[next], (%[ring])\n" \
	"2:\n" \
	".pushsection __rseq_failure, \"ax\"\n" \
	".byte 0x0f, 0xb9, 0x3d\n" \
	".long 0x53053053\n" \
	"4: jmp %l[aborted]\n" \
	".popsection\n"

#define RSEQ_OPERANDS \
	[area] "r"(area), [cpu] "r"(cpu), [ring] "r"(claim.ring), [head] "r"(claim.head), \
	[next] "r"(claim.next), [to] "r"(claim.destination)

/* The halves are stored apart, since the next event's counter read waits for all of this. */
#define RSEQ_STAMP \
	"rdtscp\n" \
	"movl %%eax, 8(%[to])\n" \
	"movl %%edx, 12(%[to])\n"

/* Copies %rcx bytes, rounded up to whole words, from %rsi to %rdi, and adds %rcx to %rdi. */
#define RSEQ_COPY_WORDS \
	"xorl %%edx, %%edx\n" \
	"jrcxz 6f\n" \
	"5: movq (%%rsi, %%rdx), %%rax\n" \
	"movq %%rax, (%%rdi, %%rdx)\n" \
	"addq $8, %%rdx\n" \
	"cmpq %%rcx, %%rdx\n" \
	"jb 5b\n" \
	"addq %%rcx, %%rdi\n" \
	"6:\n"

/* Copies exactly %rcx bytes likewise. The last move of each size may overlap the one before. */
#define RSEQ_COPY_BYTES \
	"cmpq $16, %%rcx\n" \
	"jb 12f\n" \
	"cmpq $1024, %%rcx\n" \
	"jb 10f\n" \
	"rep movsb\n" \
	"jmp 17f\n" \
	"10: leaq -16(%%rcx), %%rax\n" \
	"xorl %%edx, %%edx\n" \
	"11: movups (%%rsi, %%rdx), %%xmm0\n" \
	"movups %%xmm0, (%%rdi, %%rdx)\n" \
	"addq $16, %%rdx\n" \
	"cmpq %%rax, %%rdx\n" \
	"jb 11b\n" \
	"movups (%%rsi, %%rax), %%xmm0\n" \
	"movups %%xmm0, (%%rdi, %%rax)\n" \
	"jmp 16f\n" \
	"12: cmpl $8, %%ecx\n" \
	"jb 13f\n" \
	"movq (%%rsi), %%rax\n" \
	"movq -8(%%rsi, %%rcx), %%rdx\n" \
	"movq %%rax, (%%rdi)\n" \
	"movq %%rdx, -8(%%rdi, %%rcx)\n" \
	"jmp 16f\n" \
	"13: cmpl $4, %%ecx\n" \
	"jb 14f\n" \
	"movl (%%rsi), %%eax\n" \
	"movl -4(%%rsi, %%rcx), %%edx\n" \
	"movl %%eax, (%%rdi)\n" \
	"movl %%edx, -4(%%rdi, %%rcx)\n" \
	"jmp 16f\n" \
	"14: xorl %%edx, %%edx\n" \
	"jrcxz 17f\n" \
	"15: movb (%%rsi, %%rdx), %%al\n" \
	"movb %%al, (%%rdi, %%rdx)\n" \
	"incl %%edx\n" \
	"cmpl %%ecx, %%edx\n" \
	"jb 15b\n" \
	"16: addq %%rcx, %%rdi\n" \
	"17:\n"

/* Writes a header and four words, whatever the record's size: the caller has room for them. */
static inline __attribute__((always_inline)) bool
rseq_commit_words(struct rseq_area *area, uint32_t cpu, struct claim claim, uint64_t size_and_tag,
		  uint64_t w0, uint64_t w1, uint64_t w2, uint64_t w3)
{
	__asm__ goto(
		RSEQ_BEGIN
		RSEQ_STAMP
		"movq %[size_and_tag], (%[to])\n"
		"movups %[low], 16(%[to])\n"
		"movups %[high], 32(%[to])\n"
		RSEQ_COMMIT
		:
		: RSEQ_OPERANDS, [size_and_tag] "x"(_mm_cvtsi64_si128((long long)size_and_tag)),
		  [low] "x"(_mm_set_epi64x((long long)w1, (long long)w0)),
		  [high] "x"(_mm_set_epi64x((long long)w3, (long long)w2))
		: "rax", "rcx", "rdx", "cc", "memory"
		: aborted);
	return true;
aborted:
	return false;
}

/* Once the checks are done, the copy borrows the registers of `cpu` and `head`. */
static inline __attribute__((always_inline)) bool
rseq_commit_record(struct rseq_area *area, uint32_t cpu, struct claim claim,
		   const struct record *record)
{
	uint64_t head = claim.head;

	__asm__ volatile goto(
		RSEQ_BEGIN
		"movq (%[record]), %%rax\n"
		"movq %%rax, (%[to])\n"
		"testq %%rax, %%rax\n"
		"jns 7f\n"
		"movq 8(%[record]), %%rax\n"
		"movq %%rax, 8(%[to])\n"
		"jmp 8f\n"
		"7:\n"
		RSEQ_STAMP
		"8: leaq 16(%[to]), %%rdi\n"
		"movq %c[contexts](%[record]), %%rsi\n"
		"movq %c[contexts] + 8(%[record]), %%rcx\n"
		RSEQ_COPY_WORDS
		"movq %c[scalars](%[record]), %%rsi\n"
		"movq %c[scalars] + 8(%[record]), %%rcx\n"
		RSEQ_COPY_WORDS
		"movq %c[pieces](%[record]), %%r8\n"
		"jmp 18f\n"
		"9: movq (%%r8), %%rsi\n"
		"movq 8(%%r8), %%rcx\n"
		"addq $16, %%r8\n"
		"movl %%ecx, (%%rdi)\n"
		"addq $4, %%rdi\n"
		RSEQ_COPY_BYTES
		"18: cmpq %c[pieces] + 8(%[record]), %%r8\n"
		"jne 9b\n"
		RSEQ_COMMIT
		: [cpu] "+&S"(cpu), [head] "+&D"(head)
		: [area] "r"(area), [ring] "r"(claim.ring), [next] "r"(claim.next),
		  [to] "r"(claim.destination), [record] "r"(record),
		  [contexts] "i"(offsetof(struct record, contexts)),
		  [scalars] "i"(offsetof(struct record, scalars)),
		  [pieces] "i"(offsetof(struct record, pieces))
		: "rax", "rcx", "rdx", "r8", "xmm0", "cc", "memory"
		: aborted);
	return true;
aborted:
	return false;
}

static inline bool rseq_commit_padding(struct rseq_area *area, uint32_t cpu, struct claim claim)
{
	__asm__ goto(
		RSEQ_BEGIN
		"movl $0, (%[to])\n"
		RSEQ_COMMIT
		:
		: RSEQ_OPERANDS
		: "rax", "cc", "memory"
		: aborted);
	return true;
aborted:
	return false;
}

// clang-format on
