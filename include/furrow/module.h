/* Private: gathers the events of one executable or library in a table, and registers it. */
#ifndef FURROW_MODULE_H
#define FURROW_MODULE_H

#include <furrow/abi.h>
#include <furrow/macros.h>

/* clang-format off */

/* With --gc-sections, lld drops a section that is reached only through its bounds. */
#if __has_attribute(retain)
#define FURROW_KEEP_ used, retain
#define FURROW_KEEP_FLAG_ "R"
#else
#define FURROW_KEEP_ used
#define FURROW_KEEP_FLAG_ ""
#endif

#define FURROW_LIST_(entry, event) \
	static struct furrow_event *entry __attribute__((section("furrow_events"), FURROW_KEEP_)) = \
		&event;

/*
 * Programs may use priorities from 101 up. Taking reserved ones puts registration before all of
 * their constructors, and after all of their destructors.
 */
#ifdef __clang__
#define FURROW_ALLOW_UNKNOWN_ _Pragma("GCC diagnostic ignored \"-Wunknown-warning-option\"")
#else
#define FURROW_ALLOW_UNKNOWN_
#endif
#define FURROW_RESERVED_BEGIN_ \
	_Pragma("GCC diagnostic push") FURROW_ALLOW_UNKNOWN_ \
	_Pragma("GCC diagnostic ignored \"-Wprio-ctor-dtor\"")
#define FURROW_RESERVED_END_ _Pragma("GCC diagnostic pop")
#define FURROW_BEFORE_LOAD_ __attribute__((constructor(99), no_instrument_function))
#define FURROW_AT_LOAD_ __attribute__((constructor(100), no_instrument_function))
#define FURROW_AT_UNLOAD_ __attribute__((destructor(100), no_instrument_function))

/* The linker defines these if the section exists. NOLINTBEGIN(bugprone-reserved-identifier) */
FURROW_EXTERN_ struct furrow_event *__start_furrow_events[] FURROW_HIDDEN_;
FURROW_EXTERN_ struct furrow_event *__stop_furrow_events[] FURROW_HIDDEN_;
/* NOLINTEND(bugprone-reserved-identifier) */

FURROW_RESERVED_BEGIN_

FURROW_AT_LOAD_ static void furrow_load_(void)
{
	if (__start_furrow_events)
		furrow_register(FURROW_ABI_VERSION, __start_furrow_events, __stop_furrow_events);
}

FURROW_AT_UNLOAD_ static void furrow_unload_(void)
{
	if (__start_furrow_events)
		furrow_unregister(__start_furrow_events);
}

FURROW_RESERVED_END_

/* clang-format on */

#endif
