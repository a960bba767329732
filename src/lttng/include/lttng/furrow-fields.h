/* Part of <lttng/tracepoint.h>: LTTng's field macros, as the tuples of <furrow/fields.h>. */
#ifndef FURROW_LTTNG_FIELDS_H
#define FURROW_LTTNG_FIELDS_H

/* clang-format off */

/* With the wrong number of arguments a field becomes a bare word, which its event reports. */
#define FURROW_LTTNG_FIELD_(shape, flags, ...) \
	FURROW_SECOND_(FURROW_JOIN_(FURROW_LTTNG_##shape##_OF_, \
				    FURROW_LTTNG_7TH_(__VA_ARGS__, 6_, 5_, 4_, 3_, 2_, 1_, ~)), \
		       FURROW_LTTNG_FAULTY_FIELD_, ~)(shape, flags, __VA_ARGS__)
#define FURROW_LTTNG_7TH_(a1, a2, a3, a4, a5, a6, a7, ...) a7
#define FURROW_LTTNG_FAULTY_FIELD_(...) faulty
#define FURROW_LTTNG_SCALAR_OF_3_ ~, FURROW_LTTNG_SCALAR_
#define FURROW_LTTNG_STRING_OF_2_ ~, FURROW_LTTNG_STRING_
#define FURROW_LTTNG_ENUM_OF_5_ ~, FURROW_LTTNG_ENUM_
#define FURROW_LTTNG_ARRAY_OF_4_ ~, FURROW_LTTNG_ARRAY_
#define FURROW_LTTNG_TEXT_ARRAY_OF_4_ ~, FURROW_LTTNG_ARRAY_
#define FURROW_LTTNG_SEQUENCE_OF_5_ ~, FURROW_LTTNG_SEQUENCE_
#define FURROW_LTTNG_TEXT_SEQUENCE_OF_5_ ~, FURROW_LTTNG_SEQUENCE_

/* Providers give const types, and g++ warns of a cast to one. */
#ifdef __cplusplus
#define FURROW_LTTNG_CAST_(what, value) FURROW_CAST_(std::remove_cv<what>::type, value)
#else
#define FURROW_LTTNG_CAST_ FURROW_CAST_
#endif

#define FURROW_LTTNG_SCALAR_(shape, flags, type, name, value) \
	(SCALAR, (), #name, flags, FURROW_LTTNG_CAST_(type, (value)), type, FURROW_NULL_)
#define FURROW_LTTNG_STRING_(shape, flags, name, text) \
	(STRING, (), #name, flags, FURROW_CAST_(const char *, (text)))
#define FURROW_LTTNG_ENUM_(shape, flags, provider, labels, type, name, value) \
	(SCALAR, (), #name, flags, FURROW_LTTNG_CAST_(type, (value)), type, \
	 FURROW_LTTNG_NAME_(enum, provider, labels))
#define FURROW_LTTNG_ARRAY_(shape, flags, type, name, data, count) \
	(shape, (), #name, flags, (data), type, (count))
#define FURROW_LTTNG_SEQUENCE_(shape, flags, type, name, data, count_type, count) \
	(shape, (), #name, flags, (data), type, \
	 FURROW_CAST_(uint64_t, FURROW_LTTNG_CAST_(count_type, (count))), count_type)

#define lttng_ust_field_integer(...) FURROW_LTTNG_FIELD_(SCALAR, 0, __VA_ARGS__)
#define lttng_ust_field_integer_hex(...) FURROW_LTTNG_FIELD_(SCALAR, FURROW_FLAG_HEX, __VA_ARGS__)
#define lttng_ust_field_integer_network(...) \
	FURROW_LTTNG_FIELD_(SCALAR, FURROW_FLAG_BIG_ENDIAN, __VA_ARGS__)
#define lttng_ust_field_integer_network_hex(...) \
	FURROW_LTTNG_FIELD_(SCALAR, FURROW_FLAG_BIG_ENDIAN | FURROW_FLAG_HEX, __VA_ARGS__)
#define lttng_ust_field_integer_nowrite(...) \
	FURROW_LTTNG_FIELD_(SCALAR, FURROW_FLAG_HIDDEN, __VA_ARGS__)
#define lttng_ust_field_float(...) FURROW_LTTNG_FIELD_(SCALAR, 0, __VA_ARGS__)
#define lttng_ust_field_float_nowrite(...) \
	FURROW_LTTNG_FIELD_(SCALAR, FURROW_FLAG_HIDDEN, __VA_ARGS__)

#define lttng_ust_field_string(...) FURROW_LTTNG_FIELD_(STRING, 0, __VA_ARGS__)
#define lttng_ust_field_string_nowrite(...) \
	FURROW_LTTNG_FIELD_(STRING, FURROW_FLAG_HIDDEN, __VA_ARGS__)

#define lttng_ust_field_enum(...) FURROW_LTTNG_FIELD_(ENUM, 0, __VA_ARGS__)
#define lttng_ust_field_enum_nowrite(...) FURROW_LTTNG_FIELD_(ENUM, FURROW_FLAG_HIDDEN, __VA_ARGS__)

#define lttng_ust_field_array(...) FURROW_LTTNG_FIELD_(ARRAY, 0, __VA_ARGS__)
#define lttng_ust_field_array_hex(...) FURROW_LTTNG_FIELD_(ARRAY, FURROW_FLAG_HEX, __VA_ARGS__)
#define lttng_ust_field_array_nowrite(...) \
	FURROW_LTTNG_FIELD_(ARRAY, FURROW_FLAG_HIDDEN, __VA_ARGS__)
#define lttng_ust_field_array_nowrite_hex(...) \
	FURROW_LTTNG_FIELD_(ARRAY, FURROW_FLAG_HIDDEN | FURROW_FLAG_HEX, __VA_ARGS__)
#define lttng_ust_field_array_network(...) \
	FURROW_LTTNG_FIELD_(ARRAY, FURROW_FLAG_BIG_ENDIAN, __VA_ARGS__)
#define lttng_ust_field_array_network_hex(...) \
	FURROW_LTTNG_FIELD_(ARRAY, FURROW_FLAG_BIG_ENDIAN | FURROW_FLAG_HEX, __VA_ARGS__)
#define lttng_ust_field_array_network_nowrite(...) \
	FURROW_LTTNG_FIELD_(ARRAY, FURROW_FLAG_BIG_ENDIAN | FURROW_FLAG_HIDDEN, __VA_ARGS__)
#define lttng_ust_field_array_network_nowrite_hex(...) \
	FURROW_LTTNG_FIELD_(ARRAY, FURROW_FLAG_BIG_ENDIAN | FURROW_FLAG_HIDDEN | FURROW_FLAG_HEX, \
			    __VA_ARGS__)
#define lttng_ust_field_array_text(...) \
	FURROW_LTTNG_FIELD_(TEXT_ARRAY, FURROW_FLAG_TEXT, __VA_ARGS__)
#define lttng_ust_field_array_text_nowrite(...) \
	FURROW_LTTNG_FIELD_(TEXT_ARRAY, FURROW_FLAG_HIDDEN | FURROW_FLAG_TEXT, __VA_ARGS__)

#define lttng_ust_field_sequence(...) FURROW_LTTNG_FIELD_(SEQUENCE, 0, __VA_ARGS__)
#define lttng_ust_field_sequence_hex(...) \
	FURROW_LTTNG_FIELD_(SEQUENCE, FURROW_FLAG_HEX, __VA_ARGS__)
#define lttng_ust_field_sequence_nowrite(...) \
	FURROW_LTTNG_FIELD_(SEQUENCE, FURROW_FLAG_HIDDEN, __VA_ARGS__)
#define lttng_ust_field_sequence_nowrite_hex(...) \
	FURROW_LTTNG_FIELD_(SEQUENCE, FURROW_FLAG_HIDDEN | FURROW_FLAG_HEX, __VA_ARGS__)
#define lttng_ust_field_sequence_network(...) \
	FURROW_LTTNG_FIELD_(SEQUENCE, FURROW_FLAG_BIG_ENDIAN, __VA_ARGS__)
#define lttng_ust_field_sequence_network_hex(...) \
	FURROW_LTTNG_FIELD_(SEQUENCE, FURROW_FLAG_BIG_ENDIAN | FURROW_FLAG_HEX, __VA_ARGS__)
#define lttng_ust_field_sequence_network_nowrite(...) \
	FURROW_LTTNG_FIELD_(SEQUENCE, FURROW_FLAG_BIG_ENDIAN | FURROW_FLAG_HIDDEN, __VA_ARGS__)
#define lttng_ust_field_sequence_network_nowrite_hex(...) \
	FURROW_LTTNG_FIELD_(SEQUENCE, FURROW_FLAG_BIG_ENDIAN | FURROW_FLAG_HIDDEN | FURROW_FLAG_HEX, \
			    __VA_ARGS__)
#define lttng_ust_field_sequence_text(...) \
	FURROW_LTTNG_FIELD_(TEXT_SEQUENCE, FURROW_FLAG_TEXT, __VA_ARGS__)
#define lttng_ust_field_sequence_text_nowrite(...) \
	FURROW_LTTNG_FIELD_(TEXT_SEQUENCE, FURROW_FLAG_HIDDEN | FURROW_FLAG_TEXT, __VA_ARGS__)

#define lttng_ust_field_enum_value(label, value) FURROW_LABEL_(label, value, value, 0),
#define lttng_ust_field_enum_range(label, first, last) FURROW_LABEL_(label, first, last, 0),
#define lttng_ust_field_enum_auto(label) FURROW_LABEL_(label, 0, 0, 1),

/* Keeps a compiler from calling an argument unused, which ours never does. */
#define lttng_ust_field_unused(argument)

/* clang-format on */

#endif
