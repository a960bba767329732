#include "kernel/feed.h"
#include "kernel/instance.h"
#include "kernel/probe.h"

void kernel_sweep(const char *rundir)
{
	struct error ignored;

	/* A daemon that cannot trace the kernel cannot remove anything from it either. */
	if (!kernel_check_access(&ignored))
		return;
	kernel_instance_sweep(rundir);
	kernel_probes_sweep(rundir);
}
