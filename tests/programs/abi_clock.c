/* Prints what the library says of the trace's clock, and then reads that clock. */
#include <inttypes.h>
#include <lttng/ust-clock.h>
#include <stdio.h>

int main(void)
{
	lttng_ust_clock_name_function name;
	lttng_ust_clock_uuid_function copy_uuid;
	lttng_ust_clock_description_function description;
	lttng_ust_clock_freq_function frequency;
	lttng_ust_clock_read64_function now;
	char uuid[LTTNG_UST_UUID_STR_LEN];

	if (lttng_ust_trace_clock_get_name_cb(&name) ||
	    lttng_ust_trace_clock_get_uuid_cb(&copy_uuid) ||
	    lttng_ust_trace_clock_get_description_cb(&description) ||
	    lttng_ust_trace_clock_get_freq_cb(&frequency) ||
	    lttng_ust_trace_clock_get_read64_cb(&now) || copy_uuid(uuid))
		return 1;
	printf("%s\n%s\n%s\n%" PRIu64 "\n%" PRIu64 "\n", name(), uuid, description(), frequency(),
	       now());
	return 0;
}
