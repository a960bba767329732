#include "tracer/selector.h"

#include <string.h>

#include "rules/glob.h"
#include "tracer/heap.h"

_Static_assert(offsetof(struct context_values, identity) == 0, "filters read a thread's in place");

/* Moves past the next rule that matches and the items that belong to it, and tells its filter. */
static bool next_match(struct state_cursor *items, const struct furrow_event *event,
		       const void **program)
{
	const int level = SMALLER(LARGER(event->level, FURROW_EMERG), FURROW_DEBUG);
	const size_t length = strlen(event->name);
	bool matches = false;

	for (;;) {
		const struct state_cursor before = *items;
		enum state_tag tag;
		const void *body = state_next(items, &tag);

		if (!body || (matches && tag == STATE_RULE)) {
			*items = before;
			return matches;
		}
		if (tag == STATE_RULE) {
			const struct state_rule *rule = body;

			matches = rule->levels & 1U << level &&
				  glob_matches(rule->pattern, event->name, length);
			*program = NULL;
		} else if (tag == STATE_EXCLUSION) {
			matches = matches && !glob_matches(body, event->name, length);
		} else if (tag == STATE_FILTER) {
			*program = body;
		}
	}
}

bool selector_matches(const struct sink *sink, const struct furrow_event *event)
{
	struct state_cursor items = sink->items;
	const void *program;

	return next_match(&items, event, &program);
}

static bool find_context(void *sources, const char *name, struct furrow_field *field,
			 uint32_t *offset)
{
	const struct context_type *type = context_find(name);

	if (!type || !context_filter_field(name, field))
		return false;
	*offset = type->offset;
	*(uint32_t *)sources |= context_bit(type->source);
	return true;
}

static struct selector *link_filter(const struct sink *sink, const struct furrow_event *event,
				    const void *program)
{
	static const struct furrow_field no_fields[1];
	uint32_t sources = 0;
	const struct filter_scope scope = { event->fields ? event->fields : no_fields, find_context,
					    &sources };
	const size_t size = filter_link(program, state_body_size(program), &scope, NULL, 0);

	if (!size)
		return NULL;

	struct selector *selector = heap_alloc(sizeof(*selector) + size);
	if (!selector) {
		presence_report(sink->presence, "had no memory to filter the event %s",
				event->name);
		return NULL;
	}
	filter_link(program, state_body_size(program), &scope, (void *)selector->filter, size);
	selector->sources = sources;
	return selector;
}

bool selector_make(const struct sink *sink, const struct furrow_event *event,
		   struct selector **selector)
{
	struct state_cursor items = sink->items;
	struct selector **end = selector;
	const void *program = NULL;

	*selector = NULL;
	while (next_match(&items, event, &program)) {
		if (!program) {
			selector_free(TAKE(*selector, NULL));
			return true;
		}
		*end = link_filter(sink, event, program);
		if (*end)
			end = &(*end)->next;
	}
	return *selector;
}

void selector_free(struct selector *selector)
{
	while (selector)
		heap_free(TAKE(selector, selector->next));
}

bool selector_accepts_with_contexts(const struct selector *selector, struct thread *self,
				    const void *ip, struct filter_input input)
{
	struct context_values values;
	uint32_t known = 0;

	input.contexts = &values;
	for (; selector; selector = selector->next) {
		contexts_gather(self, selector->sources & ~known, ip, &values);
		known |= selector->sources;
		if (filter_accepts((const void *)selector->filter, &input))
			return true;
	}
	return false;
}
