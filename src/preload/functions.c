/* The hooks that -finstrument-functions calls. `ip` is the function, so that readers name it. */
#include "preload/helper.h"

/* clang-format off */
OWN_EVENT(entry, "lttng_ust_cyg_profile:func_entry", LEVEL_DEBUG_FUNCTION,
	  FURROW_POINTER(addr) FURROW_POINTER(call_site))
OWN_EVENT(exit, "lttng_ust_cyg_profile:func_exit", LEVEL_DEBUG_FUNCTION,
	  FURROW_POINTER(addr) FURROW_POINTER(call_site))
/* clang-format on */

static struct furrow_event *const events[] = { &entry_event, &exit_event };
const struct helper helper = { .events = events, .event_count = COUNT_OF(events) };

/* NOLINTBEGIN(bugprone-reserved-identifier) */
FURROW_EXPORT void __cyg_profile_func_enter(void *function, void *call_site)
{
	RECORD(entry, function, function, call_site);
}

FURROW_EXPORT void __cyg_profile_func_exit(void *function, void *call_site)
{
	RECORD(exit, function, function, call_site);
}
/* NOLINTEND(bugprone-reserved-identifier) */
