/* What the providers of large programs do, and the manual does not show. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER odd
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "./lttng_odd_tp.h"

#if !defined(ODD_TP_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define ODD_TP_H

#include <lttng/tracepoint.h>

/* clang-format off */
#define ODD_LEAST(a, b) ({ const size_t left = (a), right = (b); left < right ? left : right; })
#define ODD_BUFFER(field, data, size) \
	ctf_integer_hex(void *, field, data) \
	ctf_sequence(unsigned char, field##_data, (data) ? "abcdef" : "", size_t, ODD_LEAST(size, 4)) \
	ctf_integer(uint8_t, field##_isnull, (data) == NULL)
#define ODD_ARGUMENTS TP_ARGS(const size_t, size, const char **, data, const bool, flag)
#define ODD_INSTANCE(name) TRACEPOINT_EVENT_INSTANCE(odd, shape, name, ODD_ARGUMENTS)

TRACEPOINT_EVENT(TRACEPOINT_PROVIDER, bare, TP_ARGS(void), TP_FIELDS())
TRACEPOINT_EVENT_CLASS(odd, empty, TP_ARGS(), TP_FIELDS())
TRACEPOINT_EVENT_INSTANCE(odd, empty, blank, TP_ARGS())
TRACEPOINT_EVENT_CLASS(odd, shape, ODD_ARGUMENTS, TP_FIELDS(
	ODD_BUFFER(buffer, data, size)
	ctf_integer(const size_t, size, size)
	ctf_integer(const bool, flag, flag)
	ctf_integer_hex(const char **, pointer, data)
	ctf_integer(unsigned long, address, data)
	ctf_float(double, struct, size)
	ctf_string(namespace, "text")
	ctf_array(const uint8_t, __data__, "xy", 2)))
ODD_INSTANCE(full)
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
