/*
 * Checks a program that nobody vouches for, gives its values their types, and turns it into steps.
 * A value is loaded only when an operator needs it, so that the two can become one step.
 */
#include "rules/filter/link.h"

#include <string.h>

#include "base/util.h"
#include "rules/filter/steps.h"

enum place {
	IN_SLOT,
	IN_CONSTANT,
	IN_SCALARS,
	IN_CONTEXTS,
	IN_PIECE,
};

/* What an absent context does to a value. Each implies the one before. */
enum prospect {
	MAY_HOLD,
	NEVER_HOLDS,
	ALWAYS_REJECTS
};

struct operand {
	struct origin origin;
	uint8_t place, slot, prospect;
	uint8_t length_size; /* Of a sequence, as is `length_at`. */
	uint32_t length_at;
	uint32_t at;	   /* As in a step; for a branch, the number of its step. */
	union value value; /* A constant, or an index. */
};

struct linker {
	const struct filter_scope *scope;
	struct link_problem *problem;
	struct step *steps; /* Null while only measuring. */
	struct step unkept;
	uint32_t step_count;
	uint32_t text_end; /* Where the next literal goes, from the start of the filter. */
	struct origin absent;
	size_t depth;
	struct operand stack[MAX_OPERANDS];
};

static bool refuse(struct linker *linker, enum obstacle obstacle, const struct operand *subject)
{
	linker->problem->obstacle = obstacle;
	if (subject)
		linker->problem->subject = subject->origin;
	return false;
}

static bool damaged(struct linker *linker)
{
	return refuse(linker, OBSTACLE_DAMAGED, NULL);
}

static struct step *emit(struct linker *linker, enum operation operation,
			 const struct operand *result)
{
	struct step *step = linker->steps ? &linker->steps[linker->step_count] : &linker->unkept;

	linker->step_count++;
	*step = (struct step){ .operation = operation,
			       .slot = result->slot,
			       .next = { sizeof(*step), sizeof(*step) } };
	return step;
}

static bool computed(struct operand *operand, enum kind kind)
{
	operand->origin = (struct origin){ .kind = kind };
	operand->place = IN_SLOT;
	return true;
}

static enum kind kind_of_element(const struct furrow_field *field)
{
	return field->type == FURROW_TYPE_FLOAT ? KIND_REAL : KIND_INTEGER;
}

static bool is_swapped(const struct furrow_field *field)
{
	return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && (field->flags & FURROW_FLAG_BIG_ENDIAN);
}

static bool find_field(const struct furrow_field *fields, struct operand *operand)
{
	uint32_t offset = 0, piece = 0;

	for (const struct furrow_field *field = fields; field->name; field++) {
		const bool scalar = field->shape == FURROW_SHAPE_SCALAR;

		if (!strcmp(field->name, operand->origin.text)) {
			operand->origin.field = *field;
			operand->place = scalar ? IN_SCALARS : IN_PIECE;
			operand->at = scalar ? offset : piece;
			return field->shape != FURROW_SHAPE_SEQUENCE || operand->length_size;
		}
		operand->length_at = offset;
		operand->length_size = scalar ? field->size : 0;
		offset += operand->length_size;
		piece += !scalar;
	}
	return false;
}

static bool find_context(const struct filter_scope *scope, struct operand *operand)
{
	struct furrow_field *field = &operand->origin.field;

	operand->place = IN_CONTEXTS;
	return scope->find_context &&
	       scope->find_context(scope->argument, operand->origin.text, field, &operand->at) &&
	       (field->shape == FURROW_SHAPE_SCALAR || field->shape == FURROW_SHAPE_ARRAY);
}

static bool resolve(struct linker *linker, struct operand *operand)
{
	struct origin *origin = &operand->origin;
	const struct furrow_field *field = &origin->field;

	if (origin->node == NODE_FIELD ? !find_field(linker->scope->fields, operand)
				       : !find_context(linker->scope, operand))
		return refuse(linker, OBSTACLE_MISSING, operand);
	if (field->shape == FURROW_SHAPE_SCALAR)
		origin->kind = kind_of_element(field);
	else if (field->shape == FURROW_SHAPE_STRING || (field->flags & FURROW_FLAG_TEXT))
		origin->kind = KIND_TEXT;
	else
		origin->kind = KIND_LIST;
	return true;
}

static bool push(struct linker *linker, enum node node, const char *text, union value value)
{
	if (linker->depth == MAX_OPERANDS)
		return damaged(linker);

	struct operand *operand = &linker->stack[linker->depth];
	*operand = (struct operand){ .origin = { .node = node, .kind = KIND_TEXT, .text = text },
				     .place = IN_CONSTANT,
				     .value = value };
	/* The right side of && or || takes over the slot of the left. */
	if (linker->depth++)
		operand->slot = operand[-1].slot + (operand[-1].origin.kind != KIND_BRANCH);

	if (node == NODE_FIELD || node == NODE_CONTEXT)
		return resolve(linker, operand);
	if (node == NODE_INTEGER || node == NODE_FLOAT)
		operand->origin.kind = node == NODE_FLOAT ? KIND_REAL : KIND_INTEGER;
	if (node == NODE_APP_CONTEXT) {
		/* As in LTTng, it spoils the filter only if evaluation comes to it. */
		linker->absent = operand->origin;
		operand->prospect = ALWAYS_REJECTS;
		emit(linker, STEP_REJECT, operand);
		computed(operand, KIND_ABSENT);
	}
	return true;
}

static bool link_index(struct linker *linker, struct operand *operand, uint64_t index)
{
	struct origin *origin = &operand->origin;
	const struct furrow_field *field = &origin->field;

	if (origin->kind == KIND_ABSENT)
		return true;
	if (origin->node != NODE_FIELD && origin->node != NODE_CONTEXT)
		return damaged(linker);
	if (origin->kind < KIND_TEXT || field->shape == FURROW_SHAPE_STRING)
		return refuse(linker, OBSTACLE_NOT_A_LIST, operand);
	if (field->shape == FURROW_SHAPE_ARRAY && index >= field->count)
		return refuse(linker, OBSTACLE_INDEX, operand);
	origin->kind = kind_of_element(field);
	/* No sequence is that long, and the offset of the element cannot overflow. */
	operand->value.bits = SMALLER(index, UINT32_MAX);
	if (operand->place == IN_CONTEXTS)
		operand->at += (uint32_t)index * field->size;
	return true;
}

/* Brings a number into its slot. */
static void load(struct linker *linker, struct operand *operand)
{
	const struct furrow_field *field = &operand->origin.field;
	enum operation operation = operand->place == IN_SCALARS ? STEP_SCALAR : STEP_CONTEXT;
	const enum place place = TAKE(operand->place, IN_SLOT);
	struct step *step;

	if (place == IN_CONSTANT)
		emit(linker, STEP_CONSTANT, operand)->constant = operand->value;
	if (place == IN_CONSTANT || place == IN_SLOT)
		return;
	if (place == IN_PIECE)
		operation = STEP_ARRAY_ELEMENT;
	if (place == IN_PIECE && field->shape == FURROW_SHAPE_SEQUENCE) {
		step = emit(linker, STEP_SCALAR, operand);
		step->at = operand->length_at;
		step->load.size = operand->length_size;
		step->load.type = FURROW_TYPE_UNSIGNED;
		step->load.swapped = false;
		operation = STEP_SEQUENCE_ELEMENT;
	}
	step = emit(linker, operation, operand);
	step->at = operand->at;
	step->load.index = operand->value.bits;
	step->load.type = field->type;
	step->load.size = field->size;
	step->load.swapped = is_swapped(field);
}

static bool need_number(struct linker *linker, enum node node, struct operand *operand)
{
	struct origin *origin = &operand->origin;

	if (origin->node == NODE_CHARACTER) {
		operand->value.bits = (uint8_t)origin->text[0];
		*origin = (struct origin){ .node = NODE_INTEGER, .kind = KIND_INTEGER };
	}
	return origin->kind == KIND_INTEGER || origin->kind == KIND_ABSENT ||
	       (origin->kind == KIND_REAL && node != NODE_NONE && !node_needs_integers(node)) ||
	       refuse(linker, OBSTACLE_OPERAND, operand);
}

static void make_real(struct linker *linker, struct operand *operand)
{
	if (operand->origin.kind == KIND_REAL)
		return;
	if (operand->place == IN_CONSTANT) {
		operand->value.real = (double)operand->value.integer;
	} else {
		load(linker, operand);
		emit(linker, STEP_TO_REAL, operand);
	}
}

static bool link_unary(struct linker *linker, enum node node, struct operand *operand)
{
	if (!need_number(linker, node, operand))
		return false;
	if (node == NODE_PLUS || operand->origin.kind == KIND_ABSENT)
		return true;

	const bool real = operand->origin.kind == KIND_REAL;
	if (operand->prospect == NEVER_HOLDS)
		operand->prospect = MAY_HOLD;
	if (node == NODE_NOT) {
		load(linker, operand);
		emit(linker, real ? STEP_NOT_REAL : STEP_NOT, operand);
		return computed(operand, KIND_INTEGER);
	}

	const bool multiply = node == NODE_NEGATE && !real;
	const uint64_t bits = real ? UINT64_C(1) << 63 : UINT64_MAX;
	if (operand->place == IN_CONSTANT) {
		operand->value.bits = multiply ? -operand->value.bits : operand->value.bits ^ bits;
		return true;
	}
	load(linker, operand);

	struct step *step = emit(linker, multiply ? STEP_MULTIPLY : STEP_BIT_XOR, operand);
	step->has_constant = true;
	step->constant.bits = bits;
	return computed(operand, operand->origin.kind);
}

static unsigned mirrored(unsigned outcomes)
{
	return (outcomes & (IF_EQUAL | IF_UNORDERED)) | (outcomes & IF_LESS ? IF_GREATER : 0) |
	       (outcomes & IF_GREATER ? IF_LESS : 0);
}

/* Compares an integer field with a constant in one step, if it can. */
static bool link_range(struct linker *linker, unsigned outcomes, const struct operand *operand,
		       const struct operand *constant, const struct operand *result)
{
	const struct furrow_field *field = &operand->origin.field;

	if (operand->place != IN_SCALARS || constant->place != IN_CONSTANT || is_swapped(field) ||
	    !field->size || field->size > 8)
		return false;

	/* Positions count from the field's smallest value. All 64-bit integers are signed. */
	const uint64_t last = UINT64_MAX >> (64 - 8 * field->size);
	const uint64_t smallest =
		field->type == FURROW_TYPE_SIGNED || field->size == 8 ? ~(last >> 1) : 0;
	const uint64_t position = constant->value.bits - smallest;
	if (position > last || (outcomes == IF_LESS && !position) ||
	    (outcomes == IF_GREATER && position == last))
		return false;

	const uint64_t skip = !(outcomes & IF_EQUAL);
	uint64_t from = outcomes & IF_LESS ? 0 : position + skip;
	uint64_t to = outcomes & IF_GREATER ? last : position - skip;
	if ((outcomes & IF_LESS) && (outcomes & IF_GREATER)) {
		from = position + 1;
		to = position - 1;
	}

	/* Read a word as the call site stored it, unless the field lies across two. */
	const uint32_t end = operand->at + field->size;
	const uint32_t at = LARGER(operand->at / 8 * 8 + 8, end) - 8;
	const unsigned shift =
		8 * (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? operand->at - at : at + 8 - end);
	struct step *step = emit(linker, result->slot ? STEP_RANGE : STEP_LEADING_RANGE, result);
	step->at = at;
	step->range.first = (from + smallest) << shift;
	step->range.mask = last << shift;
	step->range.span = ((to - from) & last) << shift;
	return true;
}

/* Is called once the step that uses the text is the latest. */
static struct text_operand link_text(struct linker *linker, const struct operand *operand)
{
	const struct furrow_field *field = &operand->origin.field;

	if (operand->place == IN_CONTEXTS)
		return (struct text_operand){ TEXT_CONTEXT, operand->at, field->count };
	if (operand->place == IN_PIECE)
		return (struct text_operand){
			field->shape == FURROW_SHAPE_STRING ? TEXT_STRING : TEXT_PIECE, operand->at,
			field->shape == FURROW_SHAPE_ARRAY ? field->count : UINT32_MAX
		};

	const uint32_t length = (uint32_t)strlen(operand->origin.text), at = linker->text_end;
	if (linker->steps)
		memcpy((char *)linker->steps + at, operand->origin.text, length + 1);
	linker->text_end += length + 1;
	return (struct text_operand){ operand->origin.node == NODE_PREFIX ? TEXT_PREFIX
									  : TEXT_LITERAL,
				      at - (linker->step_count - 1) * (uint32_t)sizeof(struct step),
				      length };
}

static bool link_texts(struct linker *linker, unsigned outcomes, struct operand *left,
		       const struct operand *right)
{
	const bool glob_first = left->origin.node == NODE_GLOB;
	const bool glob = glob_first || right->origin.node == NODE_GLOB;
	struct step *step = emit(linker, glob ? STEP_MATCH : STEP_COMPARE_TEXT, left);

	step->outcomes = outcomes;
	step->texts[glob_first] = link_text(linker, left);
	step->texts[!glob_first] = link_text(linker, right);
	return computed(left, KIND_INTEGER);
}

static bool link_numbers(struct linker *linker, enum node node, unsigned outcomes,
			 struct operand *left, struct operand *right)
{
	const bool real = left->origin.kind == KIND_REAL || right->origin.kind == KIND_REAL;
	enum operation operation = real ? STEP_COMPARE_REAL : STEP_COMPARE;

	if (real) {
		make_real(linker, left);
		make_real(linker, right);
	} else if (outcomes && (link_range(linker, outcomes, left, right, left) ||
				link_range(linker, mirrored(outcomes), right, left, left))) {
		return computed(left, KIND_INTEGER);
	}
	load(linker, left);
	if (right->place != IN_CONSTANT)
		load(linker, right);
	if (!outcomes)
		operation = (real ? STEP_ADD_REAL : STEP_ADD) + (node - NODE_ADD);

	struct step *step = emit(linker, operation, left);
	step->outcomes = outcomes;
	step->has_constant = right->place == IN_CONSTANT;
	step->constant = right->value;
	return computed(left, real && !outcomes ? KIND_REAL : KIND_INTEGER);
}

_Static_assert(STEP_BIT_OR - STEP_ADD == NODE_BIT_OR - NODE_ADD, "arithmetic is in one order");

static bool link_binary(struct linker *linker, enum node node, struct operand *left,
			struct operand *right)
{
	static const uint8_t outcomes[NODE_COUNT] = {
		[NODE_LESS] = IF_LESS,	     [NODE_AT_MOST] = IF_LESS | IF_EQUAL,
		[NODE_GREATER] = IF_GREATER, [NODE_AT_LEAST] = IF_GREATER | IF_EQUAL,
		[NODE_EQUAL] = IF_EQUAL,     [NODE_UNEQUAL] = IF_LESS | IF_GREATER | IF_UNORDERED,
	};
	const enum kind a = left->origin.kind, b = right->origin.kind;
	const bool rejects = left->prospect == ALWAYS_REJECTS || right->prospect == ALWAYS_REJECTS;

	left->prospect = rejects ? ALWAYS_REJECTS : MAY_HOLD;
	if (a == KIND_ABSENT || b == KIND_ABSENT)
		return computed(left, KIND_ABSENT);
	if (node_compares(node) && a == KIND_TEXT && b == KIND_TEXT)
		return link_texts(linker, outcomes[node], left, right);

	const struct origin first = left->origin, second = right->origin;
	if (need_number(linker, node, left) && need_number(linker, node, right))
		return link_numbers(linker, node, outcomes[node], left, right);
	if (node_compares(node)) {
		linker->problem->obstacle = OBSTACLE_MISMATCH;
		linker->problem->subject = first;
		linker->problem->other = second;
	}
	return false;
}

/* Loads an operand of && or ||, or the result. LTTng drops the fraction of a float here. */
static bool load_condition(struct linker *linker, enum node node, struct operand *operand)
{
	if (!need_number(linker, node, operand))
		return false;
	load(linker, operand);
	if (operand->origin.kind == KIND_REAL)
		emit(linker, STEP_TO_INTEGER, operand);
	return true;
}

static bool link_branch(struct linker *linker, enum node node, struct operand *left)
{
	if (!load_condition(linker, node, left))
		return false;
	left->origin = (struct origin){ .node = node, .kind = KIND_BRANCH };
	left->at = linker->step_count;
	emit(linker, STEP_BRANCH, left);
	return true;
}

static bool link_join(struct linker *linker, struct operand *left, struct operand *right)
{
	const bool either = left->origin.node == NODE_OR;

	linker->problem->node = left->origin.node;
	if (!load_condition(linker, left->origin.node, right))
		return false;
	if (linker->steps)
		linker->steps[left->at].next[either] =
			(linker->step_count - left->at) * sizeof(struct step);
	if (left->prospect != ALWAYS_REJECTS) {
		const bool never = either ? left->prospect && right->prospect
					  : left->prospect || right->prospect;

		left->prospect = never ? NEVER_HOLDS : MAY_HOLD;
	}
	return computed(left, KIND_INTEGER);
}

static bool link_node(struct linker *linker, enum node node, const char *text, union value value)
{
	linker->problem->node = node;
	if (node < NODE_PLUS && node != NODE_INDEX)
		return push(linker, node, text, value);
	if (!linker->depth || linker->stack[linker->depth - 1].origin.kind == KIND_BRANCH)
		return damaged(linker);

	struct operand *top = &linker->stack[linker->depth - 1];
	if (node == NODE_INDEX)
		return link_index(linker, top, value.bits);
	if (node <= NODE_COMPLEMENT)
		return link_unary(linker, node, top);
	if (node == NODE_AND || node == NODE_OR)
		return link_branch(linker, node, top);
	if (!--linker->depth || (top[-1].origin.kind == KIND_BRANCH) != (node == NODE_JOIN))
		return damaged(linker);
	return node == NODE_JOIN ? link_join(linker, top - 1, top)
				 : link_binary(linker, node, top - 1, top);
}

static bool link_result(struct linker *linker)
{
	struct operand *result = linker->stack;

	linker->problem->node = NODE_NONE;
	if (linker->depth != 1 || result->origin.kind == KIND_BRANCH)
		return damaged(linker);
	if (result->prospect != MAY_HOLD) {
		result->origin = linker->absent;
		return refuse(linker, OBSTACLE_MISSING, result);
	}
	if (!load_condition(linker, NODE_NONE, result))
		return false;

	struct step *step = emit(linker, STEP_BRANCH, result);
	step->next[false] = NEXT_REJECT;
	step->next[true] = NEXT_ACCEPT;
	return true;
}

static bool link_program(struct linker *linker, const char *at, size_t size)
{
	if (!size || size > MAX_PROGRAM_SIZE)
		return damaged(linker);

	const char *end = at + size;
	if (*at++ != PROGRAM_VERSION)
		return refuse(linker, OBSTACLE_VERSION, NULL);
	linker->depth = linker->step_count = 0;
	while (at < end) {
		const uint8_t node = (uint8_t)*at++;
		const char *text = at;
		union value value = { 0 };

		if (node == NODE_NONE || node >= NODE_COUNT)
			return damaged(linker);
		if (node <= NODE_INDEX) {
			if (end - at < 8)
				return damaged(linker);
			memcpy(&value, at, 8);
			at += 8;
		} else if (node <= NODE_GLOB) {
			at = memchr(at, 0, (size_t)(end - at));
			if (!at)
				return damaged(linker);
			at++;
		}
		if (!link_node(linker, node, text, value))
			return false;
	}
	return link_result(linker);
}

/* A step that knows its result goes straight to where the branches after it would lead. */
static void shorten_jumps(struct step *steps, uint32_t count)
{
	while (count--) {
		struct step *step = &steps[count];

		for (int holds = 0; holds < 2 && step->operation <= STEP_MATCH; holds++) {
			const struct step *target = step + step->next[holds] / sizeof(*step);
			const uint32_t onward = target->next[holds];

			if (target != step && target->operation == STEP_BRANCH &&
			    target->slot == step->slot)
				step->next[holds] =
					onward + (onward > NEXT_ACCEPT ? step->next[holds] : 0);
		}
	}
}

size_t filter_link(const void *program, size_t size, const struct filter_scope *scope,
		   struct filter *filter, size_t capacity)
{
	struct link_problem problem;
	struct linker linker = { .scope = scope, .problem = &problem };

	if (!link_program(&linker, program, size))
		return 0;

	const size_t step_bytes = linker.step_count * sizeof(struct step);
	const size_t needed = round_up(step_bytes + linker.text_end, 8);
	if (!filter || needed > capacity)
		return needed;
	linker.steps = memset(filter, 0, needed);
	linker.text_end = (uint32_t)step_bytes;
	if (!link_program(&linker, program, size))
		return 0;
	shorten_jumps(linker.steps, linker.step_count);
	return needed;
}

bool link_find_problem(const void *program, size_t size, const struct filter_scope *scope,
		       struct link_problem *problem)
{
	struct linker linker = { .scope = scope, .problem = problem };

	*problem = (struct link_problem){ 0 };
	return !link_program(&linker, program, size);
}
