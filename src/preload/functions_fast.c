/* The hooks that -finstrument-functions calls, with the fewest fields that give a call stack. */
#include "preload/helper.h"

OWN_EVENT(entry, "lttng_ust_cyg_profile_fast:func_entry", LEVEL_DEBUG_FUNCTION,
	  FURROW_POINTER(addr))
OWN_EVENT(exit, "lttng_ust_cyg_profile_fast:func_exit", LEVEL_DEBUG_FUNCTION, )

static struct furrow_event *const events[] = { &entry_event, &exit_event };
const struct helper helper = { .events = events, .event_count = COUNT_OF(events) };

/* NOLINTBEGIN(bugprone-reserved-identifier) */
FURROW_EXPORT void __cyg_profile_func_enter(void *function, void *call_site)
{
	(void)call_site;
	RECORD(entry, function, function);
}

FURROW_EXPORT void __cyg_profile_func_exit(void *function, void *call_site)
{
	(void)call_site;
	RECORD(exit, function);
}
/* NOLINTEND(bugprone-reserved-identifier) */
