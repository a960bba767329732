/* Runs a linked filter. This is part of the write path. */
#include <string.h>

#include "base/util.h"
#include "rules/filter.h"
#include "rules/filter/program.h"
#include "rules/filter/steps.h"
#include "rules/glob.h"

struct text {
	const char *data;
	size_t length;
};

static inline const struct step *advance(const struct step *step, uint32_t distance)
{
	return (const void *)((const char *)step + distance);
}

static inline bool in_range(const struct step *step, const void *scalars)
{
	uint64_t word;

	memcpy(&word, (const char *)scalars + step->at, sizeof(word));
	return ((word - step->range.first) & step->range.mask) <= step->range.span;
}

static inline union value load(const struct step *step, const void *base, uint64_t offset)
{
	const char *from = (const char *)base + offset;
	const unsigned unused = 64 - 8 * step->load.size;
	union value value;
	uint16_t two;
	union {
		uint32_t bits;
		float real;
	} four;

	if (step->load.size == 4) {
		memcpy(&four, from, 4);
		value.bits = four.bits;
	} else if (step->load.size == 8) {
		memcpy(&value, from, 8);
	} else if (step->load.size == 2) {
		memcpy(&two, from, 2);
		value.bits = two;
	} else {
		value.bits = (uint8_t)*from;
	}
	if (step->load.swapped)
		value.bits = __builtin_bswap64(value.bits) >> unused;
	if (step->load.type == FURROW_TYPE_SIGNED) {
		value.integer = (int64_t)(value.bits << unused) >> unused;
	} else if (step->load.type == FURROW_TYPE_FLOAT && unused) {
		four.bits = (uint32_t)value.bits;
		value.real = four.real;
	}
	return value;
}

static union value load_element(const struct step *step, const struct furrow_piece *piece)
{
	const uint64_t offset = step->load.index * step->load.size;
	char padded[8] = { 0 };

	if (LIKELY(offset + step->load.size <= piece->size))
		return load(step, piece->data, offset);
	/* As in the trace, a piece that is too short is filled up with zeros. */
	if (offset < piece->size)
		memcpy(padded, (const char *)piece->data + offset, piece->size - offset);
	return load(step, padded, 0);
}

static inline struct text text_of(const struct step *step, int side,
				  const struct filter_input *input)
{
	const struct text_operand *operand = &step->texts[side];

	if (operand->source >= TEXT_LITERAL)
		return (struct text){ (const char *)step + operand->at, operand->size };
	if (operand->source == TEXT_CONTEXT) {
		const char *data = (const char *)input->contexts + operand->at;

		return (struct text){ data, strnlen(data, operand->size) };
	}

	const struct furrow_piece *piece = &input->pieces[operand->at];
	if (!piece->size)
		return (struct text){ "", 0 };
	if (operand->source == TEXT_STRING)
		return (struct text){ piece->data, piece->size };
	return (struct text){ piece->data,
			      strnlen(piece->data, SMALLER(piece->size, operand->size)) };
}

static unsigned order_integers(int64_t a, int64_t b)
{
	return 1U << ((a >= b) + (a > b));
}

static unsigned order_reals(double a, double b)
{
	/* These comparisons raise no exception in a program that traps on a NaN. */
	if (__builtin_isunordered(a, b))
		return IF_UNORDERED;
	return 1U << (__builtin_isgreaterequal(a, b) + __builtin_isgreater(a, b));
}

static unsigned order_texts(const struct step *step, const struct filter_input *input)
{
	const struct text a = text_of(step, 0, input), b = text_of(step, 1, input);
	const int difference = memcmp(a.data, b.data, SMALLER(a.length, b.length));

	if (difference)
		return order_integers(difference, 0);
	if (step->texts[a.length > b.length].source == TEXT_PREFIX)
		return IF_EQUAL;
	return order_integers((int64_t)a.length, (int64_t)b.length);
}

static unsigned match(const struct step *step, const struct filter_input *input)
{
	const struct text text = text_of(step, 0, input);

	return glob_matches(text_of(step, 1, input).data, text.data, text.length) ? IF_EQUAL
										  : IF_UNORDERED;
}

static int64_t truncate_real(double real)
{
	return __builtin_isless(__builtin_fabs(real), 0x1p63) ? (int64_t)real : INT64_MIN;
}

static inline union value right_of(const struct step *step, const union value *left)
{
	return step->has_constant ? step->constant : left[1];
}

/* NOLINTBEGIN(clang-analyzer-core.*): the linker sees to it that a slot is set before its use. */

/* False if the result is undefined, which rejects the event. */
static inline bool calculate(enum operation operation, union value *a, union value b)
{
	switch (operation) {
	case STEP_ADD:
		a->bits += b.bits;
		return true;
	case STEP_SUBTRACT:
		a->bits -= b.bits;
		return true;
	case STEP_MULTIPLY:
		a->bits *= b.bits;
		return true;
	case STEP_DIVIDE:
		/* The processor faults on the smallest integer divided by -1. */
		if (b.integer == -1)
			a->bits = -a->bits;
		else if (b.integer)
			a->integer /= b.integer;
		return b.integer;
	case STEP_REMAINDER:
		a->integer = b.integer == -1 || !b.integer ? 0 : a->integer % b.integer;
		return b.integer;
	case STEP_SHIFT_LEFT:
		a->bits <<= b.bits & 63;
		return b.bits < 64;
	case STEP_SHIFT_RIGHT:
		a->bits >>= b.bits & 63;
		return b.bits < 64;
	case STEP_BIT_AND:
		a->bits &= b.bits;
		return true;
	case STEP_BIT_XOR:
		a->bits ^= b.bits;
		return true;
	case STEP_BIT_OR:
		a->bits |= b.bits;
		return true;
	case STEP_ADD_REAL:
		a->real += b.real;
		return true;
	case STEP_SUBTRACT_REAL:
		a->real -= b.real;
		return true;
	case STEP_MULTIPLY_REAL:
		a->real *= b.real;
		return true;
	case STEP_DIVIDE_REAL:
		if (b.real == 0)
			return false;
		a->real /= b.real;
		return true;
	default:
		return false;
	}
}

/* Goes on from any step, given what slot 0 holds. */
static __attribute__((noinline)) bool run(const struct step *step, const struct filter_input *input,
					  uint64_t first)
{
	union value slots[MAX_OPERANDS];

	slots[0].bits = first;
	for (;;) {
		union value *slot = &slots[step->slot];
		bool holds;

		switch (step->operation) {
		case STEP_LEADING_RANGE:
		case STEP_RANGE:
			holds = in_range(step, input->scalars);
			break;
		case STEP_BRANCH:
			holds = slot->bits;
			break;
		case STEP_NOT:
			holds = !slot->bits;
			break;
		case STEP_NOT_REAL:
			holds = slot->real == 0;
			break;
		case STEP_COMPARE:
			holds = step->outcomes &
				order_integers(slot->integer, right_of(step, slot).integer);
			break;
		case STEP_COMPARE_REAL:
			holds = step->outcomes & order_reals(slot->real, right_of(step, slot).real);
			break;
		case STEP_COMPARE_TEXT:
			holds = step->outcomes & order_texts(step, input);
			break;
		case STEP_MATCH:
			holds = step->outcomes & match(step, input);
			break;
		case STEP_REJECT:
			return false;
		case STEP_CONSTANT:
			*slot = step++->constant;
			continue;
		case STEP_SCALAR:
			*slot = load(step, input->scalars, step->at);
			step++;
			continue;
		case STEP_CONTEXT:
			*slot = load(step, input->contexts, step->at);
			step++;
			continue;
		case STEP_SEQUENCE_ELEMENT:
			if (step->load.index >= slot->bits)
				return false;
			__attribute__((fallthrough));
		case STEP_ARRAY_ELEMENT:
			*slot = load_element(step, &input->pieces[step->at]);
			step++;
			continue;
		case STEP_TO_REAL:
			slot->real = (double)slot->integer;
			step++;
			continue;
		case STEP_TO_INTEGER:
			slot->integer = truncate_real(slot->real);
			step++;
			continue;
		default:
			if (!calculate(step->operation, slot, right_of(step, slot)))
				return false;
			step++;
			continue;
		}

		const uint32_t next = step->next[holds];
		if (next <= NEXT_ACCEPT)
			return next;
		slot->bits = holds;
		step = advance(step, next);
	}
}

/* NOLINTEND(clang-analyzer-core.*) */

bool filter_accepts(const struct filter *filter, const struct filter_input *input)
{
	const struct step *step = (const void *)filter;
	bool holds = false;

	/* Most filters are nothing but these, and need neither slots nor a stack frame. */
	while (LIKELY(step->operation == STEP_LEADING_RANGE)) {
		holds = in_range(step, input->scalars);

		const uint32_t next = step->next[holds];
		if (LIKELY(next <= NEXT_ACCEPT))
			return next;
		step = advance(step, next);
	}
	return run(step, input, holds);
}

struct filter_screen filter_get_screen(const struct filter *filter)
{
	const struct step *step = (const void *)filter;

	if (step->operation != STEP_LEADING_RANGE || step->next[false] != NEXT_REJECT ||
	    step->at % 8)
		return (struct filter_screen){ 0 };
	return (struct filter_screen){ step->range.first, step->range.mask, step->range.span,
				       step->at / 8 };
}
