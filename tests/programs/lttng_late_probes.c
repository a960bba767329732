/* The library of a provider. It defines the tracepoints too, as lttng-gen-tp's files do. */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "lttng_late_tp.h"
