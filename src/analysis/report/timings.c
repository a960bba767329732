#include "analysis/report/timings.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/report/findings.h"
#include "analysis/report/histogram.h"
#include "base/util.h"

enum {
	MAX_ERRNO = 4095,
	/* The kernel returns these to itself, to start a call again after a signal. */
	FIRST_RESTART = 512,
	LAST_RESTART = 516,
	MAX_THREADS = 3 << 15,
	MAX_ERROR_ROWS = 3 << 15,
	/* Of each list. In JSON, a histogram takes many times the rest of its row. */
	MAX_HISTOGRAMS = 1000,
};

struct report_timing {
	struct report_histogram histogram;
	uint64_t errors;
	uint64_t address; /* Of the longest slice. */
};

/* The key is the error's number and the system call's name. */
struct error_count {
	struct report_key key;
	uint64_t count;
};

static const struct state {
	const char *name, *key;
} states[] = {
	{ "preempted", "preempted_ns" },
	{ "sleeping", "sleeping_ns" },
	{ "blocked", "blocked_ns" },
};

/* The key is the thread's number. */
struct absence {
	struct report_key key;
	int64_t pid, tid;
	uint64_t switches, total_ns, max_ns, state_ns[COUNT_OF(states)];
	char name[ACTIVITY_NAME_SIZE];
};

/* The key of the row that takes all threads beyond the limit. */
#define OTHER_THREADS UINT64_MAX

static const struct section {
	const char *key;
	bool has_self_time;
} sections[ACTIVITY_KINDS] = {
	[ACTIVITY_FUNCTION] = { "functions", true }, [ACTIVITY_SPAN] = { "spans", true },
	[ACTIVITY_SYSCALL] = { "syscalls", false },  [ACTIVITY_OFF_CPU] = { "off_cpu", false },
	[ACTIVITY_LOCK] = { "locks", false },
};

static __attribute__((noinline)) bool add_absence(struct report_timings *timings,
						  const struct activity *activity,
						  const struct activity_slice *slice)
{
	const struct activity_thread *thread = slice->thread;
	struct report_table *threads = &timings->threads;
	struct absence *row = report_table_find(threads, thread->number, 0);

	if (!row) {
		const uint64_t key =
			threads->count < MAX_THREADS - 1 ? thread->number : OTHER_THREADS;

		row = report_table_get(threads, sizeof(*row), key, 0);
		if (!row)
			return false;
	}
	if (row->key.number != OTHER_THREADS) {
		row->pid = thread->pid;
		row->tid = thread->tid;
		memcpy(row->name, thread->name, sizeof(row->name));
	}
	row->switches++;
	row->total_ns += slice->total_ns;
	row->max_ns = LARGER(row->max_ns, slice->total_ns);
	for (size_t i = 0; i < COUNT_OF(states); i++)
		if (!strcmp(activity_name(activity, slice->name), states[i].name))
			row->state_ns[i] += slice->total_ns;
	return true;
}

static bool is_error(int64_t result)
{
	return result < 0 && result >= -MAX_ERRNO &&
	       (result > -FIRST_RESTART || result < -LAST_RESTART);
}

static __attribute__((noinline)) bool add_error(struct report_timings *timings, uint32_t name,
						uint64_t number)
{
	struct error_count *row = report_table_find(&timings->errors, number, name);

	timings->by_name[name].errors++;
	if (!row && timings->errors.count >= MAX_ERROR_ROWS)
		return true;
	row = row ?: report_table_get(&timings->errors, sizeof(*row), number, name);
	if (row)
		row->count++;
	return row;
}

static __attribute__((noinline)) bool make_room(struct report_timings *timings, uint32_t name)
{
	const size_t capacity = round_up((size_t)name + name / 2 + 1, 256);
	struct report_timing *larger = reallocarray(timings->by_name, capacity, sizeof(*larger));

	if (!larger)
		return false;
	memset(larger + timings->capacity, 0, (capacity - timings->capacity) * sizeof(*larger));
	timings->by_name = larger;
	timings->capacity = capacity;
	return true;
}

bool report_timings_add(struct report_timings *timings, const struct activity *activity,
			const struct activity_slice *slice)
{
	if (slice->kind == ACTIVITY_OFF_CPU)
		return add_absence(timings, activity, slice);
	if (UNLIKELY(slice->name >= timings->capacity) && !make_room(timings, slice->name))
		return false;

	struct report_timing *timing = &timings->by_name[slice->name];
	if (slice->total_ns >= timing->histogram.greatest)
		timing->address = slice->address;
	report_histogram_add(&timing->histogram, slice->total_ns, &timings->budget);
	if (slice->kind == ACTIVITY_SYSCALL && is_error(slice->result))
		return add_error(timings, slice->name, (uint64_t)-slice->result);
	return true;
}

static json_t *errors_json(const struct report_timings *timings, uint32_t name)
{
	json_t *errors = json_object();

	for (int number = 1; timings->by_name[name].errors && number <= MAX_ERRNO; number++) {
		const struct error_count *row =
			report_table_find(&timings->errors, (uint64_t)number, name);
		char digits[16];

		if (!row)
			continue;
		snprintf(digits, sizeof(digits), "%d", number);
		findings_set(&errors, strerrorname_np(number) ?: digits,
			     json_integer(findings_number(row->count)));
	}
	return errors;
}

static void set_number(json_t **row, const char *key, uint64_t value)
{
	findings_set(row, key, json_integer(findings_number(value)));
}

static json_t *row_json(const struct report_timings *timings, const struct activity *activity,
			uint32_t name, bool with_histogram)
{
	const struct activity_totals *totals = activity_totals(activity, name);
	const struct report_timing *timing = &timings->by_name[name];
	const struct report_histogram *histogram = &timing->histogram;
	json_t *row = json_pack("{so sI}", "name", findings_string(activity_name(activity, name)),
				"calls", findings_number(totals->calls));

	if (sections[totals->kind].has_self_time)
		set_number(&row, "self_ns", totals->self_ns);
	set_number(&row, "total_ns", totals->total_ns);
	set_number(&row, "unbalanced", totals->unbalanced);
	/* The total may have lost more of the tracer's cost than single calls did. */
	if (!histogram->is_partial) {
		const uint64_t median = report_histogram_percentile(histogram, 50);
		const uint64_t p99 = report_histogram_percentile(histogram, 99);

		set_number(&row, "median_ns", SMALLER(median, totals->total_ns));
		set_number(&row, "p99_ns", SMALLER(p99, totals->total_ns));
	}
	set_number(&row, "max_ns", SMALLER(histogram->greatest, totals->total_ns));
	if (with_histogram && !histogram->is_partial)
		findings_set(&row, "histogram", report_histogram_json(histogram));
	if (totals->module)
		findings_set(&row, "module", findings_string(totals->module));
	if (totals->kind == ACTIVITY_LOCK)
		findings_set(&row, "mutex", json_sprintf("0x%" PRIx64, timing->address));
	if (totals->kind == ACTIVITY_SYSCALL) {
		set_number(&row, "errors", timing->errors);
		findings_set(&row, "errors_by_name", errors_json(timings, name));
	}
	return row;
}

static int compare_names(const void *left, const void *right, void *activity)
{
	const uint32_t names[] = { *(const uint32_t *)left, *(const uint32_t *)right };
	uint64_t figures[2];

	for (size_t i = 0; i < 2; i++) {
		const struct activity_totals *totals = activity_totals(activity, names[i]);

		figures[i] =
			sections[totals->kind].has_self_time ? totals->self_ns : totals->total_ns;
	}
	if (figures[0] != figures[1])
		return figures[0] > figures[1] ? -1 : 1;
	return strcmp(activity_name(activity, names[0]), activity_name(activity, names[1]));
}

static void add_names(const struct report_timings *timings, const struct activity *activity,
		      enum activity_kind kind, json_t **findings)
{
	const size_t limit = SMALLER(activity_names(activity), timings->capacity);
	AUTO_FREE uint32_t *names = calloc(limit + 1, sizeof(*names));
	json_t *rows = names ? json_array() : NULL;
	size_t count = 0, partial = 0;

	for (uint32_t name = 1; rows && name < limit; name++)
		if (activity_totals(activity, name)->kind == kind &&
		    activity_totals(activity, name)->calls)
			names[count++] = name;
	if (count)
		qsort_r(names, count, sizeof(*names), compare_names, (void *)activity);
	for (size_t i = 0; i < count; i++) {
		findings_append(&rows, row_json(timings, activity, names[i], i < MAX_HISTOGRAMS));
		partial += timings->by_name[names[i]].histogram.is_partial;
	}
	findings_add_list(findings, sections[kind].key, rows);
	if (partial)
		findings_caveat(findings, sections[kind].key,
				"The memory for histograms ran out. Rows with no percentiles: %zu.",
				partial);
}

static json_t *absences_json(const struct report_table *threads)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < threads->capacity; i++) {
		const struct absence *absence = report_table_row(threads, i);

		if (!absence)
			continue;

		const bool is_rest = absence->key.number == OTHER_THREADS;
		json_t *row =
			json_pack("{sI sI so}", "pid", (json_int_t)absence->pid, "tid",
				  (json_int_t)absence->tid, "name",
				  findings_string(is_rest ? "(other threads)" : absence->name));
		set_number(&row, "switches", absence->switches);
		set_number(&row, "total_ns", absence->total_ns);
		for (size_t state = 0; state < COUNT_OF(states); state++)
			set_number(&row, states[state].key, absence->state_ns[state]);
		set_number(&row, "max_ns", absence->max_ns);
		findings_append(&rows, row);
	}
	return findings_sort(rows, "total_ns", "name");
}

void report_timings_findings(const struct report_timings *timings, const struct activity *activity,
			     json_t **findings)
{
	const struct activity_summary *summary = activity_summary(activity);

	for (enum activity_kind kind = 0; kind < ACTIVITY_KINDS; kind++) {
		const char *key = sections[kind].key;

		/* A trace always begins and ends with most threads off the CPU. */
		if (kind == ACTIVITY_OFF_CPU) {
			findings_add_list(findings, key, absences_json(&timings->threads));
			continue;
		}
		add_names(timings, activity, kind, findings);
		if (summary->unended[kind])
			findings_caveat(findings, key,
					"Unbalanced entries, with no exit: %" PRIu64
					". Each counts until the last event that was within it.",
					summary->unended[kind]);
		if (summary->unbegun[kind])
			findings_caveat(findings, key,
					"Unbalanced exits, with no entry: %" PRIu64
					". They are left out.",
					summary->unbegun[kind]);
	}
}

void report_timings_free(struct report_timings *timings)
{
	for (size_t i = 0; i < timings->capacity; i++)
		free(timings->by_name[i].histogram.counts);
	free(timings->by_name);
	free(timings->errors.rows);
	free(timings->threads.rows);
}
