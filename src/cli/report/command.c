#include <stdio.h>

#include "analysis/html/html.h"
#include "analysis/report/report.h"
#include "cli/document.h"
#include "cli/options.h"
#include "cli/reading.h"
#include "cli/replacement.h"
#include "cli/report/text.h"
#include "cli/terminal.h"

enum {
	TOP = READING_PARAMETER_COUNT,
	HTML,
};

enum {
	DEFAULT_TOP = 15,
};

static const struct parameter parameters[] = {
	READING_PARAMETERS,
	[TOP] = { "top", 0, KIND_COUNT, "COUNT",
		  .help = "The rows of each table, or 0 for all (default: 15; all in JSON)" },
	[HTML] = { "html", 0, KIND_PATH, "FILE",
		   .help = "Also write a web page, with a flame graph and a timeline" },
};

struct pass {
	struct report *report;
	struct activity *activity;
	struct html *html; /* Null without --html. */
};

static void pass_free(struct pass *pass)
{
	html_free(&pass->html);
	report_free(&pass->report);
	activity_free(&pass->activity);
}

static void end_slice(void *context, const struct activity_slice *slice)
{
	const struct pass *pass = context;

	report_slice(pass->report, pass->activity, slice);
	if (pass->html)
		html_slice(pass->html, slice);
}

static bool read_all(struct pass *pass, struct reading *reading, struct error *error)
{
	for (const struct ctf_item *item; (item = reading_next(reading, error));) {
		const bool is_early = reading_is_early(reading, item);

		if (is_early && !reading_describes_libraries(item))
			continue;

		const struct activity_event *event = activity_feed(pass->activity, item);
		if (!event)
			return fail_memory(error);
		if (is_early)
			continue;
		if (!report_item(pass->report, pass->activity, item, event))
			return fail_memory(error);
		if (pass->html)
			html_item(pass->html, item, event);
	}
	return !error->code && (activity_finish(pass->activity) || fail_memory(error));
}

static void shorten(json_t *list, size_t top)
{
	while (json_array_size(list) > top)
		json_array_remove(list, json_array_size(list) - 1);
}

static void present(const struct call *call, json_t *findings)
{
	static const char *const lists[] = { "events",	 "functions", "spans",	"locks",
					     "syscalls", "off_cpu",   "crashes" };
	const size_t top = (size_t)json_integer_value(call->values[TOP]) ?: SIZE_MAX;

	if (!document_is_open()) {
		report_show(findings, call->values[TOP] ? top : DEFAULT_TOP);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		shorten(json_object_get(findings, lists[i]), top);
	shorten(json_object_get(json_object_get(findings, "allocations"), "sites"), top);
	document_add_members(findings);
}

static bool write_page(const struct pass *pass, json_t *findings, struct replacement *file,
		       struct error *error)
{
	AUTO_BUFFER struct buffer page = { 0 };

	if (!html_render(pass->html, pass->activity, findings, &page))
		return fail_memory(error);
	if (dprintf(file->fd, "%s", page.data) < 0)
		return fail_errno(error, "cannot write to %s", file->name);
	return replacement_commit(file, error);
}

static bool run(struct call *call, struct error *error)
{
	AUTO_READING struct reading reading = { .needs_libraries = true };
	__attribute__((cleanup(pass_free))) struct pass pass = { 0 };
	const struct activity_options options = { .end = end_slice, .context = &pass };
	AUTO_REPLACEMENT struct replacement file = { 0 };
	const char *page = option_text(call, HTML);

	if (!reading_open(&reading, call, error))
		return false;
	if (page && !replacement_open(&file, page, error))
		return false;
	if (page && !(pass.html = html_new()))
		return fail_memory(error);
	pass.activity = activity_new(reading.reader, &options, error);
	if (!pass.activity)
		return false;
	pass.report = report_new(reading.reader,
				 call->values[READING_BEGIN] || call->values[READING_END]);
	if (!pass.report)
		return fail_memory(error);

	const bool is_read = read_all(&pass, &reading, error);
	reading_finish(&reading);
	if (!is_read)
		return false;
	report_skipped(pass.report, reading.skipped_count, reading.skipped.data ?: "");

	AUTO_JSON json_t *findings = report_findings(pass.report, pass.activity);
	if (!findings)
		return fail_memory(error);

	/* The page comes first, since --top cuts the lists. If it fails, the findings still show.
	 */
	const bool is_whole = !page || write_page(&pass, findings, &file, error);
	present(call, findings);
	if (page && is_whole) {
		say_blank_line();
		say("The page is in %s", page);
	}
	return is_whole;
}

const struct command report_command = {
	.name = "report",
	.summary = "Sum a trace up: slow functions, leaks, waits, system calls, loss and crashes",
	.example = "report --top=5 trace",
	PARAMETERS(parameters),
	.run = run,
};
