/*
 * Joins call sites to the probes of the same name and arguments. Either may be loaded first, and
 * either may be unloaded. Any thread; not for signal handlers.
 */
#pragma once

#include <furrow/abi.h>
#include <stdbool.h>

#include "lttng/abi/layout.h"

struct probe {
	const char *provider;
	const char *event;
	/* Both null for an event whose call sites only read their state. */
	const char *signature;
	struct ust_call call;

	/* These belong to sites.c. */
	struct probe *next;
	bool on;
};

FURROW_EXPORT void furrow_lttng_attach(struct probe *probe);

/* Sets the state of the probe's call sites. May be called with libfurrow's registry locked. */
FURROW_EXPORT void furrow_lttng_switch(struct probe *probe, bool on);

/* Threads may go on calling the probe until furrow_lttng_settle() has returned true. */
FURROW_EXPORT void furrow_lttng_detach(struct probe *probe);
FURROW_EXPORT bool furrow_lttng_settle(void);

FURROW_EXPORT int lttng_ust_tracepoint_module_register(struct ust_tracepoint *const *tracepoints,
						       int count);
