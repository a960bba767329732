#include "kernel/feed.h"

#include "base/buffer.h"
#include "kernel/feed_state.h"

static int32_t process_of(void *tasks, int32_t tid)
{
	return kernel_tasks_find(tasks, tid)->pid;
}

static bool open_rings(struct kernel_feed *feed, const struct kernel_feed_options *options,
		       struct error *error)
{
	const uint32_t ring_count = options->geometry.ring_count;
	AUTO_FREE uint64_t *gone = calloc(ring_count, sizeof(*gone));

	feed->cpu_count = kernel_instance_cpus(feed->instance);
	feed->cpus = calloc(feed->cpu_count, sizeof(*feed->cpus));
	feed->heap = calloc(feed->cpu_count, sizeof(void *));
	feed->writers = calloc(ring_count, sizeof(*feed->writers));
	if (!gone || !feed->cpus || !feed->heap || !feed->writers)
		return fail_memory(error);
	for (unsigned i = 0; i < feed->cpu_count; i++) {
		struct kernel_counts counts;

		if (!kernel_instance_counts(feed->instance, i, &counts))
			counts = (struct kernel_counts){ 0 };
		feed->cpus[i] = (struct feed_cpu){ .number = i,
						   .writer = &feed->writers[i % ring_count],
						   .lost = counts.lost };
		gone[i % ring_count] += counts.lost + counts.read;
	}
	for (uint32_t i = 0; i < ring_count; i++)
		feed_ring_open(&feed->writers[i], ring_at(options->rings, &options->geometry, i),
			       kernel_instance_adopted(feed->instance), gone[i]);
	return true;
}

static bool open_parts(struct kernel_feed *feed, const struct kernel_feed_options *options,
		       struct error *error)
{
	const struct kernel_instance_options instance = { .rundir = options->rundir,
							  .channel = options->channel,
							  .buffer_size = options->buffer_size,
							  .ticks = options->ticks,
							  .urgent = options->urgent,
							  .adopt = options->adopt,
							  .wake = feed_ring_doorbell,
							  .context = feed };
	const char *tracefs = kernel_tracefs_path(error);

	if (!tracefs || !(feed->tasks = kernel_tasks_open(tracefs, error)) ||
	    !(feed->probes = kernel_probes_open(options->rundir, options->channel, error)) ||
	    !(feed->instance = kernel_instance_open(&instance, error)))
		return false;
	feed->values.process_of = process_of;
	feed->values.context = feed->tasks;
	feed->recording = kernel_instance_adopted(feed->instance);
	return open_rings(feed, options, error);
}

struct kernel_feed *kernel_feed_open(const struct kernel_feed_options *options, struct error *error)
{
	struct kernel_feed *feed = calloc(1, sizeof(*feed));

	if (!feed) {
		fail_memory(error);
		return NULL;
	}
	feed->file = options->rings;
	feed->catalogue = catalogue_of(options->rings, &options->geometry);
	feed->gate = options->gate;
	feed->ticks = options->ticks;
	feed->urgent = options->urgent;
	if (open_parts(feed, options, error))
		return feed;
	kernel_feed_close(feed);
	return NULL;
}

void kernel_feed_close(struct kernel_feed *feed)
{
	if (!feed)
		return;
	kernel_instance_close(feed->instance);
	if (feed->probes)
		kernel_probes_close(feed->probes);
	if (feed->dump)
		kernel_dump_close(feed->dump);
	if (feed->tasks)
		kernel_tasks_close(feed->tasks);
	while (feed->plans)
		feed_plan_free(TAKE(feed->plans, feed->plans->next));
	free(feed->writers);
	free(feed->cpus);
	free(feed->heap);
	free(feed);
}

static struct feed_plan *latest_plan(const struct kernel_feed *feed)
{
	struct feed_plan *plan = feed->plans;

	while (plan && plan->next)
		plan = plan->next;
	return plan;
}

static bool collect_tid(void *tids, int32_t tid)
{
	buffer_append(tids, &tid, sizeof(tid));
	return true;
}

/* The table must have the plan's trackers. */
static bool list_tasks(struct kernel_feed *feed, const struct kernel_tracker *pids,
		       struct error *error)
{
	AUTO_BUFFER struct buffer tids = { 0 };

	/* A tracked process need not exist yet. */
	buffer_append(&tids, pids->values, pids->count * sizeof(*pids->values));
	/* The second look finds the threads that began before the kernel followed their parents. */
	for (int look = 0; look < 2; look++) {
		if (!kernel_tasks_each_wanted(feed->tasks, collect_tid, &tids))
			return fail_errno(error, "cannot list the tracked threads");
		if (tids.failed)
			return fail_memory(error);

		const uint32_t *list = (const void *)tids.data;
		const size_t count = tids.size / sizeof(*list);
		if (look ? !kernel_instance_add_tasks(feed->instance, list, count, error)
			 : !kernel_instance_set_tasks(feed->instance, list, count, true, error))
			return false;
	}
	return true;
}

/* Spares the kernel the events that the trackers would refuse. Of tasks, it knows only ids. */
static bool narrow(struct kernel_feed *feed, const struct feed_plan *plan, struct error *error)
{
	const struct kernel_tracker *trackers = plan->wish.trackers;

	for (int i = 0; i < KERNEL_ATTRIBUTES; i++)
		if (trackers[i].limited && !trackers[i].count)
			return kernel_instance_set_tasks(feed->instance, trackers[i].values, 0,
							 false, error);

	const struct kernel_tracker *pids = feed_plan_pids(plan);
	if (!pids)
		return kernel_instance_set_tasks(feed->instance, NULL, 0, false, error);
	if (feed->plans == plan)
		return list_tasks(feed, pids, error);

	/* Older events are still to be judged, by older trackers. */
	const bool listed = kernel_tasks_track(feed->tasks, &plan->wish, error) &&
			    list_tasks(feed, pids, error);
	return kernel_tasks_track(feed->tasks, &feed->plans->wish, error) && listed;
}

static bool size_buffers(struct kernel_feed *feed, const struct feed_plan *plan,
			 const struct feed_plan *earlier, struct error *error)
{
	const uint32_t size = plan->wish.syscall_buffers;

	return size == (earlier ? earlier->wish.syscall_buffers : 0) ||
	       kernel_instance_set_syscall_buffers(feed->instance, size, error);
}

static bool tell_kernel(struct kernel_feed *feed, const struct feed_plan *plan,
			const struct feed_plan *earlier, struct error *error)
{
	if (!earlier && !kernel_tasks_track(feed->tasks, &plan->wish, error))
		return false;
	/* An adopted instance has events of tasks that may end at any moment. */
	if (!earlier && feed->recording && plan->needs_table)
		kernel_tasks_scan(feed->tasks);
	/* A stopped one is narrowed when it starts. */
	if (feed->recording && !(earlier && feed_plan_same_trackers(earlier, plan)) &&
	    !narrow(feed, plan, error))
		return false;
	return size_buffers(feed, plan, earlier, error) &&
	       feed_plan_enable(plan, feed->instance, feed->recording, error);
}

static void take_back(struct kernel_feed *feed, struct feed_plan *plan, struct feed_plan *earlier)
{
	struct error ignored;

	*(earlier ? &earlier->next : &feed->plans) = NULL;
	if (earlier)
		tell_kernel(feed, earlier, plan, &ignored);
	feed_plan_free(plan);
}

bool kernel_feed_apply(struct kernel_feed *feed, const struct kernel_wish *wish,
		       struct error *error)
{
	struct feed_plan *earlier = latest_plan(feed);
	struct feed_plan *plan = feed_plan_make(wish, earlier, feed->probes, error);
	bool applied = false;

	if (plan) {
		plan->since = earlier ? feed_now(feed) : 0;
		LIST_APPEND(feed->plans, plan);
		applied = tell_kernel(feed, plan, earlier, error);
		plan->listed = earlier ? feed_now(feed) : 0;
		if (!applied)
			take_back(feed, plan, earlier);
		else if (earlier)
			feed_catch_up(feed);
	}
	return applied;
}

bool kernel_feed_start(struct kernel_feed *feed, struct error *error)
{
	const struct feed_plan *plan = latest_plan(feed);

	if (plan && !feed->recording &&
	    (!narrow(feed, plan, error) || !feed_plan_enable(plan, feed->instance, true, error)))
		return false;
	if (!kernel_instance_set_recording(feed->instance, true, error))
		return false;
	if (!TAKE(feed->recording, true) && plan && plan->needs_table)
		kernel_tasks_scan(feed->tasks);
	/* At once: what is traced may not live until the next round. */
	feed->dump_wanted = true;
	feed_catch_up(feed);
	return true;
}

void kernel_feed_stop(struct kernel_feed *feed)
{
	struct error ignored;

	/* If the kernel goes on, rounds must stay bounded. */
	if (kernel_instance_set_recording(feed->instance, false, &ignored))
		feed->recording = false;
	feed->in_round = false;
}

void kernel_feed_dump_state(struct kernel_feed *feed)
{
	feed->dump_wanted = true;
	feed_ring_doorbell(feed);
}
