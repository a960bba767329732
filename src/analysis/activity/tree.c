/* The call tree: it grows with each new path, and gets its totals at the end. */
#include "analysis/activity/state.h"

uint32_t activity_add_node(struct activity *activity, uint32_t parent, uint32_t name,
			   bool is_recursive)
{
	const uint32_t node = activity->node_count;
	struct activity_node *nodes =
		activity_grow(activity->nodes, &activity->node_capacity, node, sizeof(*nodes));

	if (!activity_check(activity, nodes))
		return 0;
	activity->nodes = nodes;

	struct activity_branch *branches = activity_grow(
		activity->branches, &activity->branch_capacity, node, sizeof(*branches));

	if (!activity_check(activity, branches))
		return 0;
	activity->branches = branches;
	if (node && !activity_put(activity, &activity->children, parent, name, node))
		return 0;
	nodes[node] = (struct activity_node){ .name = name, .parent = parent };
	branches[node].is_recursive = is_recursive;
	if (++activity->node_count == ACTIVITY_MAX_NODES)
		activity_note(activity,
			      "The call tree is limited to %d paths. In it, calls on further paths "
			      "count as time of their callers.",
			      ACTIVITY_MAX_NODES);
	return node;
}

/* Takes time out of a node and its name. Until the totals are made, `total_ns` has what went. */
static void discount(struct activity *activity, uint32_t number, uint64_t ns)
{
	struct activity_node *node = &activity->nodes[number];
	struct activity_totals *totals = &activity->labels[node->name].totals;

	ns = SMALLER(ns, SMALLER(node->self_ns, totals->self_ns));
	node->self_ns -= ns;
	node->total_ns += ns;
	totals->self_ns -= ns;
}

static void discount_stalls(struct activity *activity)
{
	for (uint32_t i = activity->node_count; --i;) {
		struct activity_node *node = &activity->nodes[i];
		struct activity_totals *totals = &activity->labels[node->name].totals;
		const struct activity_branch *branch = &activity->branches[i];
		uint64_t ns[ACTIVITY_SIDES];

		if (branch->stalls) {
			activity_stalls_judge(branch->stalls, ns);
			discount(activity, i, ns[ACTIVITY_WITHIN]);
			discount(activity, node->parent, ns[ACTIVITY_BEFORE]);
		}
		if (!branch->is_recursive)
			totals->total_ns -= SMALLER(totals->total_ns, node->total_ns);
		activity->nodes[node->parent].total_ns += TAKE(node->total_ns, 0);
	}

	const uint64_t all = TAKE(activity->nodes[0].total_ns, 0);

	if (all >= NS_PER_MS)
		activity_note(
			activity,
			"Interruptions of the tracer in very short calls took %llu ms. They are "
			"left out of self and total times, but not of single calls.",
			(unsigned long long)(all / NS_PER_MS));
}

void activity_settle_tree(struct activity *activity)
{
	discount_stalls(activity);
	for (uint32_t i = activity->node_count; --i;) {
		struct activity_node *node = &activity->nodes[i];
		struct activity_node *parent = &activity->nodes[node->parent];

		node->total_ns += node->self_ns;
		parent->total_ns += node->total_ns;
		node->next_sibling = parent->first_child;
		parent->first_child = i;
	}
}

const struct activity_node *activity_tree(const struct activity *activity, uint32_t *count)
{
	*count = activity->node_count;
	return activity->nodes;
}
