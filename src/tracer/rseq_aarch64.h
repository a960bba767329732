/*
 * The restartable sequences of rseq.h for AArch64, where stores need barriers to be seen in order.
 * Registers are plenty, so even the shortcuts work out a claim in C, and the sequence checks it.
 */
#pragma once

/* A sequence may write SHORTCUT_REACH bytes past `size`. */
static ALWAYS_INLINE bool rseq_claim(const struct shortcut *way, uint32_t cpu, uint64_t size,
				     struct claim *claim)
{
	if (UNLIKELY(cpu >= way->ring_count))
		return false;

	const uint64_t head = LOAD(way->rings[cpu].head);
	*claim = (struct claim){ &way->rings[cpu], head, head + round_up(size, RECORD_ALIGNMENT),
				 way->data + cpu * way->ring_size + (head & way->ring_mask) };
	return LIKELY((head ^ (claim->next + SHORTCUT_REACH)) < way->stride);
}

// clang-format off

/*
 * The descriptor names the first instruction, the length and the way out, before which the kernel
 * wants glibc's signature. The way out stays inside the function, where unwind tables cover it. It
 * needs no landing pad for BTI, because a sequence has no indirect branch.
 *
 * The stlr orders the record before the head, and pairs with the reader's acquire of the head.
 */
#define RSEQ_SEQUENCE(rseq, write, ...) \
	__asm__ goto( \
		".pushsection __rseq_cs, \"aw\"\n" \
		".balign 32\n" \
		"3: .long 0, 0\n" \
		".quad 1f, 2f - 1f, 4f\n" \
		".popsection\n" \
		"adrp x9, 3b\n" \
		"add x9, x9, :lo12:3b\n" \
		"str x9, [%[area], 8]\n" \
		"1: ldr w9, [%[area], 4]\n" \
		"ldr x10, [%[ring]]\n" \
		"cmp w9, %w[cpu]\n" \
		"ccmp x10, %[head], 0, eq\n" \
		"b.ne 4f\n" \
		write \
		"stlr %[next], [%[ring]]\n" \
		"2: b 5f\n" \
		".inst 0xd428bc00\n" \
		"4: b %l[aborted]\n" \
		"5:\n" \
		: \
		: [area] "r"(rseq), [cpu] "r"(cpu), [ring] "r"(claim.ring), [head] "r"(claim.head), \
		  [next] "r"(claim.next), [to] "r"(claim.destination), __VA_ARGS__ \
		: "x9", "x10", "x11", "x12", "x13", "x14", "x15", "v30", "v31", "cc", "memory" \
		: aborted)

/*
 * With the branch on the head before it, the isb keeps the counter from being read before whatever
 * the thread has acquired. The store keeps it from being read after the thread's next release.
 */
#define RSEQ_PUT_HEADER(size_and_tag) \
	"isb\n" \
	"mrs x10, cntvct_el0\n" \
	"stp " size_and_tag ", x10, [%[to]]\n"

/* Copies a part of the record, rounded up to whole words, to x9, and adds its size to x9. */
#define RSEQ_COPY_WORDS(part) \
	"ldp x10, x11, [%[record], %[" #part "]]\n" \
	"mov x12, 0\n" \
	"cbz x11, 7f\n" \
	"6: ldr x13, [x10, x12]\n" \
	"str x13, [x9, x12]\n" \
	"add x12, x12, 8\n" \
	"cmp x12, x11\n" \
	"b.lo 6b\n" \
	"add x9, x9, x11\n" \
	"7:\n"

/* If x11 has this bit, copies the first and the last so many bytes, which may overlap. */
#define RSEQ_COPY_ENDS(bit, kind) \
	"tbz x11, " #bit ", 12f\n" \
	"sub x12, x11, 1 << " #bit "\n" \
	"ldr " kind "30, [x10]\n" \
	"ldr " kind "31, [x10, x12]\n" \
	"str " kind "30, [x9]\n" \
	"str " kind "31, [x9, x12]\n" \
	"b 13f\n" \
	"12:\n"

/* Copies exactly x11 bytes from x10 to x9, and adds x11 to x9. */
#define RSEQ_COPY_BYTES \
	"subs x12, x11, 32\n" \
	"b.lo 11f\n" \
	"add x12, x10, x12\n" \
	"mov x13, x9\n" \
	"10: ldp q30, q31, [x10], 32\n" \
	"stp q30, q31, [x13], 32\n" \
	"cmp x10, x12\n" \
	"b.lo 10b\n" \
	"ldp q30, q31, [x12]\n" \
	"add x13, x9, x11\n" \
	"stp q30, q31, [x13, -32]\n" \
	"b 13f\n" \
	"11:\n" \
	RSEQ_COPY_ENDS(4, "q") \
	RSEQ_COPY_ENDS(3, "d") \
	RSEQ_COPY_ENDS(2, "s") \
	RSEQ_COPY_ENDS(1, "h") \
	RSEQ_COPY_ENDS(0, "b") \
	"13: add x9, x9, x11\n"

#define RSEQ_RECORD(put_header) \
	RSEQ_SEQUENCE(area, \
		put_header \
		"add x9, %[to], 16\n" \
		RSEQ_COPY_WORDS(contexts) \
		RSEQ_COPY_WORDS(scalars) \
		"ldp x14, x15, [%[record], %[pieces]]\n" \
		"b 9f\n" \
		"8: ldp x10, x11, [x14], 16\n" \
		"str w11, [x9], 4\n" \
		RSEQ_COPY_BYTES \
		"9: cmp x14, x15\n" \
		"b.ne 8b\n", \
		[record] "r"(record), [contexts] "i"(offsetof(struct record, contexts)), \
		[scalars] "i"(offsetof(struct record, scalars)), \
		[pieces] "i"(offsetof(struct record, pieces)))

#define RSEQ_WORDS(put_payload, ...) \
	const uint32_t cpu = self->rseq->cpu_id; \
	struct claim claim; \
	if (!rseq_claim(way, cpu, (uint32_t)way->size_and_tag, &claim)) \
		return false; \
	RSEQ_SEQUENCE(self->rseq, RSEQ_PUT_HEADER("%[header]") put_payload, \
		[header] "r"(way->size_and_tag), [low] "w"(low), [high] "w"(high), ##__VA_ARGS__)

static ALWAYS_INLINE bool
rseq_commit_words(const struct thread *self, const struct shortcut *way, word_pair low,
		  word_pair high)
{
	RSEQ_WORDS("stp %q[low], %q[high], [%[to], 16]\n");
	return true;
aborted:
	return false;
}

/* Each store covers what is not wanted of the one before. */
static ALWAYS_INLINE bool
rseq_commit_identity_and_words(const struct thread *self, const struct shortcut *way,
			       const void *ip, word_pair low, word_pair high)
{
	RSEQ_WORDS(
		"ldp q30, q31, [%[identity]]\n"
		"stp q30, q31, [%[to], 16]\n"
		"str %[ip], [%[ip_place], 16]\n"
		"stp %q[low], %q[high], [%[place], 16]\n",
		[identity] "r"(&self->identity), [ip] "r"(ip),
		[ip_place] "r"(claim.destination + way->identity_size),
		[place] "r"(claim.destination + way->context_size));
	return true;
aborted:
	return false;
}

static ALWAYS_INLINE bool
rseq_commit_record(struct rseq_area *area, uint32_t cpu, struct claim claim,
		   const struct record *record)
{
	RSEQ_RECORD(
		"ldr x9, [%[record]]\n"
		RSEQ_PUT_HEADER("x9"));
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
		"ldp x9, x10, [%[record]]\n"
		"stp x9, x10, [%[to]]\n");
	return true;
aborted:
	return false;
}

static ALWAYS_INLINE bool
rseq_commit_padding(struct rseq_area *area, uint32_t cpu, struct claim claim)
{
	RSEQ_SEQUENCE(area, "str %w[padding], [%[to]]\n", [padding] "r"(RECORD_PADDING));
	/*
	 * Only padding enters a block. This orders that head before every store into the block, and
	 * pairs with the fence of ring_copy_out(). If another writer gets the CPU just before it, the
	 * kernel has ordered the two on its way there.
	 */
	__asm__ volatile("dmb ishst" : : : "memory");
	return true;
aborted:
	return false;
}

// clang-format on

/* `piece_bytes` is what the pieces add to the record. */
static ALWAYS_INLINE bool rseq_commit_pieces(const struct thread *self, const struct shortcut *way,
					     const void *ip, const void *scalars,
					     const struct furrow_piece *pieces,
					     const struct furrow_piece *pieces_end,
					     uint64_t piece_bytes)
{
	const uint64_t size_and_tag = way->size_and_tag + piece_bytes;
	const uint32_t cpu = self->rseq->cpu_id;
	_Alignas(8) char contexts[sizeof(self->identity) + sizeof(ip)];
	struct record record = { .contexts = contexts,
				 .context_size = way->context_size,
				 .scalars = scalars,
				 .scalar_size = way->scalar_size,
				 .pieces = pieces,
				 .pieces_end = pieces_end };
	struct claim claim;

	memcpy(&record.header, &size_and_tag, sizeof(size_and_tag));
	if (way->context_size) {
		memcpy(contexts, &self->identity, sizeof(self->identity));
		memcpy(contexts + way->identity_size, &ip, sizeof(ip));
	}
	return rseq_claim(way, cpu, record.header.size, &claim) &&
	       rseq_commit_record(self->rseq, cpu, claim, &record);
}

static ALWAYS_INLINE bool rseq_commit_one_piece(const struct thread *self,
						const struct shortcut *way, const struct call *call)
{
	return rseq_commit_pieces(self, way, call->ip, call->scalars, call->pieces,
				  call->pieces + 1, sizeof(uint32_t) + call->pieces->size);
}
