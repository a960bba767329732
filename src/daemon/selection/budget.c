#include "daemon/selection/budget.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "base/util.h"
#include "daemon/reply.h"
#include "shm/ring_file.h"

static bool refuse(const struct buffer_plan *plan, struct error *error)
{
	const struct buffer_wishes wishes = plan->chosen;
	const uint32_t cpus = plan->cpus;
	struct buffer_wishes fitting = wishes;
	AUTO_FREE char *remedy = NULL;

	fitting.size.firm = false;
	fitting.count.firm = true;
	fitting = buffer_plan_shrink(fitting, cpus, plan->most);
	fitting.count.firm = false;
	fitting = buffer_plan_shrink(fitting, cpus, plan->most);
	if (buffer_plan_total(fitting, cpus) > plan->most ||
	    asprintf(&remedy, "--subbuf-size=%s --num-subbuf=%" PRIu64 " would fit",
		     size_option(fitting.size.value).text, fitting.count.value) < 0)
		remedy = NULL;
	return fail(error, "no-memory",
		    "%" PRIu64 " sub-buffers of %s on each of %u CPUs need %s, but %s has %s free "
		    "(and one CPU's may take %s at most); %s",
		    wishes.count.value, size_text(wishes.size.value).text, cpus,
		    size_text(buffer_plan_total(wishes, cpus)).text, plan->where,
		    size_text(plan->free).text, size_text(RING_MAX_SIZE).text,
		    remedy ? remedy : "make room there, or set FURROW_RUNDIR");
}

bool budget_fit(const char *rundir, struct buffer_wishes wishes, struct channel_config *config,
		json_t *warnings, struct error *error)
{
	const struct buffer_plan plan =
		buffer_plan_make(rundir, wishes, config->flags & CHANNEL_KERNEL);

	if (!plan.fits)
		return refuse(&plan, error);
	if (plan.shrunk)
		warn_user(warnings,
			  "The buffers were shrunk to %" PRIu64 " sub-buffers of %s for each CPU, "
			  "since %s has only %s free.",
			  plan.chosen.count.value, size_text(plan.chosen.size.value).text,
			  plan.where, size_text(plan.free).text);
	config->cpus = plan.cpus;
	config->geometry.block_size = plan.chosen.size.value;
	config->geometry.block_count = (uint32_t)plan.chosen.count.value;
	config->geometry.ring_count = plan.possible_cpus;
	config->geometry.catalogue_size = CATALOGUE_SIZE;
	return true;
}
