#include "kernel/feed_plan.h"

#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "kernel/feed.h"
#include "rules/glob.h"

struct planner {
	struct feed_plan *plan;
	const struct feed_plan *earlier;
	struct kernel_probes *probes;
	struct kernel_inventories *inventories;
	const struct kernel_rule *rule;
	struct error *error;
};

static void release_source(struct feed_source *source)
{
	if (!source || --source->users)
		return;
	if (source->translator)
		kernel_translator_close(source->translator);
	free(source->key);
	free(source->system);
	free(source->name);
	free(source);
}

static void free_filters(struct feed_route *route)
{
	while (route->filters)
		free(TAKE(route->filters, route->filters->next));
}

static void free_route(struct feed_route *route)
{
	release_source(route->source);
	free_filters(route);
	free(route);
}

void feed_plan_free(struct feed_plan *plan)
{
	while (plan->routes)
		free_route(TAKE(plan->routes, plan->routes->next));
	for (int kind = 0; kind < KERNEL_DUMP_KINDS; kind++)
		free_filters(&plan->dump[kind]);
	for (int i = 0; i < KERNEL_ATTRIBUTES; i++)
		free((void *)plan->wish.trackers[i].values);
	free(plan->by_id);
	free(plan);
}

static bool name_source(struct feed_source *source, const char *system, const char *name,
			struct error *error)
{
	source->system = strdup(system);
	source->name = strdup(name);
	return (source->system && source->name) || fail_memory(error);
}

static bool translate_source(const struct planner *planner, struct feed_source *source,
			     const struct kernel_event *event)
{
	struct kernel_translator_options options = { .syscall_buffers =
							     planner->plan->wish.syscall_buffers };
	struct kernel_probe_event twin;
	struct error ignored; /* Without a twin, the call is recorded with addresses for paths. */

	source->is_call = event->call;
	source->translator = kernel_translator_open(event, &options, planner->error);
	if (!source->translator)
		return false;
	if (source->translator->path_fetches &&
	    kernel_probes_add_paths(planner->probes, event->ftrace_name,
				    source->translator->path_fetches, &twin, &ignored)) {
		options.probe_system = twin.system;
		options.probe_name = twin.event;

		struct kernel_translator *with_paths =
			kernel_translator_open(event, &options, &ignored);
		if (with_paths) {
			kernel_translator_close(TAKE(source->translator, with_paths));
			return name_source(source, twin.system, twin.event, planner->error);
		}
	}
	return name_source(source, event->system, event->ftrace_name, planner->error);
}

static struct feed_route *find_route(const struct feed_plan *plan, const char *key, uint64_t hash)
{
	LIST_FOR_EACH(route, plan->routes)
		if (route->source->hash == hash && !strcmp(route->source->key, key))
			return route;
	return NULL;
}

static struct feed_source *get_source(const struct planner *planner,
				      const struct kernel_event *event, const char *key,
				      uint64_t hash)
{
	const struct feed_route *known =
		planner->earlier ? find_route(planner->earlier, key, hash) : NULL;

	if (known) {
		known->source->users++;
		return known->source;
	}

	struct feed_source *source = calloc(1, sizeof(*source));
	if (source)
		*source = (struct feed_source){ .users = 1, .key = strdup(key), .hash = hash };
	if (!source || !source->key)
		fail_memory(planner->error);
	else if (translate_source(planner, source, event))
		return source;
	release_source(source);
	return NULL;
}

static int32_t find_other_task(const struct furrow_event *event)
{
	static const struct {
		const char *event, *field;
	} others[] = { { "sched_switch", "next_tid" },
		       { "sched_waking", "tid" },
		       { "sched_wakeup", "tid" },
		       { "sched_wakeup_new", "tid" } };

	for (size_t i = 0; i < COUNT_OF(others); i++) {
		int32_t offset = 0;

		if (strcmp(event->name, others[i].event) != 0)
			continue;
		for (const struct furrow_field *field = event->fields; field->name; field++) {
			if (field->shape != FURROW_SHAPE_SCALAR)
				continue;
			if (field->size == sizeof(int32_t) && !strcmp(field->name, others[i].field))
				return offset;
			offset += field->size;
		}
	}
	return -1;
}

static void describe_route(struct feed_route *route, const struct furrow_event *event)
{
	route->event = event;
	route->other_task = find_other_task(event);
	class_measure(event, &route->scalar_size, &route->piece_count);
}

static bool add_rule_to_route(const struct planner *planner, struct feed_route *route)
{
	const struct kernel_rule *rule = planner->rule;
	const struct filter_scope scope = { route->event->fields, feed_contexts_find,
					    &planner->plan->contexts };

	route->unfiltered |= !rule->filter;
	if (route->unfiltered)
		return true;

	const size_t size = filter_link(rule->filter, rule->filter_size, &scope, NULL, 0);
	if (!size)
		return true;

	struct feed_filter *filter = malloc(sizeof(*filter) + size);
	if (!filter)
		return fail_memory(planner->error);
	filter_link(rule->filter, rule->filter_size, &scope, (struct filter *)filter->linked, size);
	filter->next = TAKE(route->filters, filter);
	return true;
}

static bool add_event(void *context, const struct kernel_event *event)
{
	const struct planner *planner = context;
	struct feed_plan *plan = planner->plan;
	char key[512];

	snprintf(key, sizeof(key), "%s/%s", event->system, event->ftrace_name);

	const uint64_t hash = hash_bytes(key, strlen(key));
	struct feed_route *route = find_route(plan, key, hash);
	if (route)
		return add_rule_to_route(planner, route);

	struct feed_source *source = get_source(planner, event, key, hash);
	if (!source)
		return false;
	route = calloc(1, sizeof(*route));
	if (!route) {
		release_source(source);
		return fail_memory(planner->error);
	}
	route->source = source;
	route->next = TAKE(plan->routes, route);
	describe_route(route, &source->translator->event);
	return add_rule_to_route(planner, route);
}

static bool is_probe(const struct kernel_rule *rule)
{
	return rule->type != KERNEL_TRACEPOINT && rule->type != KERNEL_SYSCALL;
}

bool kernel_check_rule(const struct kernel_rule *rule, struct error *error)
{
	return is_probe(rule) ? kernel_probe_check(rule, error) : kernel_events_check(rule, error);
}

static bool add_probe(struct planner *planner)
{
	struct kernel_probe_event events[KERNEL_PROBE_EVENTS_MAX];
	const int count = kernel_probes_add(planner->probes, planner->rule, events, planner->error);

	for (int i = 0; i < count; i++) {
		const struct kernel_event event = { .system = events[i].system,
						    .ftrace_name = events[i].event,
						    .name = events[i].name };

		if (!add_event(planner, &event))
			return false;
	}
	return count >= 0;
}

static bool add_rule(struct planner *planner)
{
	const struct kernel_rule *rule = planner->rule;

	if (is_probe(rule))
		return add_probe(planner);
	for (int kind = 0; rule->type == KERNEL_TRACEPOINT && kind < KERNEL_DUMP_KINDS; kind++) {
		const char *name = kernel_dump_events[kind].name;

		if (glob_matches(rule->pattern, name, strlen(name)) &&
		    !add_rule_to_route(planner, &planner->plan->dump[kind]))
			return false;
	}
	return kernel_events_match(planner->inventories, rule, add_event, planner, planner->error);
}

static bool copy_trackers(struct feed_plan *plan, const struct kernel_wish *wish,
			  struct error *error)
{
	for (int i = 0; i < KERNEL_ATTRIBUTES; i++) {
		const struct kernel_tracker *tracker = &wish->trackers[i];

		if (!tracker->limited)
			continue;

		uint32_t *values = calloc(tracker->count + 1, sizeof(*values));
		if (!values)
			return fail_memory(error);
		if (tracker->count)
			memcpy(values, tracker->values, tracker->count * sizeof(*values));
		plan->wish.trackers[i] = (struct kernel_tracker){ true, tracker->count, values };
		plan->limited = true;
	}
	return true;
}

/* Drops the routes whose filters can accept nothing, and makes the table of the others. */
static bool index_routes(struct feed_plan *plan, struct error *error)
{
	for (struct feed_route **link = &plan->routes; *link;) {
		const struct kernel_translator *translator = (*link)->source->translator;

		if (!feed_route_wanted(*link)) {
			free_route(TAKE(*link, (*link)->next));
			continue;
		}
		plan->id_count = LARGER(plan->id_count, translator->id + 1U);
		plan->needs_table |= translator->needs_processes;
		link = &(*link)->next;
	}
	plan->by_id = calloc(plan->id_count + 1, sizeof(void *));
	if (!plan->by_id)
		return fail_memory(error);
	LIST_FOR_EACH(route, plan->routes)
		plan->by_id[route->source->translator->id] = route;
	return true;
}

static bool fill(struct planner *planner, const struct kernel_wish *wish)
{
	struct feed_plan *plan = planner->plan;

	plan->wish.children = wish->children;
	plan->wish.syscall_buffers = wish->syscall_buffers;
	for (int kind = 0; kind < KERNEL_DUMP_KINDS; kind++)
		describe_route(&plan->dump[kind], &kernel_dump_events[kind]);
	for (size_t i = 0; i < wish->context_count; i++)
		if (!feed_contexts_add(&plan->contexts, wish->contexts[i], planner->error))
			return false;
	for (size_t i = 0; i < wish->rule_count; i++) {
		planner->rule = &wish->rules[i];
		if (!add_rule(planner))
			return false;
	}
	if (!copy_trackers(plan, wish, planner->error))
		return false;
	plan->wish.contexts = plan->contexts.needed;
	plan->wish.context_count = plan->contexts.needed_count;
	plan->needs_task = plan->limited || plan->contexts.needed_count;
	plan->needs_table = plan->needs_task;
	return index_routes(plan, planner->error);
}

struct feed_plan *feed_plan_make(const struct kernel_wish *wish, const struct feed_plan *earlier,
				 struct kernel_probes *probes, struct error *error)
{
	const bool alike = earlier && earlier->wish.syscall_buffers == wish->syscall_buffers;
	AUTO_KERNEL_INVENTORIES struct kernel_inventories inventories = { 0 };
	struct planner planner = { .plan = calloc(1, sizeof(*planner.plan)),
				   .earlier = alike ? earlier : NULL,
				   .probes = probes,
				   .inventories = &inventories,
				   .error = error };

	if (!planner.plan) {
		fail_memory(error);
		return NULL;
	}
	if (fill(&planner, wish))
		return planner.plan;
	feed_plan_free(planner.plan);
	return NULL;
}

static bool has_event(const struct feed_plan *plan, struct kernel_event_name event)
{
	LIST_FOR_EACH(route, plan->routes)
		if (!strcmp(route->source->name, event.name) &&
		    !strcmp(route->source->system, event.system))
			return true;
	return false;
}

const struct kernel_tracker *feed_plan_pids(const struct feed_plan *plan)
{
	const struct kernel_tracker *trackers = plan->wish.trackers;

	if (trackers[KERNEL_PID].limited)
		return &trackers[KERNEL_PID];
	return trackers[KERNEL_VPID].limited ? &trackers[KERNEL_VPID] : NULL;
}

/* A helper's events take room in the kernel's buffer, and count when they are lost. */
static bool needs_helper(const struct feed_plan *plan, const char *name)
{
	bool names = false, ids = false;

	for (size_t i = 0; i < plan->wish.context_count; i++) {
		const char *context = plan->wish.contexts[i];

		names |= !strcmp(context, "procname");
		ids |= strstr(context, "uid") || strstr(context, "gid");
	}
	for (int i = KERNEL_UID; i <= KERNEL_VGID; i++)
		ids |= plan->wish.trackers[i].limited;
	if (!strcmp(name, "task_rename"))
		return names;
	if (!strcmp(name, "sched_process_exec"))
		return ids;
	/* It happens in whichever task is running, so under a list of pids it tells of strangers.
	 */
	return strcmp(name, "sched_process_free") != 0 || !feed_plan_pids(plan);
}

static bool hooks_calls(const struct feed_source *source)
{
	return source->is_call || !strcmp(source->system, "raw_syscalls");
}

static struct kernel_event_name name_of(const struct feed_route *route)
{
	const struct feed_source *source = route->source;
	const bool probe = !strncmp(source->system, KERNEL_PROBE_GROUP_PREFIX,
				    strlen(KERNEL_PROBE_GROUP_PREFIX));

	return (struct kernel_event_name){ source->system, source->name,
					   probe ? route->event->name : NULL };
}

bool feed_plan_enable(const struct feed_plan *plan, struct kernel_instance *instance,
		      bool recording, struct error *error)
{
	size_t capacity = KERNEL_TASK_HELPERS, count = 0;

	LIST_FOR_EACH(route, plan->routes)
		capacity++;

	AUTO_FREE struct kernel_event_name *events = calloc(capacity, sizeof(*events));
	if (!events)
		return fail_memory(error);
	for (int i = 0; plan->needs_table && i < KERNEL_TASK_HELPERS; i++) {
		events[count] = (struct kernel_event_name){ kernel_task_helpers[i].system,
							    kernel_task_helpers[i].name, NULL };
		count += needs_helper(plan, events[count].name) && !has_event(plan, events[count]);
	}
	LIST_FOR_EACH(route, plan->routes)
		if (recording || !hooks_calls(route->source))
			events[count++] = name_of(route);
	return kernel_instance_set_events(instance, events, count, error);
}

bool feed_plan_same_trackers(const struct feed_plan *one, const struct feed_plan *other)
{
	for (int i = 0; i < KERNEL_ATTRIBUTES; i++) {
		const struct kernel_tracker *a = &one->wish.trackers[i];
		const struct kernel_tracker *b = &other->wish.trackers[i];

		if (a->limited != b->limited || a->count != b->count ||
		    (a->count && memcmp(a->values, b->values, a->count * sizeof(*a->values)) != 0))
			return false;
	}
	return one->wish.children == other->wish.children;
}
