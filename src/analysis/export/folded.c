/* Folded stacks, for flame graphs: "outer;inner 1234", with the self time in nanoseconds. */
#include "analysis/export/format.h"

static char *escape(char *to, uint8_t character)
{
	*to = character == ';' ? ':' : '?';
	return to + 1;
}

static bool is_span(const struct exporter *exporter, const struct activity_node *node)
{
	return activity_totals(exporter->activity, node->name)->kind == ACTIVITY_SPAN;
}

static void put_stack(struct exporter *exporter, const struct activity_node *tree, uint32_t node)
{
	struct buffer *path = &exporter->scratch;

	for (path->size = 0; node; node = tree[node].parent)
		export_bytes(path, &tree[node].name, sizeof(tree->name));
	for (size_t left = path->size / sizeof(tree->name); left--;) {
		const char *name =
			activity_name(exporter->activity, ((uint32_t *)path->data)[left]);

		export_text(&exporter->out, name, strlen(name), ";;", escape);
		export_literal(&exporter->out, left ? ";" : " ");
	}
}

static bool finish(struct exporter *exporter, struct error *error)
{
	uint32_t count;
	const struct activity_node *tree = activity_tree(exporter->activity, &count);
	bool has_functions = false;

	if (count < 2)
		return fail(
			error, "usage",
			"the trace has no stacks: they come from spans, or from a program that "
			"was built with -finstrument-functions and run by 'record --functions'");
	for (uint32_t node = tree->first_child; node; node = tree[node].next_sibling)
		has_functions |= !is_span(exporter, &tree[node]);
	for (uint32_t node = 1; node < count; node++) {
		/* Spans cover the same time as the functions do, so they stand apart. */
		if (has_functions && is_span(exporter, &tree[node]))
			export_literal(&exporter->out, "[spans];");
		put_stack(exporter, tree, node);
		export_unsigned(&exporter->out, tree[node].self_ns);
		export_literal(&exporter->out, "\n");
		export_spill(exporter);
	}
	return true;
}

const struct export_format export_folded = {
	.name = "folded",
	.has_slices = true,
	.finish = finish,
};
