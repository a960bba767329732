/* A thread needs no preparation in furrow, even if its first event is in a signal handler. */
#ifndef FURROW_LTTNG_UST_THREAD_H
#define FURROW_LTTNG_UST_THREAD_H

static inline void lttng_ust_init_thread(void)
{
}

#endif
