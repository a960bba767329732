/* Events whose fields do what makes an adaptor's life hard. For the real LTTng's headers. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER abi

#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "abi_tp.h"

#if !defined(ABI_TP_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define ABI_TP_H

#include <lttng/tracepoint.h>
#include <stdint.h>

#ifndef LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ
typedef const char *(*abi_text_maker)(int);
#endif

/* clang-format off */
/* NOLINTBEGIN(clang-analyzer-core.CallAndMessage): probes are found at run time. */

TRACEPOINT_EVENT(abi, tick, TP_ARGS(int, number), TP_FIELDS(ctf_integer(int, number, number)))

/* Fields that straddle words. */
TRACEPOINT_EVENT(abi, odd, TP_ARGS(int64_t, n), TP_FIELDS(
	ctf_integer(int8_t, a, n) ctf_integer(int64_t, b, n) ctf_float(float, c, n)
	ctf_integer_network(int16_t, d, n) ctf_integer(uint32_t, e, n) ctf_integer(int64_t, f, n)))

TRACEPOINT_EVENT(abi, made, TP_ARGS(abi_text_maker, make, int, number), TP_FIELDS(
	ctf_string(first, make(number)) ctf_string(second, make(number + 1))
	ctf_integer(int, number, number)))

/* The third string is in the probe's own frame. */
TRACEPOINT_EVENT(abi, last, TP_ARGS(int, n), TP_FIELDS(
	ctf_integer(int, n, n) ctf_string(text, n == 2 ? ((char[]){ '0' + n, 0 }) : "constant")))

TRACEPOINT_EVENT(abi, large, TP_ARGS(const void *, words, size_t, count), TP_FIELDS(
	ctf_sequence(uint64_t, words, words, size_t, count) ctf_integer(int, after, 7)))

#ifdef ABI_WIDE_TYPES
TRACEPOINT_EVENT(abi, precise, TP_ARGS(int, n), TP_FIELDS(ctf_float(long double, n, n / 4.0L)))
TRACEPOINT_EVENT(abi, mixed, TP_ARGS(int, n), TP_FIELDS(
	ctf_string(text, "first") ctf_float(long double, n, n / 8.0L) ctf_integer(int, after, 7)))
TRACEPOINT_EVENT(abi, vast, TP_ARGS(int, n), TP_FIELDS(ctf_integer(__int128, n, n)))
#endif

/* NOLINTEND(clang-analyzer-core.CallAndMessage) */
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
