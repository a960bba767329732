/*
 * Which events of one class a channel's rules accept. The write path runs selectors; everything
 * else needs the registry locked.
 */
#pragma once

#include "rules/filter.h"
#include "tracer/contexts.h"
#include "tracer/sink.h"

/* The filters of the rules that match, of which one must accept. */
struct selector {
	struct selector *next;
	uint32_t sources; /* Of the contexts that the filter reads. */
	_Alignas(8) char filter[];
};

/* Whether a rule matches the event's name and level. */
bool selector_matches(const struct sink *sink, const struct furrow_event *event);

/* False if the sink wants no such event. The selector is null if it wants all. */
bool selector_make(const struct sink *sink, const struct furrow_event *event,
		   struct selector **selector);

void selector_free(struct selector *selector);

bool selector_accepts_with_contexts(const struct selector *selector, struct thread *self,
				    const void *ip, struct filter_input input);

static ALWAYS_INLINE bool selector_accepts(const struct selector *selector, struct thread *self,
					   const void *ip, const void *scalars,
					   const struct furrow_piece *pieces)
{
	struct filter_input input = { scalars, pieces, &self->identity };

	do {
		if (UNLIKELY(selector->sources)) {
			if (selector->sources != context_bit(CONTEXT_IDENTITY))
				return selector_accepts_with_contexts(selector, self, ip, input);
			thread_identity(self);
		}
		if (filter_accepts((const void *)selector->filter, &input))
			return true;
		selector = selector->next;
	} while (UNLIKELY(selector));
	return false;
}
