/* Which generations of names are declared: 0 is that before LTTng-UST 2.13, and 1 that of 2.13. */
#ifndef FURROW_LTTNG_UST_API_COMPAT_H
#define FURROW_LTTNG_UST_API_COMPAT_H

#ifndef LTTNG_UST_COMPAT_API_VERSION
#define LTTNG_UST_COMPAT_API_VERSION 0
#endif

#define LTTNG_UST_COMPAT_API(generation) ((generation) >= LTTNG_UST_COMPAT_API_VERSION)

#endif
