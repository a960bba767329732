/* Takes each item to the code for its meaning, and keeps slices from reaching across a loss. */
#include <string.h>

#include "analysis/activity/state.h"
#include "symbols/symbols.h"

/* The kernel's names of threads have this size, with the terminator. */
enum {
	COMM_SIZE = 16
};

/* Bits of `prev_state`. Those above the mask say that a running thread was preempted. */
enum {
	STATE_MASK = 0xff,
	STATE_UNINTERRUPTIBLE = 2,
	STATE_NO_LOAD = 0x400,
};

static uint32_t off_cpu_name(struct activity *activity, const char *text)
{
	return activity_intern(activity, ACTIVITY_OFF_CPU, NULL, 0, text, strlen(text));
}

struct activity *activity_new(const struct ctf_reader *reader,
			      const struct activity_options *options, struct error *error)
{
	AUTO_ACTIVITY struct activity *activity = calloc(1, sizeof(*activity));

	if (!activity || !activity_names_start(activity)) {
		fail_memory(error);
		return NULL;
	}
	if (options)
		activity->options = *options;
	activity->summary.notes = (const char *const *)activity->notes;
	activity->loss_horizon[ACTIVITY_USER] = activity->loss_horizon[ACTIVITY_KERNEL] = INT64_MIN;
	activity->preempted = off_cpu_name(activity, "preempted");
	activity->sleeping = off_cpu_name(activity, "sleeping");
	activity->blocked = off_cpu_name(activity, "blocked");
	activity_add_node(activity, 0, 0, false);
	for (size_t i = 0; i < ctf_reader_inputs(reader); i++)
		activity_describe(activity, ctf_reader_input(reader, i));
	if (activity->failed) {
		fail_memory(error);
		return NULL;
	}
	return TAKE(activity, NULL);
}

void activity_free(struct activity **pointer)
{
	struct activity *activity = TAKE(*pointer, NULL);

	if (!activity)
		return;
	activity_free_tasks(activity);
	for (uint32_t i = 0; i < activity->input_capacity; i++)
		free(activity->inputs[i].classes);
	for (uint32_t i = 0; i < activity->label_count; i++)
		free(activity->labels[i].text);
	for (uint32_t i = 0; i < activity->node_count; i++)
		free(activity->branches[i].stalls);
	for (size_t i = 0; i < activity->summary.note_count; i++)
		free(activity->notes[i]);
	activity_table_clear(&activity->hosts);
	activity_table_clear(&activity->running);
	activity_table_clear(&activity->loss_begins);
	activity_table_clear(&activity->loss_ends);
	activity_table_clear(&activity->by_text);
	activity_table_clear(&activity->by_address);
	activity_table_clear(&activity->children);
	activity_table_clear(&activity->calls);
	if (activity->symbols)
		symbols_free(activity->symbols);
	free(activity->inputs);
	free(activity->labels);
	free(activity->nodes);
	free(activity->branches);
	free(activity);
}

/* The rotated chunks of a trace are several inputs, which share their losses. */
static uint64_t ring_owner(const struct activity_input *input)
{
	return ((uint64_t)input->host << 32 | (uint32_t)input->pid) * ACTIVITY_DOMAINS +
	       input->domain;
}

static __attribute__((noinline)) void note_loss(struct activity *activity,
						const struct ctf_item *item)
{
	const struct activity_input *input = &activity->inputs[item->input->number];
	const int64_t until = LARGER(item->time, item->until);
	int64_t *horizon = &activity->loss_horizon[input->domain];

	activity_put(activity, &activity->loss_begins, ring_owner(input), (uint32_t)item->cpu,
		     (uintptr_t)LARGER(item->time, 1));
	activity_put(activity, &activity->loss_ends, ring_owner(input), (uint32_t)item->cpu,
		     (uintptr_t)LARGER(until, 1));
	*horizon = LARGER(*horizon, until);
	if (input->domain == ACTIVITY_KERNEL)
		activity_table_remove(&activity->running, input->host, (uint32_t)item->cpu);
}

/*
 * A loss is known to lie between the ends of two packets. A ring loses events when it has no packet
 * to write to, so it lies next to one of those ends, and the events in between are whole. A thread
 * that comes from another CPU meanwhile may have come sooner than it seems.
 */
static bool may_have_lost(const struct activity *activity, const struct ctf_item *item,
			  const struct activity_sighting *last, int32_t cpu)
{
	const uint64_t owner = ring_owner(&activity->inputs[item->input->number]);
	const int64_t begin =
		(int64_t)activity_table_find(&activity->loss_begins, owner, (uint32_t)cpu)->number;
	const int64_t end =
		(int64_t)activity_table_find(&activity->loss_ends, owner, (uint32_t)cpu)->number;

	return begin && last->time <= end &&
	       (last->time <= begin || item->time > end || last->cpu != item->cpu);
}

static __attribute__((noinline)) void cut_at_loss(struct activity *activity,
						  struct activity_task *task,
						  enum activity_domain domain,
						  const struct ctf_item *item)
{
	const struct activity_sighting *last = &task->seen[domain];

	if (may_have_lost(activity, item, last, item->cpu) ||
	    (last->cpu != item->cpu && may_have_lost(activity, item, last, last->cpu)))
		activity_abandon(activity, task, domain);
}

static inline void sight(struct activity *activity, struct activity_task *task,
			 enum activity_domain domain, const struct ctf_item *item)
{
	struct activity_sighting *last = &task->seen[domain];

	if (UNLIKELY(last->time <= activity->loss_horizon[domain]))
		cut_at_loss(activity, task, domain, item);
	last->time = item->time;
	last->cpu = item->cpu;
}

static void follow(struct activity *activity, struct activity_task *task)
{
	task->is_followed = activity->follows_some = true;
}

/*
 * A trace of some processes has their switches to and from the others too, but not the rest of the
 * others' switches. Thread 0 is what an idle CPU runs.
 */
static bool has_all_switches(const struct activity *activity, const struct activity_task *task)
{
	return task->thread.tid && !task->has_exited && !activity->options.without_slices &&
	       (task->is_followed || !activity->follows_some);
}

static struct activity_task *mentioned(struct activity *activity,
				       const struct activity_class *class,
				       const struct ctf_item *item, int which, int64_t pid)
{
	struct activity_task *task = activity_task_by_id(
		activity, class->host, pid, (int64_t)activity_number(item, class->numbers[which]));

	if (task) {
		activity_name_task(task, item, class->texts[which]);
		sight(activity, task, ACTIVITY_KERNEL, item);
	}
	return task;
}

static void switch_threads(struct activity *activity, const struct activity_class *class,
			   const struct ctf_item *item)
{
	const uint64_t state = activity_number(item, class->numbers[2]);
	struct activity_task *previous = mentioned(activity, class, item, 0, 0);
	struct activity_task *next = mentioned(activity, class, item, 1, 0);
	struct activity_edge edge = { .kind = ACTIVITY_OFF_CPU, .time = item->time };

	if (!previous || !next)
		return;
	activity_put(activity, &activity->running, class->host, (uint32_t)item->cpu,
		     (uintptr_t)(uint32_t)next->thread.tid + 1);
	/* Every thread's first switch is one without a beginning, so those are not counted. */
	if (next->stacks[ACTIVITY_OFF_CPU].depth)
		activity_leave(activity, next, &edge);
	if (!has_all_switches(activity, previous))
		return;
	if (!(state & STATE_MASK))
		edge.name = activity->preempted;
	else if (state & STATE_UNINTERRUPTIBLE && !(state & STATE_NO_LOAD))
		edge.name = activity->blocked;
	else
		edge.name = activity->sleeping;
	activity_enter(activity, previous, &edge);
}

static void take_kernel_state(struct activity *activity, const struct activity_class *class,
			      const struct ctf_item *item)
{
	if (class->action == ACTIVITY_FORK)
		activity_forget_id(activity, class->host,
				   (int64_t)activity_number(item, class->numbers[0]));

	struct activity_task *task = mentioned(activity, class, item, 0,
					       (int64_t)activity_number(item, class->numbers[1]));

	if (!task)
		return;
	if (class->action == ACTIVITY_EXIT) {
		task->has_exited = true;
		activity_abandon(activity, task, ACTIVITY_KERNEL);
	} else if (class->action == ACTIVITY_TASK || activity->follows_some) {
		follow(activity, task);
	}
}

static __attribute__((noinline)) void take_state(struct activity *activity,
						 struct activity_task *task,
						 const struct activity_class *class,
						 const struct ctf_item *item)
{
	struct activity_process *process = task->process;
	size_t length;

	if (class->action == ACTIVITY_SWITCH) {
		switch_threads(activity, class, item);
	} else if (class->action <= ACTIVITY_TASK) {
		take_kernel_state(activity, class, item);
	} else if (class->action == ACTIVITY_PROCNAME) {
		const char *name =
			class->texts[0] ? ctf_text(item->cursor, class->texts[0], &length) : NULL;

		if (name)
			activity_name_process(process, name, length);
	} else if (activity_map(activity, process, class, item)) {
		process->space = ++activity->spaces;
		LIST_FOR_EACH(other, process->tasks)
			activity_abandon(activity, other, ACTIVITY_USER);
	}
}

static inline void take_edge(struct activity *activity, struct activity_task *task,
			     const struct activity_class *class, const struct ctf_item *item)
{
	struct activity_edge edge = { .kind = class->kind,
				      .name = class->name,
				      .time = item->time,
				      .address = activity_number(item, class->numbers[0]) };

	if (class->action == ACTIVITY_LEAVE) {
		edge.result = (int64_t)activity_number(item, class->numbers[2]);
		if (!class->is_forked || edge.result || task->stacks[ACTIVITY_SYSCALL].depth)
			activity_leave(activity, task, &edge);
		return;
	}
	if (class->kind == ACTIVITY_FUNCTION) {
		edge.call_site = activity_number(item, class->numbers[1]);
		edge.name = activity_lookup(activity, task->process, ACTIVITY_AS_FUNCTION,
					    edge.address);
	} else if (class->kind == ACTIVITY_LOCK) {
		edge.name = activity_lookup(activity, task->process, ACTIVITY_AS_LOCKER,
					    activity_number(item, class->ip));
	} else if (class->kind == ACTIVITY_SYSCALL) {
		follow(activity, task);
	}
	activity_enter(activity, task, &edge);
}

static inline const struct activity_class *class_of(struct activity *activity,
						    const struct ctf_item *item)
{
	const struct activity_input *input = &activity->inputs[item->input->number];
	const size_t number = item->cursor->event->number;

	if (LIKELY(number < input->capacity && input->classes[number].action != ACTIVITY_UNSEEN))
		return &input->classes[number];
	return activity_classify(activity, item);
}

/* It is cheaper to compare the bytes of every event than to find where the name ends. */
static inline bool has_name(const struct activity_task *task, const struct ctf_item *item,
			    const struct ctf_field *field)
{
	const struct ctf_value *value = &item->cursor->values[field->slot];
	const char *text = (const char *)item->cursor->data + value->position / 8;

	if (LIKELY(value->number >= COMM_SIZE))
		return !memcmp(text, task->thread.name, COMM_SIZE);
	return !memcmp(text, task->thread.name, value->number) && !task->thread.name[value->number];
}

static inline bool is_from(const struct activity_task *task, const struct activity_class *class,
			   const struct ctf_item *item)
{
	return class->tid && task->thread.tid == (int64_t)ctf_number(item->cursor, class->tid) &&
	       (!class->pid || task->thread.pid == (int64_t)ctf_number(item->cursor, class->pid)) &&
	       task->namespace == activity_number(item, class->pid_ns) &&
	       task->thread.host == class->host;
}

static inline struct activity_task *
task_of(struct activity *activity, const struct activity_class *class, const struct ctf_item *item)
{
	struct activity_task *task = activity->recent;

	if (UNLIKELY(!task || !is_from(task, class, item)))
		task = activity_find_task(activity, class, item);
	if (task && class->procname && UNLIKELY(!has_name(task, item, class->procname)))
		activity_name_task(task, item, class->procname);
	return task;
}

const struct activity_event *activity_feed(struct activity *activity, const struct ctf_item *item)
{
	struct activity_event *event = &activity->event;

	if (UNLIKELY(item->kind != CTF_ITEM_EVENT)) {
		note_loss(activity, item);
		*event = (struct activity_event){ .role = ACTIVITY_OTHER };
		return activity->failed ? NULL : event;
	}
	if (UNLIKELY(activity->tasks.count >= ACTIVITY_MAX_THREADS))
		activity_limit_tasks(activity);

	const struct activity_class *class = class_of(activity, item);
	struct activity_task *task = class ? task_of(activity, class, item) : NULL;

	if (!task)
		return NULL;
	event->thread = &task->thread;
	if (class->action > ACTIVITY_LEAVE) {
		/* It is no sighting: the dump after an exec is not within the calls before it. */
		event->role = ACTIVITY_STATE;
		take_state(activity, task, class, item);
		return activity->failed ? NULL : event;
	}
	sight(activity, task, class->domain, item);
	if (class->domain == ACTIVITY_USER) {
		task->events++;
		task->is_followed = true;
	}
	if (class->action == ACTIVITY_NOTHING) {
		event->role = ACTIVITY_OTHER;
	} else {
		event->role = class->action == ACTIVITY_ENTER ? ACTIVITY_BEGIN : ACTIVITY_END;
		activity->has_guessed |= task->thread.is_guess;
		if (!activity->options.without_slices)
			take_edge(activity, task, class, item);
	}
	return activity->failed ? NULL : event;
}

bool activity_finish(struct activity *activity)
{
	const struct activity_overhead *overhead = &activity->overhead;

	if (activity->failed)
		return false;
	for (size_t i = 0; i < activity->tasks.capacity; i++) {
		struct activity_task *task = activity->tasks.entries[i].pointer;

		if (task) {
			activity_abandon(activity, task, ACTIVITY_USER);
			activity_abandon(activity, task, ACTIVITY_KERNEL);
		}
	}
	activity_settle_tree(activity);
	if (overhead->estimates)
		activity->summary.overhead_ns = overhead->sum / overhead->estimates;
	if (activity->has_guessed)
		activity_note(
			activity,
			"Some events do not say which thread they are from, so entries and "
			"exits may be paired wrongly. Record with the contexts vpid and vtid, "
			"or pid and tid for the kernel.");
	return !activity->failed;
}

const struct activity_summary *activity_summary(const struct activity *activity)
{
	return &activity->summary;
}
