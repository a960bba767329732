#include "kernel/misfits.h"

#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "kernel/events.h"
#include "kernel/feed_contexts.h"
#include "kernel/statedump.h"
#include "rules/filter.h"
#include "rules/glob.h"

struct misfit_search {
	const struct kernel_rule *rule;
	kernel_misfit_visitor *visit;
	void *context;
	/* The first misfit among system calls. */
	struct buffer call;
	struct buffer reason;
};

/* False once the search is over. */
static bool judge(struct misfit_search *search, const char *name, const struct furrow_field *fields)
{
	struct feed_contexts contexts = { 0 };
	const struct filter_scope scope = { fields, feed_contexts_find, &contexts };
	AUTO_BUFFER struct buffer reason = { 0 };
	const bool fits =
		!filter_explain(search->rule->filter, search->rule->filter_size, &scope, &reason);

	if (search->rule->type != KERNEL_SYSCALL)
		return fits || !reason.data || search->visit(search->context, name, reason.data);
	if (!fits && !search->call.size) {
		buffer_printf(&search->call, "%s", name);
		search->reason = TAKE(reason, search->reason);
	}
	return !fits;
}

/* As they will be once an event probe fetches the paths. */
static void fields_with_paths(const struct kernel_translator *translator,
			      struct furrow_field fields[KERNEL_MAX_FIELDS + 1])
{
	for (const struct furrow_field *field = translator->event.fields; field->name; field++) {
		char fetch[128];

		snprintf(fetch, sizeof(fetch), "($%s):ustring", field->name);
		*fields++ = translator->path_fetches && strstr(translator->path_fetches, fetch)
				    ? (struct furrow_field){ .name = field->name,
							     .shape = FURROW_SHAPE_STRING }
				    : *field;
	}
}

static bool judge_event(void *search, const struct kernel_event *event)
{
	struct furrow_field fields[KERNEL_MAX_FIELDS + 1] = { 0 };
	struct error error;
	struct kernel_translator *translator =
		kernel_translator_open(event, &(struct kernel_translator_options){ 0 }, &error);

	if (!translator)
		return true;
	fields_with_paths(translator, fields);

	const bool going = judge(search, event->name, fields);
	kernel_translator_close(translator);
	return going;
}

void kernel_find_misfits(const struct kernel_rule *rule, kernel_misfit_visitor *visit,
			 void *context)
{
	AUTO_KERNEL_INVENTORIES struct kernel_inventories inventories = { 0 };
	struct misfit_search search = { .rule = rule, .visit = visit, .context = context };
	struct error error;

	if (!rule->filter || rule->location)
		return;

	bool going = kernel_events_match(&inventories, rule, judge_event, &search, &error);
	if (going && search.call.data && search.reason.data)
		visit(context, search.call.data, search.reason.data);
	for (int i = 0; going && rule->type == KERNEL_TRACEPOINT && i < KERNEL_DUMP_KINDS; i++) {
		const struct furrow_event *event = &kernel_dump_events[i];

		if (glob_matches(rule->pattern, event->name, strlen(event->name)))
			going = judge(&search, event->name, event->fields);
	}
	buffer_free(&search.call);
	buffer_free(&search.reason);
}
