/* Keeps a function out of -finstrument-functions. */
#ifndef FURROW_LTTNG_UST_COMPILER_H
#define FURROW_LTTNG_UST_COMPILER_H

#define lttng_ust_notrace __attribute__((no_instrument_function))

#endif
