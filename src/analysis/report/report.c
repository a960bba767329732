#include "analysis/report/report.h"

#include <inttypes.h>

#include "analysis/report/allocations.h"
#include "analysis/report/findings.h"
#include "analysis/report/loss.h"
#include "analysis/report/timings.h"
#include "base/util.h"

#define HISTOGRAM_BUDGET (128 * MIB)

enum {
	MAX_CRASHES = 100,
};

struct tally {
	uint64_t count;
	const struct tsdl_class *class;
	bool is_crash, is_allocator;
	struct report_allocator_event allocator;
};

/* Of one input, by the number of the class. */
struct tallies {
	struct tally *by_class;
	size_t count;
};

struct report {
	const struct ctf_reader *reader;
	bool is_excerpt, failed;
	int64_t begin, end;
	uint64_t events, crash_count;
	size_t skipped_count;
	json_t *crashes, *notes;
	struct report_allocations allocations;
	struct report_timings timings;
	struct report_loss loss;
	size_t input_count;
	struct tallies inputs[];
};

struct report *report_new(const struct ctf_reader *reader, bool is_excerpt)
{
	const size_t inputs = ctf_reader_inputs(reader);
	struct report *report = calloc(1, sizeof(*report) + inputs * sizeof(*report->inputs));

	if (!report)
		return NULL;
	report->reader = reader;
	report->is_excerpt = is_excerpt;
	report->begin = INT64_MAX;
	report->end = INT64_MIN;
	report->crashes = json_array();
	report->notes = json_array();
	report->timings.budget = HISTOGRAM_BUDGET;
	report->input_count = inputs;
	return report;
}

void report_free(struct report **report)
{
	if (!*report)
		return;
	for (size_t i = 0; i < (*report)->input_count; i++)
		free((*report)->inputs[i].by_class);
	report_allocations_free(&(*report)->allocations);
	report_timings_free(&(*report)->timings);
	json_decref((*report)->crashes);
	json_decref((*report)->notes);
	free(TAKE(*report, NULL));
}

static const struct ctf_field *payload(const struct ctf_cursor *cursor, const char *name)
{
	return ctf_find_member(cursor->event->scopes[TSDL_PAYLOAD], name);
}

static json_int_t payload_number(const struct ctf_cursor *cursor, const char *name)
{
	const struct ctf_field *field = payload(cursor, name);

	return field && field->type->kind == TSDL_INTEGER ? (json_int_t)ctf_number(cursor, field)
							  : 0;
}

static const char *payload_text(const struct ctf_cursor *cursor, const char *name, size_t *length)
{
	const struct ctf_field *field = payload(cursor, name);

	*length = 0;
	return field && field->is_text ? ctf_text(cursor, field, length) : "";
}

static json_t *payload_string(const struct ctf_cursor *cursor, const char *name)
{
	size_t length;
	const char *text = payload_text(cursor, name, &length);

	return findings_text(text, length);
}

static __attribute__((noinline)) bool add_crash(struct report *report, const struct ctf_item *item)
{
	const struct ctf_cursor *cursor = item->cursor;
	size_t length;
	const char *text = payload_text(cursor, "stack", &length);

	if (++report->crash_count > MAX_CRASHES)
		return true;

	json_t *stack = json_array();
	findings_append_lines(&stack, text, length);
	findings_append(&report->crashes,
			json_pack("{sI sI sI so so so so}", "time_ns", (json_int_t)item->time,
				  "pid", payload_number(cursor, "pid"), "tid",
				  payload_number(cursor, "tid"), "process",
				  payload_string(cursor, "procname"), "signal",
				  payload_string(cursor, "signal_name"), "cause",
				  payload_string(cursor, "cause"), "stack", stack));
	return report->crashes;
}

static bool meet_class(struct tallies *tallies, const struct ctf_item *item)
{
	const struct tsdl_class *class = item->cursor->event;

	if (class->number >= tallies->count) {
		const size_t count = LARGER(item->input->schema->class_count, class->number + 1);
		struct tally *larger = reallocarray(tallies->by_class, count, sizeof(*larger));

		if (!larger)
			return false;
		memset(larger + tallies->count, 0, (count - tallies->count) * sizeof(*larger));
		*tallies = (struct tallies){ larger, count };
	}

	struct tally *tally = &tallies->by_class[class->number];
	tally->class = class;
	tally->is_crash = class->name && !strcmp(class->name, "furrow:crash");
	tally->is_allocator = report_allocator_event(class, &tally->allocator);
	return true;
}

static inline bool count_event(struct report *report, struct activity *activity,
			       const struct ctf_item *item, const struct activity_event *event,
			       struct tally *tally)
{
	tally->count++;
	report->events++;
	report->end = LARGER(report->end, item->time);
	if (tally->is_allocator)
		return report_allocations_add(&report->allocations, activity, event->thread,
					      &tally->allocator, item->cursor);
	return UNLIKELY(tally->is_crash) ? add_crash(report, item) : !report->failed;
}

/* Loss, or the first event of its class. */
static __attribute__((noinline)) bool take_unusual(struct report *report, struct activity *activity,
						   const struct ctf_item *item,
						   const struct activity_event *event)
{
	struct tallies *tallies = &report->inputs[item->input->number];

	if (item->kind != CTF_ITEM_EVENT) {
		report_loss_add(&report->loss, item);
		return true;
	}
	report->begin = SMALLER(report->begin, item->time);
	return meet_class(tallies, item) &&
	       count_event(report, activity, item, event,
			   &tallies->by_class[item->cursor->event->number]);
}

bool report_item(struct report *report, struct activity *activity, const struct ctf_item *item,
		 const struct activity_event *event)
{
	if (LIKELY(item->kind == CTF_ITEM_EVENT)) {
		const struct tallies *tallies = &report->inputs[item->input->number];
		const size_t number = item->cursor->event->number;

		if (LIKELY(number < tallies->count && tallies->by_class[number].count))
			return count_event(report, activity, item, event,
					   &tallies->by_class[number]);
	}
	return take_unusual(report, activity, item, event);
}

void report_slice(struct report *report, const struct activity *activity,
		  const struct activity_slice *slice)
{
	report->failed |= !report_timings_add(&report->timings, activity, slice);
}

void report_skipped(struct report *report, size_t count, const char *lines)
{
	report->skipped_count = count;
	findings_append_lines(&report->notes, lines, strlen(lines));
}

static uint64_t duration(const struct report *report)
{
	return report->events ? (uint64_t)report->end - (uint64_t)report->begin : 0;
}

/* Classes of one name, as in several channels or traces, count together. */
static json_t *counts_by_name(const struct report *report)
{
	json_t *counts = json_object();

	for (size_t input = 0; input < report->input_count; input++) {
		const struct tallies *tallies = &report->inputs[input];

		for (size_t i = 0; i < tallies->count; i++) {
			const struct tally *tally = &tallies->by_class[i];

			if (!tally->count)
				continue;

			json_t *name = findings_string(tally->class->name ?: "(unnamed)");
			const char *key = json_string_value(name);
			findings_set(&counts, key,
				     json_integer(json_integer_value(json_object_get(counts, key)) +
						  (json_int_t)tally->count));
			json_decref(name);
		}
	}
	return counts;
}

static json_t *events_json(const struct report *report)
{
	const double seconds = (double)duration(report) / (double)NS_PER_S;
	json_t *counts = counts_by_name(report), *count;
	json_t *rows = counts ? json_array() : NULL;
	const char *name;

	json_object_foreach(counts, name, count)
		findings_append(&rows,
				json_pack("{ss sO sf}", "name", name, "count", count, "per_second",
					  seconds > 0 ? json_number_value(count) / seconds : 0.0));
	json_decref(counts);
	return findings_sort(rows, "count", "name");
}

static json_t *trace_json(const struct report *report, const struct activity_summary *summary)
{
	json_t *paths = json_array();

	for (size_t i = 0; i < report->input_count; i++)
		findings_append(&paths, findings_string(ctf_reader_input(report->reader, i)->path));
	return json_pack("{so sI sI sI sI sI sI}", "paths", paths, "begin_ns",
			 (json_int_t)(report->events ? report->begin : 0), "end_ns",
			 (json_int_t)(report->events ? report->end : 0), "duration_ns",
			 findings_number(duration(report)), "events",
			 findings_number(report->events), "threads", (json_int_t)summary->threads,
			 "overhead_ns", findings_number(summary->overhead_ns));
}

static void add_caveats(const struct report *report, json_t **findings)
{
	static const char *const sections[] = { "events", "functions", "spans",	 "allocations",
						"locks",  "syscalls",  "off_cpu" };

	for (size_t i = 0; report->skipped_count && i < COUNT_OF(sections); i++)
		findings_caveat(findings, sections[i],
				"Parts of the trace could not be read, and are left out.");
	if (report->is_excerpt)
		findings_caveat(findings, "allocations",
				"Only allocations and frees within the range of time count.");
	if (report->crash_count > MAX_CRASHES)
		findings_caveat(findings, "crashes",
				"These are the first %d of %" PRIu64 " crashes.", MAX_CRASHES,
				report->crash_count);
}

json_t *report_findings(struct report *report, struct activity *activity)
{
	const struct activity_summary *summary = activity_summary(activity);

	if (report->failed)
		return NULL;
	for (size_t i = 0; i < summary->note_count; i++)
		findings_append(&report->notes, findings_string(summary->notes[i]));

	json_t *findings = json_pack("{si so so s{} sO}", "format_version", REPORT_FORMAT_VERSION,
				     "trace", trace_json(report, summary), "events",
				     events_json(report), "caveats", "notes", report->notes);
	findings_add_list(&findings, "crashes", json_incref(report->crashes));
	report_timings_findings(&report->timings, activity, &findings);
	report_allocations_findings(&report->allocations, activity, &findings);
	report_loss_findings(&report->loss, &findings);
	add_caveats(report, &findings);
	return findings;
}
