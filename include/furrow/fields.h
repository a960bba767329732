/*
 * Private: turns a chain of fields into their description and the code that records them.
 * A field is one of these tuples:
 *
 *	(SCALAR,   (parameters,), "name", flags, value, type, labels)
 *	(STRING,   (parameters,), "name", flags, text)
 *	(ARRAY,    (parameters,), "name", flags, data, type, count)
 *	(SEQUENCE, (parameters,), "name", flags, data, type, count, type of the count)
 */
#ifndef FURROW_FIELDS_H
#define FURROW_FIELDS_H

#include <furrow/abi.h>
#include <furrow/macros.h>

/* Far over the largest event, so it is counted as lost, yet too small to wrap when multiplied. */
#define FURROW_ABSURD_COUNT_ (UINT32_C(1) << 26)

/*
 * An event being put together. Everything here is inlined and every offset is a constant, so an
 * optimising compiler builds each word in a register, and stores it once or not at all.
 */
struct furrow_draft_ {
	uint64_t *words;
	struct furrow_piece *pieces;
	size_t bytes;
	size_t piece_count;
};

FURROW_INLINE_ uint64_t furrow_bits_(const void *value, size_t size)
{
	uint8_t one;
	uint16_t two;
	uint32_t four;
	uint64_t eight;

	if (size == 1)
		return __builtin_memcpy(&one, value, 1), one;
	if (size == 2)
		return __builtin_memcpy(&two, value, 2), two;
	if (size == 4)
		return __builtin_memcpy(&four, value, 4), four;
	return __builtin_memcpy(&eight, value, 8), eight;
}

/* `bits` is zero above its `size` bytes. */
FURROW_INLINE_ void furrow_add_scalar_(struct furrow_draft_ *draft, uint64_t bits, size_t size)
{
	uint64_t *word = draft->words + draft->bytes / 8;
	const size_t used = draft->bytes % 8 * 8;

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
	word[0] = used ? word[0] | bits << used : bits;
	if (used + size * 8 > 64)
		word[1] = bits >> (64 - used);
#else
	bits <<= 64 - size * 8;
	word[0] = used ? word[0] | bits >> used : bits;
	if (used + size * 8 > 64)
		word[1] = bits << (64 - used);
#endif
	draft->bytes += size;
}

FURROW_INLINE_ void furrow_add_piece_(struct furrow_draft_ *draft, const void *data, size_t size)
{
	draft->pieces[draft->piece_count].data = data;
	draft->pieces[draft->piece_count].size = data ? size : 0;
	draft->piece_count++;
}

FURROW_INLINE_ void furrow_add_string_(struct furrow_draft_ *draft, const char *text)
{
	const char *shown = text ? text : "(null)";

	furrow_add_piece_(draft, shown, __builtin_strlen(shown));
}

FURROW_INLINE_ void furrow_add_sequence_(struct furrow_draft_ *draft, const void *data,
					 size_t element_size, uint64_t count, size_t count_size)
{
	const uint32_t bounded =
		count < FURROW_ABSURD_COUNT_ ? FURROW_CAST_(uint32_t, count) : FURROW_ABSURD_COUNT_;

	furrow_add_scalar_(draft, bounded, count_size);
	furrow_add_piece_(draft, data, bounded * element_size);
}

FURROW_INLINE_ void furrow_finish_(const struct furrow_draft_ *draft, struct furrow_event *event,
				   const void *ip)
{
	const uint64_t *words = draft->words;
	const size_t bytes = draft->bytes;

	if (draft->piece_count || bytes > 32)
		furrow_emit(event, ip, words, draft->piece_count ? draft->pieces : FURROW_NULL_);
	else
		furrow_emit_words(event, ip, words[0], bytes > 8 ? words[1] : 0,
				  bytes > 16 ? words[2] : 0, bytes > 24 ? words[3] : 0);
}

/* clang-format off */

#define FURROW_LABEL_(text, first, last, automatic) \
	{ text, FURROW_CAST_(uint64_t, first), FURROW_CAST_(uint64_t, last), automatic }
#define FURROW_LAST_LABEL_ { FURROW_NULL_, 0, 0, 0 }

/* The initialiser of an array of struct furrow_field. */
#define FURROW_DESCRIBE_(chain) \
	{ FURROW_WALK_(FURROW_ROW_A_ chain) { FURROW_NULL_, 0, 0, 0, 0, 0, FURROW_NULL_ } }
#define FURROW_ROW_A_(shape, parameters, ...) FURROW_ROW_##shape##_(__VA_ARGS__) FURROW_ROW_B_
#define FURROW_ROW_B_(shape, parameters, ...) FURROW_ROW_##shape##_(__VA_ARGS__) FURROW_ROW_A_
#define FURROW_ROW_A_END_
#define FURROW_ROW_B_END_
#define FURROW_ROW_SCALAR_(name, flags, value, type, labels) \
	{ name, FURROW_SHAPE_SCALAR, FURROW_TYPE_OF_(type), sizeof(type), flags, 0, labels },
#define FURROW_ROW_STRING_(name, flags, text) \
	{ name, FURROW_SHAPE_STRING, FURROW_TYPE_UNSIGNED, 1, flags, 0, FURROW_NULL_ },
#define FURROW_ROW_ARRAY_(name, flags, data, type, count) \
	{ name, FURROW_SHAPE_ARRAY, FURROW_TYPE_OF_(type), sizeof(type), flags, count, FURROW_NULL_ },
#define FURROW_ROW_SEQUENCE_(name, flags, data, type, count, count_type) \
	{ "_" name "_length", FURROW_SHAPE_SCALAR, FURROW_TYPE_UNSIGNED, sizeof(count_type), \
	  (flags) & FURROW_FLAG_HIDDEN, 0, FURROW_NULL_ }, \
	{ name, FURROW_SHAPE_SEQUENCE, FURROW_TYPE_OF_(type), sizeof(type), flags, 0, FURROW_NULL_ },

/* The body of a function that evaluates each field once, in order, and records the event. */
#define FURROW_RECORD_(event, ip, chain) \
	enum { furrow_field_count_ = 0 FURROW_WALK_(FURROW_ONE_A_ chain) }; \
	uint64_t furrow_words_[furrow_field_count_ + 4]; \
	struct furrow_piece furrow_pieces_[furrow_field_count_ + 1]; \
	struct furrow_draft_ furrow_out_ = { furrow_words_, furrow_pieces_, 0, 0 }; \
	furrow_words_[0] = 0; \
	FURROW_WALK_(FURROW_ADD_A_ chain) \
	furrow_finish_(&furrow_out_, event, ip);
#define FURROW_ONE_A_(...) +1 FURROW_ONE_B_
#define FURROW_ONE_B_(...) +1 FURROW_ONE_A_
#define FURROW_ONE_A_END_
#define FURROW_ONE_B_END_
#define FURROW_ADD_A_(shape, parameters, ...) FURROW_ADD_##shape##_(__VA_ARGS__) FURROW_ADD_B_
#define FURROW_ADD_B_(shape, parameters, ...) FURROW_ADD_##shape##_(__VA_ARGS__) FURROW_ADD_A_
#define FURROW_ADD_A_END_
#define FURROW_ADD_B_END_
#define FURROW_ADD_SCALAR_(name, flags, value, type, labels) { \
	FURROW_CHECK_SIZE_(name, type); \
	type furrow_value_ = value; \
	furrow_add_scalar_(&furrow_out_, furrow_bits_(&furrow_value_, sizeof(type)), sizeof(type)); \
}
#define FURROW_ADD_STRING_(name, flags, text) furrow_add_string_(&furrow_out_, text);
#define FURROW_ADD_ARRAY_(name, flags, data, type, count) { \
	FURROW_CHECK_SIZE_(name, type); \
	furrow_add_piece_(&furrow_out_, data, sizeof(type) * (count)); \
}
#define FURROW_ADD_SEQUENCE_(name, flags, data, type, count, count_type) { \
	FURROW_CHECK_SIZE_(name, type); \
	const uint64_t furrow_count_ = count; \
	furrow_add_sequence_(&furrow_out_, data, sizeof(type), furrow_count_, sizeof(count_type)); \
}
#define FURROW_CHECK_SIZE_(name, type) \
	FURROW_ASSERT_(sizeof(type) <= 8, "furrow: the type of " name " is wider than 64 bits")

/* clang-format on */

#endif
