/* A provider that loader.c loads and unloads. */
#include <furrow.h>

FURROW_EVENT(plugin, call, FURROW_INT(int, round));

void plugin_call(int round)
{
	FURROW_TRACE(plugin, call, round);
}
