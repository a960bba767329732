/* The restartable sequences of rseq.h for x86-64, where stores are seen in program order. */
#pragma once

// clang-format off

/* The descriptor names the first instruction, the length and the way out. */
#define RSEQ_BEGIN(area) \
	".pushsection __rseq_cs, \"aw\"\n" \
	".balign 32\n" \
	"3: .long 0, 0\n" \
	".quad 1f, 2f - 1f, 4f\n" \
	".popsection\n" \
	"leaq 3b(%%rip), %%rax\n" \
	"movq %%rax, 8(" area ")\n" \
	"1:\n"

#define RSEQ_BEGIN_CLAIM \
	RSEQ_BEGIN("%[area]") \
	"cmpl %[cpu], 4(%[area])\n" \
	"jne %l[aborted]\n" \
	"cmpq %[head], (%[ring])\n" \
	"jne %l[aborted]\n"

/* The kernel wants glibc's signature before the way out; here it is the operand of a ud1. */
#define RSEQ_COMMIT(next, ring) \
	"movq " next ", (" ring ")\n" \
	"2:\n" \
	".pushsection __rseq_failure, \"ax\"\n" \
	".byte 0x0f, 0xb9, 0x3d\n" \
	".long 0x53053053\n" \
	"4: jmp %l[aborted]\n" \
	".popsection\n"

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

/* Copies exactly %rcx bytes, and keeps %rcx and %rdi. Two moves of one size may overlap. */
#define RSEQ_COPY_BYTES \
	"leaq -16(%%rcx), %%rax\n" \
	"cmpq $1024, %%rax\n" \
	"jb 15f\n" \
	"cmpq $8, %%rcx\n" \
	"jb 11f\n" \
	"testq %%rax, %%rax\n" \
	"jns 10f\n" \
	"movq (%%rsi), %%rax\n" \
	"movq -8(%%rsi, %%rcx), %%rdx\n" \
	"movq %%rax, (%%rdi)\n" \
	"movq %%rdx, -8(%%rdi, %%rcx)\n" \
	"jmp 16f\n" \
	"10: rep movsb\n" \
	"leaq 16(%%rax), %%rcx\n" \
	"subq %%rcx, %%rdi\n" \
	"jmp 16f\n" \
	"11: cmpl $4, %%ecx\n" \
	"jb 12f\n" \
	"movl (%%rsi), %%eax\n" \
	"movl -4(%%rsi, %%rcx), %%edx\n" \
	"movl %%eax, (%%rdi)\n" \
	"movl %%edx, -4(%%rdi, %%rcx)\n" \
	"jmp 16f\n" \
	"12: movl %%ecx, %%edx\n" \
	"13: subl $1, %%edx\n" \
	"jb 16f\n" \
	"movzbl (%%rsi, %%rdx), %%eax\n" \
	"movb %%al, (%%rdi, %%rdx)\n" \
	"jmp 13b\n" \
	"15: movups (%%rsi, %%rax), %%xmm0\n" \
	"movups %%xmm0, (%%rdi, %%rax)\n" \
	"subq $16, %%rax\n" \
	"ja 15b\n" \
	"movups (%%rsi), %%xmm0\n" \
	"movups %%xmm0, (%%rdi)\n" \
	"16:\n"

/* Copies the piece at this address, with its size before it, to %rdi. */
#define RSEQ_COPY_PIECE(piece) \
	"movq 8(" piece "), %%rcx\n" \
	"movq (" piece "), %%rsi\n" \
	"movl %%ecx, (%%rdi)\n" \
	"addq $4, %%rdi\n" \
	RSEQ_COPY_BYTES

#define RSEQ_COPY_PIECES(cursor, end) \
	"jmp 18f\n" \
	"9:" RSEQ_COPY_PIECE(cursor) \
	"addq %%rcx, %%rdi\n" \
	"addq $16, " cursor "\n" \
	"18: cmpq " end ", " cursor "\n" \
	"jne 9b\n"

#define AT(member) "%c[" #member "](%[way])"
#define OFFSET(member) [member] "i"(offsetof(struct shortcut, member))

/*
 * The next event's fence waits for all of this, so the order matters: the counter is read first,
 * and the address is worked out during the 60 cycles that its value takes to arrive. From the area
 * in %r8, it leaves the time in %eax and %edx, the head in %r8, the ring in %r9 and the place in
 * `to`. `find_reach` puts in `spare` the position up to which the record may write.
 */
#define RSEQ_BEGIN_SHORTCUT(to, spare, find_reach) \
	"movq %c[rseq](%[self]), %%r8\n" \
	"lfence\n" \
	RSEQ_BEGIN("%%r8") \
	"movl 4(%%r8), %%r9d\n" \
	"rdtsc\n" \
	"cmpl " AT(ring_count) ", %%r9d\n" \
	"jae %l[aborted]\n" \
	"movq %%r9, " to "\n" \
	"shlq $8, %%r9\n" \
	"addq " AT(rings) ", %%r9\n" \
	"imulq " AT(ring_size) ", " to "\n" \
	"addq " AT(data) ", " to "\n" \
	"movq (%%r9), %%r8\n" \
	find_reach \
	"xorq %%r8, " spare "\n" \
	"cmpq " AT(stride) ", " spare "\n" \
	"jae %l[aborted]\n" \
	"movq " AT(ring_mask) ", " spare "\n" \
	"andq %%r8, " spare "\n" \
	"addq " spare ", " to "\n"

/* Each store covers what is not wanted of the one before. */
#define RSEQ_PUT_IDENTITY(to, spare) \
	"movups %c[identity](%[self]), %%xmm7\n" \
	"movups %%xmm7, 16(" to ")\n" \
	"movq %c[identity] + 16(%[self]), " spare "\n" \
	"movq " spare ", 32(" to ")\n" \
	"movq " AT(identity_size) ", " spare "\n"

#define RSEQ_SHORTCUT_OPERANDS \
	[self] "r"(self), [way] "r"(way), [rseq] "i"(offsetof(struct thread, rseq)), \
	[identity] "i"(offsetof(struct thread, identity)), OFFSET(ring_count), OFFSET(rings), \
	OFFSET(ring_size), OFFSET(data), OFFSET(stride), OFFSET(ring_mask), \
	OFFSET(size_and_tag), OFFSET(context_size), OFFSET(identity_size)

#define RSEQ_WORDS(put_payload, ...) \
	__asm__ goto( \
		RSEQ_BEGIN_SHORTCUT("%%r10", "%%r11", "leaq %c[reach](%%r8), %%r11\n") \
		"addq " AT(padded_size) ", %%r8\n" \
		"movq " AT(size_and_tag) ", %%r11\n" \
		"movq %%r11, (%%r10)\n" \
		put_payload \
		"movl %%eax, 8(%%r10)\n" \
		"movl %%edx, 12(%%r10)\n" \
		RSEQ_COMMIT("%%r8", "%%r9") \
		: \
		: RSEQ_SHORTCUT_OPERANDS, [low] "x"(low), [high] "x"(high), \
		  [reach] "i"(SHORTCUT_REACH), OFFSET(padded_size), ##__VA_ARGS__ \
		: "rax", "rdx", "r8", "r9", "r10", "r11", "xmm7", "cc", "memory" \
		: aborted)

static ALWAYS_INLINE bool
rseq_commit_words(const struct thread *self, const struct shortcut *way, word_pair low,
		  word_pair high)
{
	RSEQ_WORDS(
		"movups %[low], 16(%%r10)\n"
		"movups %[high], 32(%%r10)\n");
	return true;
aborted:
	return false;
}

static ALWAYS_INLINE bool
rseq_commit_identity_and_words(const struct thread *self, const struct shortcut *way,
			       const void *ip, word_pair low, word_pair high)
{
	RSEQ_WORDS(
		RSEQ_PUT_IDENTITY("%%r10", "%%r11")
		"movq %[ip], 16(%%r10, %%r11)\n"
		"movl " AT(context_size) ", %%r11d\n"
		"movups %[low], 16(%%r10, %%r11)\n"
		"movups %[high], 32(%%r10, %%r11)\n",
		[ip] "r"(ip));
	return true;
aborted:
	return false;
}

/* `measure` puts in %rcx what the pieces add to the record, and `copy` commits after them. */
#define RSEQ_PIECES(measure, copy, ...) \
	__asm__ goto( \
		measure \
		"addq " AT(size_and_tag) ", %%rcx\n" \
		RSEQ_BEGIN_SHORTCUT("%%rdi", "%%rsi", \
			"movl %%ecx, %%esi\n" \
			"leaq %c[reach](%%r8, %%rsi), %%rsi\n") \
		"movq %%rcx, (%%rdi)\n" \
		"movl %%eax, 8(%%rdi)\n" \
		"movl %%edx, 12(%%rdi)\n" \
		"movl %%ecx, %%ecx\n" \
		"leaq 7(%%r8, %%rcx), %%r8\n" \
		"andq $-8, %%r8\n" \
		"movl " AT(context_size) ", %%ecx\n" \
		"jrcxz 7f\n" \
		RSEQ_PUT_IDENTITY("%%rdi", "%%rsi") \
		"movq %[ip], %%rax\n" \
		"movq %%rax, 16(%%rdi, %%rsi)\n" \
		"7: leaq 16(%%rdi, %%rcx), %%rdi\n" \
		"movq %[scalars], %%rsi\n" \
		"movq " AT(scalar_size) ", %%rcx\n" \
		RSEQ_COPY_WORDS \
		copy \
		: \
		: RSEQ_SHORTCUT_OPERANDS, [reach] "i"(SHORTCUT_REACH), OFFSET(scalar_size), \
		  __VA_ARGS__ \
		: "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "xmm0", "xmm7", "cc", "memory" \
		: aborted)

/* `piece_bytes` is what the pieces add to the record. */
static ALWAYS_INLINE bool
rseq_commit_pieces(const struct thread *self, const struct shortcut *way, const void *ip,
		   const void *scalars, const struct furrow_piece *pieces,
		   const struct furrow_piece *pieces_end, uint64_t piece_bytes)
{
	RSEQ_PIECES(
		"movq %[bytes], %%rcx\n",
		"movq %%r8, %%xmm7\n"
		"movq %[pieces], %%r8\n"
		RSEQ_COPY_PIECES("%%r8", "%[end]")
		RSEQ_COMMIT("%%xmm7", "%%r9"),
		[ip] "m"(ip), [scalars] "m"(scalars), [pieces] "m"(pieces), [end] "m"(pieces_end),
		[bytes] "m"(piece_bytes));
	return true;
aborted:
	return false;
}

/* The piece must be smaller than a stride can be. */
static ALWAYS_INLINE bool
rseq_commit_one_piece(const struct thread *self, const struct shortcut *way,
		      const struct call *call)
{
	RSEQ_PIECES(
		"movq %[piece], %%rcx\n"
		"movq 8(%%rcx), %%rcx\n"
		"addq $4, %%rcx\n",
		"movq %[piece], %%rsi\n"
		RSEQ_COPY_PIECE("%%rsi")
		RSEQ_COMMIT("%%r8", "%%r9"),
		[ip] "m"(call->ip), [scalars] "m"(call->scalars), [piece] "m"(call->pieces));
	return true;
aborted:
	return false;
}

/* Once the checks are done, the copy borrows the registers of `cpu` and `head`. */
#define RSEQ_RECORD(put_time) \
	uint64_t head = claim.head; \
	__asm__ volatile goto( \
		RSEQ_BEGIN_CLAIM \
		put_time \
		"movq (%[record]), %%rax\n" \
		"movq %%rax, (%[to])\n" \
		"leaq 16(%[to]), %%rdi\n" \
		"movq %c[contexts](%[record]), %%rsi\n" \
		"movq %c[contexts] + 8(%[record]), %%rcx\n" \
		RSEQ_COPY_WORDS \
		"movq %c[scalars](%[record]), %%rsi\n" \
		"movq %c[scalars] + 8(%[record]), %%rcx\n" \
		RSEQ_COPY_WORDS \
		"movq %c[pieces](%[record]), %%r8\n" \
		RSEQ_COPY_PIECES("%%r8", "%c[pieces] + 8(%[record])") \
		RSEQ_COMMIT("%[next]", "%[ring]") \
		: [cpu] "+&S"(cpu), [head] "+&D"(head) \
		: [area] "r"(area), [ring] "r"(claim.ring), [next] "r"(claim.next), \
		  [to] "r"(claim.destination), [record] "r"(record), \
		  [contexts] "i"(offsetof(struct record, contexts)), \
		  [scalars] "i"(offsetof(struct record, scalars)), \
		  [pieces] "i"(offsetof(struct record, pieces)) \
		: "rax", "rcx", "rdx", "r8", "xmm0", "cc", "memory" \
		: aborted)

static ALWAYS_INLINE bool
rseq_commit_record(struct rseq_area *area, uint32_t cpu, struct claim claim,
		   const struct record *record)
{
	RSEQ_RECORD(
		"lfence\n"
		"rdtsc\n"
		"movl %%eax, 8(%[to])\n"
		"movl %%edx, 12(%[to])\n");
	return true;
aborted:
	return false;
}

/* For a record that brings its time. */
static ALWAYS_INLINE bool
rseq_commit_timed_record(struct rseq_area *area, uint32_t cpu, struct claim claim,
			 const struct record *record)
{
	RSEQ_RECORD(
		"movq 8(%[record]), %%rax\n"
		"movq %%rax, 8(%[to])\n");
	return true;
aborted:
	return false;
}

static inline bool rseq_commit_padding(struct rseq_area *area, uint32_t cpu, struct claim claim)
{
	__asm__ goto(
		RSEQ_BEGIN_CLAIM
		"movl %[padding], (%[to])\n"
		RSEQ_COMMIT("%[next]", "%[ring]")
		:
		: [area] "r"(area), [cpu] "r"(cpu), [ring] "r"(claim.ring), [head] "r"(claim.head),
		  [next] "r"(claim.next), [to] "r"(claim.destination), [padding] "i"(RECORD_PADDING)
		: "rax", "cc", "memory"
		: aborted);
	return true;
aborted:
	return false;
}

// clang-format on
