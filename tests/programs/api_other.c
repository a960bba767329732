/* A second file, or a library, that records an event which its caller records too. */
#include "api_events.h"

FURROW_EVENT(api, only_other);

__attribute__((visibility("default"))) void other(void);

void other(void)
{
	FURROW_TRACE(api, from, "other");
	FURROW_TRACE(api, only_other);
}
