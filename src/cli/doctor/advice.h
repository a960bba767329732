/* Remedies that hold for a process and for a program alike. */
#pragma once

#include "config.h"

#define OUR_LTTNG "/furrow/lttng/lib/liblttng-ust.so"
#define ADVICE_SWITCH "run it under 'furrow record', or after 'eval \"$(furrow lttng-env)\"'"
#define ADVICE_INSTRUMENT "add tracepoints and link it with 'pkg-config --libs furrow'"
#define ADVICE_HELPERS ADVICE_INSTRUMENT ", or run it under 'furrow record --malloc' or '--locks'"
