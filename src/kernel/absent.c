/* Stands in for this directory in a build without kernel tracing. */
#include "kernel/feed.h"
#include "kernel/misfits.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static bool refuse(struct error *error)
{
	return fail(error, "unsupported",
		    "this furrow was built without kernel tracing (-Dkernel=disabled)");
}

struct kernel_feed *kernel_feed_open(const struct kernel_feed_options *options, struct error *error)
{
	refuse(error);
	return NULL;
}

void kernel_feed_close(struct kernel_feed *feed)
{
}

bool kernel_feed_apply(struct kernel_feed *feed, const struct kernel_wish *wish,
		       struct error *error)
{
	return refuse(error);
}

bool kernel_feed_start(struct kernel_feed *feed, struct error *error)
{
	return refuse(error);
}

void kernel_feed_stop(struct kernel_feed *feed)
{
}

void kernel_feed_dump_state(struct kernel_feed *feed)
{
}

bool kernel_feed_pump(struct kernel_feed *feed)
{
	return false;
}

bool kernel_check_access(struct error *error)
{
	return refuse(error);
}

bool kernel_check_rule(const struct kernel_rule *rule, struct error *error)
{
	return refuse(error);
}

bool kernel_check_context(const char *name, struct error *error)
{
	return refuse(error);
}

bool kernel_list(enum kernel_rule_type type, bool (*visit)(void *context, const char *name),
		 void *context, struct error *error)
{
	return refuse(error);
}

void kernel_find_misfits(const struct kernel_rule *rule, kernel_misfit_visitor *visit,
			 void *context)
{
}

void kernel_sweep(const char *rundir)
{
}
