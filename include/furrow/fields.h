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

/* Locals end in an underscore too, so that -Wshadow finds no clash with a program's globals. */
FURROW_INLINE_ uint64_t furrow_bits_(const void *value_, size_t size_)
{
	uint8_t one_;
	uint16_t two_;
	uint32_t four_;
	uint64_t eight_;

	if (size_ == 1)
		return __builtin_memcpy(&one_, value_, 1), one_;
	if (size_ == 2)
		return __builtin_memcpy(&two_, value_, 2), two_;
	if (size_ == 4)
		return __builtin_memcpy(&four_, value_, 4), four_;
	return __builtin_memcpy(&eight_, value_, 8), eight_;
}

/* `bits_` is zero above its `size_` bytes. */
FURROW_INLINE_ void furrow_add_scalar_(struct furrow_draft_ *draft_, uint64_t bits_, size_t size_)
{
	uint64_t *word_ = draft_->words + draft_->bytes / 8;
	const size_t used_ = draft_->bytes % 8 * 8;

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
	word_[0] = used_ ? word_[0] | bits_ << used_ : bits_;
	if (used_ + size_ * 8 > 64)
		word_[1] = bits_ >> (64 - used_);
#else
	bits_ <<= 64 - size_ * 8;
	word_[0] = used_ ? word_[0] | bits_ >> used_ : bits_;
	if (used_ + size_ * 8 > 64)
		word_[1] = bits_ << (64 - used_);
#endif
	draft_->bytes += size_;
}

FURROW_INLINE_ void furrow_add_piece_(struct furrow_draft_ *draft_, const void *data_, size_t size_)
{
	draft_->pieces[draft_->piece_count].data = data_;
	draft_->pieces[draft_->piece_count].size = data_ ? size_ : 0;
	draft_->piece_count++;
}

FURROW_INLINE_ void furrow_add_string_(struct furrow_draft_ *draft_, const char *text_)
{
	const char *shown_ = text_ ? text_ : "(null)";

	furrow_add_piece_(draft_, shown_, __builtin_strlen(shown_));
}

FURROW_INLINE_ void furrow_add_sequence_(struct furrow_draft_ *draft_, const void *data_,
					 size_t element_size_, uint64_t count_, size_t count_size_)
{
	const uint32_t bounded_ = count_ < FURROW_ABSURD_COUNT_ ? FURROW_CAST_(uint32_t, count_)
								: FURROW_ABSURD_COUNT_;

	furrow_add_scalar_(draft_, bounded_, count_size_);
	furrow_add_piece_(draft_, data_, bounded_ * element_size_);
}

FURROW_INLINE_ void furrow_finish_(const struct furrow_draft_ *draft_, struct furrow_event *event_,
				   const void *ip_)
{
	const uint64_t *words_ = draft_->words;
	const size_t bytes_ = draft_->bytes;

	if (draft_->piece_count || bytes_ > 32)
		furrow_emit(event_, ip_, words_,
			    draft_->piece_count ? draft_->pieces : FURROW_NULL_);
	else
		furrow_emit_words(event_, ip_, words_[0], bytes_ > 8 ? words_[1] : 0,
				  bytes_ > 16 ? words_[2] : 0, bytes_ > 24 ? words_[3] : 0);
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
