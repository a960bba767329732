#include "cli/report/text.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/units.h"
#include "base/util.h"
#include "cli/terminal.h"
#include "control/client.h"

enum {
	MAX_COLUMNS = 8,
};

enum unit {
	UNIT_COUNT,
	UNIT_ID,
	UNIT_TIME,
	UNIT_MOMENT,
	UNIT_SIZE,
	UNIT_RATE,
};

struct column {
	const char *title, *key;
	enum unit unit;
};

/* The label comes last in a line, so that no name, however long or wide, moves a figure. */
struct table {
	const char *section;
	const char *list; /* Within the section, if that is not the list itself. */
	const char *title;
	void (*introduce)(const json_t *section);
	struct column columns[MAX_COLUMNS];
	const char *label_title;
	void (*label)(struct buffer *line, const json_t *row);
};

struct figure {
	char text[48];
};

static struct figure count_figure(json_int_t count)
{
	struct figure figure = { 0 };
	char digits[24], *next = figure.text;
	const int length = snprintf(digits, sizeof(digits), "%lld", count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return figure;
}

/* Three significant digits, which is about what a histogram can tell. */
static struct figure time_figure(json_int_t nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)nanoseconds;
	struct figure figure;
	size_t unit = 0;

	for (; value >= 999.5 && unit < COUNT_OF(units) - 1; unit++)
		value /= 1000;
	snprintf(figure.text, sizeof(figure.text), "%.*f %s",
		 unit ? (value < 9.995) + (value < 99.95) : 0, value, units[unit]);
	return figure;
}

/* In local time, as `view` prints it and --begin takes it. */
static struct figure moment_figure(json_int_t nanoseconds, const char *format)
{
	const json_int_t second = (json_int_t)NS_PER_S;
	const json_int_t fraction = (nanoseconds % second + second) % second;
	const time_t seconds = (time_t)(nanoseconds / second - (nanoseconds % second < 0));
	struct figure figure = { 0 };
	struct tm local = { 0 };

	localtime_r(&seconds, &local);

	const size_t length = strftime(figure.text, sizeof(figure.text), format, &local);
	snprintf(figure.text + length, sizeof(figure.text) - length, ".%06lld", fraction / 1000);
	return figure;
}

static struct figure cell(const json_t *row, const struct column *column)
{
	const json_t *value = json_object_get(row, column->key);
	const json_int_t number = json_integer_value(value);
	const double real = json_number_value(value);
	struct figure figure = { "-" };

	if (!value)
		return figure;
	switch (column->unit) {
	case UNIT_COUNT:
		return count_figure(number);
	case UNIT_TIME:
		return time_figure(number);
	case UNIT_MOMENT:
		return moment_figure(number, "%T");
	case UNIT_ID:
		if (number)
			snprintf(figure.text, sizeof(figure.text), "%lld", number);
		break;
	case UNIT_SIZE:
		snprintf(figure.text, sizeof(figure.text), "%s", size_text((uint64_t)number).text);
		break;
	case UNIT_RATE:
		if (real >= 100)
			return count_figure((json_int_t)SMALLER(real + 0.5, 1e18));
		if (real > 0)
			snprintf(figure.text, sizeof(figure.text), "%.3g", real);
		break;
	}
	return figure;
}

static struct figure counted(const json_t *object, const char *key, const char *noun)
{
	const json_int_t count = member_number(object, key);
	struct figure figure;

	snprintf(figure.text, sizeof(figure.text), "%.26s %.16s%s", count_figure(count).text, noun,
		 count == 1 ? "" : "s");
	return figure;
}

static void label_name(struct buffer *line, const json_t *row)
{
	const char *separator = "  (", *name;
	json_t *count;

	buffer_printf(line, "%s", member_text(row, "name"));
	json_object_foreach(json_object_get(row, "errors_by_name"), name, count) {
		buffer_printf(line, "%s%s %s", separator,
			      count_figure(json_integer_value(count)).text, name);
		separator = ", ";
	}
	if (*separator == ',')
		buffer_printf(line, ")");
	if (member_number(row, "unbalanced"))
		buffer_printf(line, "  [! %s unbalanced]",
			      count_figure(member_number(row, "unbalanced")).text);
}

static void label_site(struct buffer *line, const json_t *row)
{
	buffer_printf(line, "%s", member_text(row, "site"));
	if (*member_text(row, "process"))
		buffer_printf(line, " in %s", member_text(row, "process"));
}

static void introduce_loss(const json_t *loss)
{
	if (member_number(loss, "events"))
		say("  Lost: %s.", counted(loss, "events", "event").text);
	if (member_number(loss, "packets"))
		say("  Lost: %s, with all their events.", counted(loss, "packets", "packet").text);
	if (member_number(loss, "uncounted"))
		say("  Lost: an unknown number of events, in %s.",
		    counted(loss, "uncounted", "gap").text);
}

static void introduce_allocations(const json_t *heap)
{
	say("  %s in %s, out of %s in %s.",
	    size_text((uint64_t)member_number(heap, "unfreed_bytes")).text,
	    counted(heap, "unfreed_blocks", "block").text,
	    size_text((uint64_t)member_number(heap, "bytes")).text,
	    counted(heap, "allocations", "allocation").text);
}

/* clang-format off */
#define LATENCIES \
	{ "median", "median_ns", UNIT_TIME }, { "p99", "p99_ns", UNIT_TIME }, \
	{ "max", "max_ns", UNIT_TIME }
#define SELF { "self", "self_ns", UNIT_TIME }
#define TOTAL { "total", "total_ns", UNIT_TIME }
#define CALLS { "calls", "calls", UNIT_COUNT }

static const struct table tables[] = {
	{ "loss", "periods", "Loss", introduce_loss,
	  { { "from", "begin_ns", UNIT_MOMENT }, { "until", "end_ns", UNIT_MOMENT },
	    { "events", "events", UNIT_COUNT }, { "packets", "packets", UNIT_COUNT } },
	  NULL, NULL },
	{ "functions", NULL, "Functions, by self time", NULL,
	  { SELF, TOTAL, CALLS, LATENCIES }, "function", label_name },
	{ "spans", NULL, "Spans, by self time", NULL,
	  { SELF, TOTAL, CALLS, LATENCIES }, "span", label_name },
	{ "allocations", "sites", "Allocations never freed", introduce_allocations,
	  { { "size", "bytes", UNIT_SIZE }, { "blocks", "blocks", UNIT_COUNT },
	    { "out of", "allocations", UNIT_COUNT }, { "pid", "pid", UNIT_ID } },
	  "call site", label_site },
	{ "locks", NULL, "Lock waits", NULL,
	  { TOTAL, CALLS, LATENCIES }, "caller", label_name },
	{ "syscalls", NULL, "System calls", NULL,
	  { TOTAL, CALLS, LATENCIES, { "errors", "errors", UNIT_COUNT } }, "call", label_name },
	{ "off_cpu", NULL, "Time off the CPU", NULL,
	  { TOTAL, { "preempted", "preempted_ns", UNIT_TIME },
	    { "sleeping", "sleeping_ns", UNIT_TIME }, { "blocked", "blocked_ns", UNIT_TIME },
	    { "max", "max_ns", UNIT_TIME }, { "switches", "switches", UNIT_COUNT },
	    { "tid", "tid", UNIT_ID } },
	  "thread", label_name },
	{ "events", NULL, "Events", NULL,
	  { { "count", "count", UNIT_COUNT }, { "per second", "per_second", UNIT_RATE } },
	  "event", label_name },
};
/* clang-format on */

static void show_lines(const char *prefix, const json_t *lines)
{
	const json_t *line;
	size_t i;

	json_array_foreach(lines, i, line)
		say("%s%s", prefix, json_string_value(line));
}

static void show_caveats(const json_t *findings, const char *section)
{
	show_lines("  ! ", json_object_get(json_object_get(findings, "caveats"), section));
}

static void show_rest(size_t count, size_t top)
{
	if (count > top)
		say("  ... and %s more; --top=0 shows all",
		    count_figure((json_int_t)(count - top)).text);
}

/* Without a row, it shows the titles. */
static void show_row(const struct table *table, const int *widths, const json_t *row)
{
	AUTO_BUFFER struct buffer line = { 0 };

	for (size_t i = 0; i < MAX_COLUMNS && table->columns[i].key; i++)
		buffer_printf(&line, "  %*s", widths[i],
			      row ? cell(row, &table->columns[i]).text : table->columns[i].title);
	if (table->label)
		buffer_printf(&line, "  %s", row ? "" : table->label_title);
	if (table->label && row)
		table->label(&line, row);
	say("%s", line.failed ? "[out of memory]" : line.data);
}

static void show_table(const json_t *findings, const struct table *table, size_t top)
{
	const json_t *section = json_object_get(findings, table->section);
	const json_t *rows = table->list ? json_object_get(section, table->list) : section;
	const size_t count = SMALLER(json_array_size(rows), top);
	int widths[MAX_COLUMNS] = { 0 };

	if (!json_is_object(section) && !count)
		return;
	say_blank_line();
	say("%s", table->title);
	if (table->introduce)
		table->introduce(section);
	show_caveats(findings, table->section);
	for (size_t i = 0; i < MAX_COLUMNS && table->columns[i].key; i++) {
		size_t width = strlen(table->columns[i].title);

		for (size_t row = 0; row < count; row++) {
			const struct figure figure =
				cell(json_array_get(rows, row), &table->columns[i]);

			width = LARGER(width, strlen(figure.text));
		}
		widths[i] = (int)width;
	}
	if (count)
		show_row(table, widths, NULL);
	for (size_t row = 0; row < count; row++)
		show_row(table, widths, json_array_get(rows, row));
	show_rest(json_array_size(rows), top);
}

static void show_crashes(const json_t *findings, size_t top)
{
	const json_t *crashes = json_object_get(findings, "crashes");

	for (size_t i = 0; i < SMALLER(json_array_size(crashes), top); i++) {
		const json_t *crash = json_array_get(crashes, i);

		say_blank_line();
		say("Crash of %s (pid %lld, thread %lld) at %s: %s", member_text(crash, "process"),
		    member_number(crash, "pid"), member_number(crash, "tid"),
		    moment_figure(member_number(crash, "time_ns"), "%T").text,
		    member_text(crash, "cause"));
		show_lines("  ", json_object_get(crash, "stack"));
	}
	show_rest(json_array_size(crashes), top);
	show_caveats(findings, "crashes");
}

static void show_heading(const json_t *findings)
{
	const json_t *trace = json_object_get(findings, "trace");
	const char *loss = json_object_get(findings, "loss") ? "some" : "none";

	if (!member_number(trace, "events")) {
		say("No events; %s lost.", loss);
		return;
	}
	say("%s in %s from %s; %s lost.", counted(trace, "events", "event").text,
	    time_figure(member_number(trace, "duration_ns")).text,
	    moment_figure(member_number(trace, "begin_ns"), "%F %T").text, loss);
	if (member_number(trace, "overhead_ns"))
		say("Times leave out the tracer's cost, estimated at %s an event.",
		    time_figure(member_number(trace, "overhead_ns")).text);
}

void report_show(const json_t *findings, size_t top)
{
	const json_t *notes = json_object_get(findings, "notes");

	show_heading(findings);
	show_crashes(findings, top);
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		show_table(findings, &tables[i], top);
	if (!json_array_size(notes))
		return;
	say_blank_line();
	say("Notes");
	show_lines("  ", notes);
}
