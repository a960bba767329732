/* Formatted messages with a level and a place, recorded as lttng_ust_tracelog:LEVEL. */
#ifndef FURROW_LTTNG_TRACELOG_H
#define FURROW_LTTNG_TRACELOG_H

#include <lttng/furrow-messages.h>

FURROW_INLINE_ unsigned furrow_lttng_level_(int level_)
{
	const unsigned last_ = LTTNG_UST_TRACEPOINT_LOGLEVEL_DEBUG;

	return FURROW_CAST_(unsigned, level_) < last_ ? FURROW_CAST_(unsigned, level_) : last_;
}

#define lttng_ust_tracelog(level, ...) \
	FURROW_LTTNG_PRINT_(furrow_lttng_print, furrow_lttng_level_(level), __FILE__, __LINE__, \
			    __func__, __VA_ARGS__)
#define lttng_ust_vtracelog(level, format, arguments) \
	FURROW_LTTNG_PRINT_(furrow_lttng_vprint, furrow_lttng_level_(level), __FILE__, __LINE__, \
			    __func__, format, arguments)

#if LTTNG_UST_COMPAT_API(0)
#define tracelog lttng_ust_tracelog
#define vtracelog lttng_ust_vtracelog
#endif

#endif
