/* Private: constructors for files that must not need libfurrow, as <furrow/module.h> does. */
#ifndef FURROW_LTTNG_LOADING_H
#define FURROW_LTTNG_LOADING_H

/* clang-format off */

#if __has_attribute(retain)
#define FURROW_LTTNG_KEEP_ used, retain
#define FURROW_LTTNG_KEEP_FLAG_ "R"
#else
#define FURROW_LTTNG_KEEP_ used
#define FURROW_LTTNG_KEEP_FLAG_ ""
#endif

/* The priority is a reserved one, so that a program's own constructors can trace. */
#define FURROW_LTTNG_AT_LOAD_ __attribute__((constructor(100), no_instrument_function))
#define FURROW_LTTNG_AT_UNLOAD_ __attribute__((destructor(100), no_instrument_function))
#ifdef __clang__
#define FURROW_LTTNG_RESERVED_BEGIN_ \
	_Pragma("GCC diagnostic push") \
	_Pragma("GCC diagnostic ignored \"-Wunknown-warning-option\"") \
	_Pragma("GCC diagnostic ignored \"-Wprio-ctor-dtor\"")
#else
#define FURROW_LTTNG_RESERVED_BEGIN_ \
	_Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wprio-ctor-dtor\"")
#endif
#define FURROW_LTTNG_RESERVED_END_ _Pragma("GCC diagnostic pop")

/* clang-format on */

#endif
