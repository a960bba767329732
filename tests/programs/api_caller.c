/* Calls api_other.c. */
#include "api_events.h"

void other(void);

int main(void)
{
	FURROW_TRACE(api, from, "main");
	other();
	return 0;
}
