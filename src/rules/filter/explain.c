/* Puts into words why a filter cannot apply to an event class. */
#include <string.h>

#include "base/nearest.h"
#include "rules/filter/link.h"

static bool is_name(const struct origin *origin)
{
	return origin->node == NODE_FIELD || origin->node == NODE_CONTEXT;
}

static const char *type_of(const struct origin *origin)
{
	if (origin->kind == KIND_INTEGER)
		return origin->field.labels ? "an enumeration" : "an integer";
	if (origin->kind == KIND_REAL)
		return "a floating-point number";
	if (origin->kind == KIND_TEXT)
		return "a string";
	return origin->field.shape == FURROW_SHAPE_ARRAY ? "an array" : "a sequence";
}

/* Such as "the field 'name' is a string". */
static void describe(struct buffer *reason, const struct origin *origin)
{
	const bool element = origin->kind < KIND_TEXT && origin->field.shape != FURROW_SHAPE_SCALAR;

	if (is_name(origin))
		buffer_printf(reason, "%sthe %s '%.100s'", element ? "an element of " : "",
			      origin->node == NODE_FIELD ? "field" : "context", origin->text);
	else
		buffer_printf(reason, "a value in it");
	buffer_printf(reason, " is %s", type_of(origin));
}

static void explain_missing(struct buffer *reason, const struct origin *origin,
			    const struct filter_scope *scope)
{
	struct nearest nearest = { .word = origin->text };
	struct furrow_field context;
	uint32_t offset;

	if (origin->node == NODE_APP_CONTEXT) {
		buffer_printf(reason,
			      "it needs '$app.%.100s', and furrow has no application contexts",
			      origin->text);
		return;
	}
	if (origin->node == NODE_CONTEXT) {
		buffer_printf(reason, "filters have no context '$ctx.%.100s'", origin->text);
		return;
	}
	buffer_printf(reason, "it has no field '%.100s'", origin->text);
	for (const struct furrow_field *field = scope->fields; field->name; field++)
		nearest_consider(&nearest, field->name);
	if (scope->find_context &&
	    scope->find_context(scope->argument, origin->text, &context, &offset))
		buffer_printf(reason, "; did you mean '$ctx.%s'?", origin->text);
	else if (nearest.name)
		buffer_printf(reason, "; did you mean '%s'?", nearest.name);
}

static void suggest_index(struct buffer *reason, const struct origin *origin)
{
	if (origin->kind == KIND_LIST)
		buffer_printf(reason, "; name one element, as in %.100s[0]", origin->text);
}

static void explain_mismatch(struct buffer *reason, const struct origin *a, const struct origin *b)
{
	const bool turn = !is_name(a) || (b->kind == KIND_LIST && a->kind != KIND_LIST);
	const struct origin *subject = turn ? b : a, *other = turn ? a : b;

	describe(reason, subject);
	buffer_printf(reason, ", and is compared with %s", type_of(other));
	if (is_name(other))
		buffer_printf(reason, ", '%.100s'", other->text);
	if (subject->kind == KIND_INTEGER && subject->field.labels)
		buffer_printf(reason, "; write the label's number");
	suggest_index(reason, subject);
}

static void explain_operand(struct buffer *reason, enum node node, const struct origin *subject)
{
	describe(reason, subject);
	if (node == NODE_NONE)
		buffer_printf(reason, ", and is compared with nothing");
	else
		buffer_printf(reason, ", but '%s' needs %s", node_symbol(node),
			      node_needs_integers(node) ? "an integer" : "a number");
	suggest_index(reason, subject);
}

bool filter_explain(const void *program, size_t size, const struct filter_scope *scope,
		    struct buffer *reason)
{
	struct link_problem problem;
	const struct origin *subject = &problem.subject;

	if (!link_find_problem(program, size, scope, &problem))
		return false;
	switch (problem.obstacle) {
	case OBSTACLE_DAMAGED:
		buffer_printf(reason, "the compiled filter is damaged");
		break;
	case OBSTACLE_VERSION:
		buffer_printf(reason, "the filter was compiled by another version of furrow");
		break;
	case OBSTACLE_MISSING:
		explain_missing(reason, subject, scope);
		break;
	case OBSTACLE_NOT_A_LIST:
		describe(reason, subject);
		buffer_printf(reason, ", but only an array or a sequence takes an index");
		break;
	case OBSTACLE_INDEX:
		buffer_printf(reason, "the index is past the end of '%.100s', whose length is %u",
			      subject->text, subject->field.count);
		break;
	case OBSTACLE_OPERAND:
		explain_operand(reason, problem.node, subject);
		break;
	case OBSTACLE_MISMATCH:
		explain_mismatch(reason, subject, &problem.other);
		break;
	}
	return true;
}
