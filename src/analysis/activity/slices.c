/* Pairs the entries and exits of a thread, and shares out the time between them. */
#include "analysis/activity/state.h"

enum {
	/* From this many calls on, a node keeps statistics of its stalls. */
	MANY_CALLS = 256,
	/* No compiler inlines functions this deep into one another. */
	MAX_INLINED = 64,
	MAX_KNOWN_CALLS = 1 << 19,
};

static bool nests(enum activity_kind kind)
{
	return kind <= ACTIVITY_SPAN;
}

static enum activity_domain domain_of(enum activity_kind kind)
{
	return kind == ACTIVITY_SYSCALL || kind == ACTIVITY_OFF_CPU ? ACTIVITY_KERNEL
								    : ACTIVITY_USER;
}

/*
 * Gives the time since the stack last changed to its top frame, less the cost of the events since.
 * That interval is on `side` of a call of `node`, which may be zero.
 */
static inline __attribute__((always_inline)) void charge(struct activity *activity,
							 struct activity_task *task,
							 enum activity_kind kind, int64_t time,
							 enum activity_side side, uint32_t node)
{
	struct activity_stack *stack = &task->stacks[kind];
	const uint64_t interval = time > stack->time ? (uint64_t)time - (uint64_t)stack->time : 0;
	const uint64_t events = domain_of(kind) == ACTIVITY_USER ? task->events - stack->events : 0;
	const uint64_t cost = activity->overhead.cost;
	const uint64_t ns = interval - SMALLER(interval, events * cost);
	struct activity_stalls *stalls = activity->branches[node].stalls;

	if (events == 1 && stack->events && nests(kind))
		activity_overhead_sample(&activity->overhead, side, interval);
	if (stalls && cost)
		activity_stalls_add(stalls, side, ns, cost);
	if (stack->depth)
		stack->frames[stack->depth - 1].self_ns += ns;
	stack->time = stack->depth ? LARGER(stack->time, time) : time;
	stack->events = task->events;
}

static struct activity_slice slice_of(const struct activity_task *task, enum activity_kind kind,
				      uint32_t depth)
{
	const struct activity_frame *frame = &task->stacks[kind].frames[depth];

	return (struct activity_slice){ .kind = kind,
					.thread = &task->thread,
					.name = frame->name,
					.depth = depth,
					.node = frame->node,
					.start = frame->start,
					.address = frame->address,
					.is_recursive = frame->is_recursive };
}

/* The top frame ends at the time up to which the stack has been charged. */
static inline __attribute__((always_inline)) void pop(struct activity *activity,
						      struct activity_task *task,
						      enum activity_kind kind, int64_t result,
						      bool is_unbalanced)
{
	struct activity_stack *stack = &task->stacks[kind];
	const struct activity_frame *frame = &stack->frames[--stack->depth];
	struct activity_totals *totals = &activity->labels[frame->name].totals;
	const uint64_t total_ns = frame->total_ns + frame->self_ns;

	totals->calls++;
	totals->self_ns += frame->self_ns;
	totals->total_ns += frame->is_recursive ? 0 : total_ns;
	if (is_unbalanced) {
		totals->unbalanced++;
		activity->summary.unended[kind]++;
	}
	if (stack->depth)
		stack->frames[stack->depth - 1].total_ns += total_ns;
	if (frame->node)
		activity->nodes[frame->node].self_ns += frame->self_ns;
	if (frame->has_own_node && ++activity->nodes[frame->node].calls == MANY_CALLS)
		activity->branches[frame->node].stalls =
			activity_check(activity, calloc(1, sizeof(struct activity_stalls)));
	if (activity->options.end) {
		struct activity_slice slice = slice_of(task, kind, stack->depth);

		slice.end = stack->time;
		slice.total_ns = total_ns;
		slice.self_ns = frame->self_ns;
		slice.result = result;
		slice.is_unbalanced = is_unbalanced;
		activity->options.end(activity->options.context, &slice);
	}
}

/* The frames from `depth` up have ended unseen, at some time after the stack last changed. */
static __attribute__((noinline)) void unwind(struct activity *activity, struct activity_task *task,
					     enum activity_kind kind, uint32_t depth)
{
	struct activity_stack *stack = &task->stacks[kind];

	activity->summary.unended[kind] += TAKE(stack->too_deep, 0);
	while (stack->depth > depth)
		pop(activity, task, kind, 0, true);
}

void activity_abandon(struct activity *activity, struct activity_task *task,
		      enum activity_domain domain)
{
	for (enum activity_kind kind = 0; kind < ACTIVITY_KINDS; kind++) {
		if (domain_of(kind) != domain)
			continue;
		if (task->stacks[kind].depth)
			charge(activity, task, kind, task->seen[domain].time, ACTIVITY_WITHIN, 0);
		unwind(activity, task, kind, 0);
	}
}

/*
 * After a longjmp(), the caller is further down the stack than the top. Functions that were inlined
 * into it are above it by right, and have its call site.
 */
static void follow_jump(struct activity *activity, struct activity_task *task,
			const struct activity_edge *edge)
{
	const struct activity_stack *stack = &task->stacks[ACTIVITY_FUNCTION];
	const struct activity_frame *top = &stack->frames[stack->depth - 1];

	/* A loop that is left by jumps looks like inlined recursion, until it has gone too deep. */
	if (edge->call_site == top->call_site &&
	    (stack->depth <= MAX_INLINED || top[-MAX_INLINED].call_site != edge->call_site))
		return;

	const uint32_t caller =
		activity_lookup(activity, task->process, ACTIVITY_AS_CALLER, edge->call_site);
	uint32_t depth = stack->depth;

	if (caller == ACTIVITY_FIRST_NAME)
		return;
	while (depth && stack->frames[depth - 1].name != caller)
		depth--;
	if (!depth)
		return;
	while (depth < stack->depth &&
	       stack->frames[depth].call_site == stack->frames[depth - 1].call_site)
		depth++;
	if (depth < stack->depth)
		unwind(activity, task, ACTIVITY_FUNCTION, depth);
}

static bool is_open(const struct activity_stack *stack, uint32_t name)
{
	for (uint32_t depth = stack->depth; depth--;)
		if (stack->frames[depth].name == name)
			return true;
	return false;
}

static uint32_t top_node(const struct activity_stack *stack)
{
	return stack->depth ? stack->frames[stack->depth - 1].node : 0;
}

static uint32_t find_node(const struct activity *activity, const struct activity_stack *stack,
			  uint32_t name)
{
	if (stack->depth && !stack->frames[stack->depth - 1].has_own_node)
		return 0;
	return (uint32_t)activity_table_find(&activity->children, top_node(stack), name)->number;
}

/* What decides where a call goes, unless there was a jump. No known call has a `path` of zero. */
struct call_key {
	uint64_t path, site;
};

static inline struct call_key key_of(const struct activity_stack *stack,
				     const struct activity_edge *edge)
{
	const uint64_t name = (uint64_t)edge->name << 32;

	if (!stack->depth)
		return (struct call_key){ name, 0 };

	const struct activity_frame *top = &stack->frames[stack->depth - 1];

	/* That a call was inlined tells nothing of the next one from its site. */
	return (struct call_key){ top->has_own_node ? name | top->node : 0,
				  edge->call_site == top->call_site ? 0 : edge->call_site };
}

static __attribute__((noinline)) uint32_t
place_anew(struct activity *activity, struct activity_task *task, const struct activity_edge *edge)
{
	const struct activity_stack *stack = &task->stacks[edge->kind];

	if (stack->depth && edge->call_site)
		follow_jump(activity, task, edge);

	uint32_t node = find_node(activity, stack, edge->name);

	if (!node && activity->node_count < ACTIVITY_MAX_NODES)
		node = activity_add_node(activity, top_node(stack), edge->name,
					 is_open(stack, edge->name));
	if (activity->calls.count >= MAX_KNOWN_CALLS)
		activity_table_clear(&activity->calls);

	const struct call_key key = key_of(stack, edge);

	if (node && key.path)
		activity_put(activity, &activity->calls, key.path, key.site, node);
	return node;
}

/* The node of a call that begins, or zero if the tree is full. */
static inline uint32_t place(struct activity *activity, struct activity_task *task,
			     const struct activity_stack *stack, const struct activity_edge *edge)
{
	const struct call_key key = key_of(stack, edge);
	const uint32_t node =
		(uint32_t)activity_table_find(&activity->calls, key.path, key.site)->number;

	return LIKELY(node) ? node : place_anew(activity, task, edge);
}

static __attribute__((noinline)) bool make_room(struct activity *activity,
						struct activity_stack *stack)
{
	if (stack->depth == ACTIVITY_MAX_DEPTH) {
		if (!stack->too_deep++)
			activity_note(activity,
				      "Calls more than %d deep count as time of their callers.",
				      ACTIVITY_MAX_DEPTH);
		return false;
	}

	struct activity_frame *frames =
		activity_grow(stack->frames, &stack->capacity, stack->depth, sizeof(*frames));

	if (activity_check(activity, frames))
		stack->frames = frames;
	return frames;
}

static inline __attribute__((always_inline)) void enter(struct activity *activity,
							struct activity_task *task,
							enum activity_kind kind,
							const struct activity_edge *edge)
{
	struct activity_stack *stack = &task->stacks[kind];

	if (!nests(kind))
		unwind(activity, task, kind, 0);
	if (UNLIKELY(stack->depth == stack->capacity) && !make_room(activity, stack))
		return;

	const uint32_t node = nests(kind) ? place(activity, task, stack, edge) : 0;

	charge(activity, task, kind, edge->time, ACTIVITY_BEFORE, node);
	stack->frames[stack->depth] = (struct activity_frame){
		.start = stack->time,
		.address = edge->address,
		.call_site = edge->call_site,
		.name = edge->name,
		.node = node ? node : top_node(stack),
		.has_own_node = node,
		.is_recursive =
			node ? activity->branches[node].is_recursive : is_open(stack, edge->name),
	};
	stack->depth++;
	if (activity->options.begin) {
		const struct activity_slice slice = slice_of(task, kind, stack->depth - 1);

		activity->options.begin(activity->options.context, &slice);
	}
}

static bool matches(const struct activity_frame *frame, const struct activity_edge *edge)
{
	return (!edge->address || frame->address == edge->address) &&
	       (!edge->name || frame->name == edge->name);
}

static inline __attribute__((always_inline)) void leave(struct activity *activity,
							struct activity_task *task,
							enum activity_kind kind,
							const struct activity_edge *edge)
{
	struct activity_stack *stack = &task->stacks[kind];
	uint32_t depth = stack->depth;

	if (UNLIKELY(stack->too_deep)) {
		stack->too_deep--;
		return;
	}
	while (depth && !matches(&stack->frames[depth - 1], edge))
		depth--;
	if (UNLIKELY(!depth)) {
		activity->summary.unbegun[kind]++;
		if (!nests(kind))
			unwind(activity, task, kind, 0);
		return;
	}
	if (UNLIKELY(depth < stack->depth))
		unwind(activity, task, kind, depth);

	const struct activity_frame *frame = &stack->frames[depth - 1];

	charge(activity, task, kind, edge->time, ACTIVITY_WITHIN,
	       frame->has_own_node ? frame->node : 0);
	pop(activity, task, kind, edge->result, false);
}

/* Functions are by far the most frequent, so they get code of their own. */
void activity_enter(struct activity *activity, struct activity_task *task,
		    const struct activity_edge *edge)
{
	if (edge->kind == ACTIVITY_FUNCTION)
		enter(activity, task, ACTIVITY_FUNCTION, edge);
	else
		enter(activity, task, edge->kind, edge);
}

void activity_leave(struct activity *activity, struct activity_task *task,
		    const struct activity_edge *edge)
{
	if (edge->kind == ACTIVITY_FUNCTION)
		leave(activity, task, ACTIVITY_FUNCTION, edge);
	else
		leave(activity, task, edge->kind, edge);
}
