/* An event with every kind of field that a filter can name. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER app

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "filter_tp.h"

#if !defined(FILTER_TP_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define FILTER_TP_H

#include <lttng/tracepoint.h>
#include <stdint.h>

/* clang-format off */

LTTNG_UST_TRACEPOINT_ENUM(app, state,
	LTTNG_UST_TP_ENUM_VALUES(lttng_ust_field_enum_value("one", 1)))

LTTNG_UST_TRACEPOINT_EVENT(app, row,
	LTTNG_UST_TP_ARGS(int, pass, int, id, const int64_t *, n, const int16_t *, items,
			  const char *, name, const char *, text),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(int, pass, pass)
		lttng_ust_field_integer(int, id, id)
		lttng_ust_field_integer(int8_t, i8, n[0])
		lttng_ust_field_integer(uint64_t, u64, n[1])
		lttng_ust_field_integer_nowrite(uint16_t, hidden, n[2])
		lttng_ust_field_integer(int32_t, i32, n[3])
		lttng_ust_field_integer_hex(uint32_t, u32, n[4])
		lttng_ust_field_integer(int64_t, i64, n[5])
		lttng_ust_field_integer_network(uint16_t, port, n[6])
		lttng_ust_field_enum(app, state, int, state, n[7])
		lttng_ust_field_float(float, single, items[0] / 2.0)
		lttng_ust_field_float_nowrite(double, twice, items[1] / 4.0)
		lttng_ust_field_string(name, name)
		lttng_ust_field_array(int16_t, array, items, 3)
		lttng_ust_field_array_network(uint16_t, ports, items, 2)
		lttng_ust_field_sequence(int16_t, list, items, unsigned, id % 4)
		lttng_ust_field_sequence_nowrite(uint8_t, bytes, items, size_t, id % 5)
		lttng_ust_field_array_text(char, code, text, 3)
		lttng_ust_field_sequence_text(char, part, text, unsigned, id % 5)
	)
)

/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
