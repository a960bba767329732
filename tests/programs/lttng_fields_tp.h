/* Every kind of declaration and field, under the names of LTTng-UST 2.13. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER fresh

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_fields_tp.h"

#if !defined(LTTNG_FIELDS_TP_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LTTNG_FIELDS_TP_H

#include <lttng/tracepoint.h>
#include <stdint.h>

/* clang-format off */

LTTNG_UST_TRACEPOINT_EVENT(fresh, nothing, LTTNG_UST_TP_ARGS(void), LTTNG_UST_TP_FIELDS())

LTTNG_UST_TRACEPOINT_EVENT(fresh, scalars,
	LTTNG_UST_TP_ARGS(int, number, uint32_t, network, const void *, pointer, int, ignored),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(int8_t, tiny, number)
		lttng_ust_field_integer_nowrite(int, hidden, number)
		lttng_ust_field_integer(int64_t, wide, number)
		lttng_ust_field_integer_hex(uint16_t, hex, number)
		lttng_ust_field_integer_hex(const void *, pointer, pointer)
		lttng_ust_field_integer_network(uint32_t, network, network)
		lttng_ust_field_integer_network_hex(uint32_t, network_hex, network)
		lttng_ust_field_float(float, single, number / 2.0)
		lttng_ust_field_float_nowrite(double, hidden_float, number)
		lttng_ust_field_float(double, twice, number / 4.0)
		lttng_ust_field_unused(ignored)
	)
)
LTTNG_UST_TRACEPOINT_LOGLEVEL(fresh, scalars, LTTNG_UST_TRACEPOINT_LOGLEVEL_WARNING)
LTTNG_UST_TRACEPOINT_MODEL_EMF_URI(fresh, scalars, "urn:example:scalars")

LTTNG_UST_TRACEPOINT_EVENT(fresh, lists,
	LTTNG_UST_TP_ARGS(const int16_t *, data, size_t, count),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_array(int16_t, array, data, 2)
		lttng_ust_field_array_hex(uint16_t, array_hex, data, 2)
		lttng_ust_field_array_network(int16_t, array_network, data, 2)
		lttng_ust_field_array_network_hex(uint16_t, array_network_hex, data, 2)
		lttng_ust_field_array_nowrite(int16_t, hidden_array, data, 2)
		lttng_ust_field_sequence(int16_t, sequence, data, size_t, count)
		lttng_ust_field_sequence_nowrite(int16_t, hidden_sequence, data, size_t, count)
		lttng_ust_field_sequence_hex(uint16_t, sequence_hex, data, uint8_t, count)
		lttng_ust_field_sequence_network(int16_t, sequence_network, data, uint16_t, count)
		lttng_ust_field_sequence_network_hex(uint16_t, both, data, unsigned, count)
	)
)

LTTNG_UST_TRACEPOINT_EVENT(fresh, text,
	LTTNG_UST_TP_ARGS(const char *, text, const char *, maybe),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_string(string, maybe)
		lttng_ust_field_string_nowrite(hidden_string, text)
		lttng_ust_field_array_text(char, cut, text, 2)
		lttng_ust_field_array_text(char, padded, text, 64)
		lttng_ust_field_array_text_nowrite(char, hidden_array, text, 2)
		lttng_ust_field_sequence_text(char, sequence, text, size_t, 3)
		lttng_ust_field_sequence_text_nowrite(char, hidden_sequence, text, size_t, 3)
	)
)

LTTNG_UST_TRACEPOINT_ENUM(fresh, state,
	LTTNG_UST_TP_ENUM_VALUES(
		lttng_ust_field_enum_auto("zero")
		lttng_ust_field_enum_value("negative", -3)
		lttng_ust_field_enum_range("teens", 13, 19)
		lttng_ust_field_enum_auto("twenty")
	)
)

LTTNG_UST_TRACEPOINT_EVENT_CLASS(fresh, change,
	LTTNG_UST_TP_ARGS(int, state),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_enum(fresh, state, int, state, state)
		lttng_ust_field_enum_nowrite(fresh, state, int, hidden, state)
	)
)
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(fresh, change, fresh, enter, LTTNG_UST_TP_ARGS(int, state))
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(fresh, change, fresh, leave, LTTNG_UST_TP_ARGS(int, state))
LTTNG_UST_TRACEPOINT_LOGLEVEL(fresh, leave, LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG)

/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
