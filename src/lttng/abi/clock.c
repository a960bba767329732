/* The trace's clock, as a program built against LTTng asks for it. Any thread. */
#include <furrow/abi.h>
#include <stdio.h>

#include "base/os.h"
#include "base/util.h"

enum {
	UUID_TEXT_SIZE = 37
};

static uint64_t frequency(void)
{
	return NS_PER_S;
}

static int copy_uuid(char *uuid)
{
	snprintf(uuid, UUID_TEXT_SIZE, "%.36s", os_boot_id().text);
	return *uuid ? 0 : -ENOENT;
}

static const char *name(void)
{
	return "monotonic";
}

static const char *description(void)
{
	return "Monotonic Clock";
}

#define GIVES(what, function) \
	FURROW_EXPORT int lttng_ust_trace_clock_get_##what##_cb(typeof(function) **place) \
	{ \
		*place = function; \
		return 0; \
	}

GIVES(read64, os_monotonic_ns)
GIVES(freq, frequency)
GIVES(uuid, copy_uuid)
GIVES(name, name)
GIVES(description, description)

/* The clock and the CPU number cannot be replaced. */
#define REFUSED(name) \
	FURROW_EXPORT int name(void) \
	{ \
		return -ENOSYS; \
	}

REFUSED(lttng_ust_getcpu_override)
REFUSED(lttng_ust_enable_trace_clock_override)
REFUSED(lttng_ust_trace_clock_set_read64_cb)
REFUSED(lttng_ust_trace_clock_set_freq_cb)
REFUSED(lttng_ust_trace_clock_set_uuid_cb)
REFUSED(lttng_ust_trace_clock_set_name_cb)
REFUSED(lttng_ust_trace_clock_set_description_cb)
