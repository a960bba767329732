/* Finds the kernel's events to which a rule's filter cannot apply. Any thread. */
#pragma once

#include "kernel/wish.h"

/* `reason` is that of filter_explain(). Returns false to hear of no more. */
typedef bool kernel_misfit_visitor(void *context, const char *event, const char *reason);

/*
 * A filter is commonly written for only one of a system call's two events, so a rule of system
 * calls has a misfit only if it has no fit. Probes, and what cannot be read, have none.
 */
void kernel_find_misfits(const struct kernel_rule *rule, kernel_misfit_visitor *visit,
			 void *context);
