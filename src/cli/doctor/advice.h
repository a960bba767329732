/* Remedies that hold for a process and for a program alike. */
#pragma once

#include "config.h"

#define ADVICE_REBUILD "build it again with PKG_CONFIG_PATH=" LIBDIR "/furrow/lttng/lib/pkgconfig"
#define ADVICE_INSTRUMENT "add tracepoints and link it with 'pkg-config --libs furrow'"
#define ADVICE_HELPERS ADVICE_INSTRUMENT ", or run it under 'furrow record --malloc' or '--locks'"
