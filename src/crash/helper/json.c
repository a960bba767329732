/* The report as JSON. docs/crash-json.md has the format, which may only gain keys. */
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/os.h"
#include "base/util.h"
#include "crash/helper/report.h"
#include "ctf/folder.h"

enum {
	FORMAT_VERSION = 1
};

/* JSON has no way to hold bytes that are not UTF-8, so such a name is given as the text shows it.
 */
static json_t *text_of(const char *string)
{
	if (!string || !*string)
		return NULL;

	json_t *valid = json_string(string);
	const size_t size = 4 * strlen(string) + 8;
	AUTO_FREE char *room = valid ? NULL : malloc(size);
	if (!room)
		return valid;

	struct crash_text text = crash_text_start(room, size);
	crash_text_escaped(&text, string);
	return json_string(room);
}

/* Many readers of JSON round integers of over 53 bits. */
static json_t *hex_if(bool known, uint64_t number)
{
	return known ? json_sprintf("0x%" PRIx64, number) : NULL;
}

static json_t *number_unless_zero(uint64_t number)
{
	return number ? json_integer((json_int_t)number) : NULL;
}

/* An array that lost an element becomes null, and that fails the whole report. */
static json_t *append(json_t *array, json_t *element)
{
	if (!json_array_append_new(array, element))
		return array;
	json_decref(array);
	return NULL;
}

static json_t *cause_of(const struct crash_cause *cause)
{
	if (!cause->signal)
		return NULL;
	return json_pack("{ss si si so so* so*}", "name", cause->signal_name, "number",
			 cause->signal, "code", cause->code, "cause", text_of(cause->words),
			 "address", hex_if(cause->has_address, cause->address), "sender",
			 number_unless_zero((uint64_t)cause->sender));
}

static json_t *frame_of(const struct crash_row *row)
{
	const struct crash_frame_line *frame = &row->frame;
	json_t *repeat = row->repeats ? json_pack("{sI sI}", "from", (json_int_t)row->first,
						  "times", (json_int_t)row->repeats)
				      : NULL;

	return json_pack("{sI so sb so* so* sb so* so* so* so* so* so*}", "number",
			 (json_int_t)frame->number, "address", hex_if(true, frame->address),
			 "is_return", row->is_return, "function", text_of(frame->function),
			 "function_offset",
			 hex_if(frame->function && !frame->inlined, frame->function_offset),
			 "inlined", frame->inlined, "file", text_of(frame->file), "line",
			 number_unless_zero(frame->line), "module", text_of(frame->module),
			 "module_offset", hex_if(frame->module, frame->module_offset), "build_id",
			 text_of(frame->build_id), "repeat", repeat);
}

static json_t *thread_of(const struct crash_thread *thread)
{
	const struct crash_stack *stack = &thread->stack;
	json_t *frames = json_array();

	for (size_t i = 0; i < stack->count; i++)
		frames = append(frames, frame_of(&stack->rows[i]));
	return json_pack("{si so* so* so sI sb so*}", "tid", thread->tid, "name",
			 text_of(thread->name), "signal", cause_of(&thread->cause), "frames",
			 frames, "frames_omitted", (json_int_t)stack->missing, "complete",
			 stack->count && !stack->missing && !stack->walk.broken, "problem",
			 text_of(thread->problem));
}

static json_t *threads_of(const struct crash_report *report)
{
	json_t *threads = json_array();

	LIST_FOR_EACH(thread, report->threads.first)
		if (thread->shown)
			threads = append(threads, thread_of(thread));
	return threads;
}

static json_t *modules_of(const struct crash_report *report)
{
	json_auto_t *seen = json_object();
	json_t *modules = json_array();

	LIST_FOR_EACH(thread, report->threads.first) {
		for (size_t i = 0; i < thread->stack.count; i++) {
			const struct crash_frame_line *frame = &thread->stack.rows[i].frame;

			if (!frame->module || json_object_get(seen, frame->module))
				continue;
			json_object_set_new_nocheck(seen, frame->module, json_true());
			modules = append(
				modules,
				json_pack("{so* so* so}", "path", text_of(frame->module),
					  "build_id", text_of(frame->build_id), "bias",
					  hex_if(true, frame->address - frame->module_offset)));
		}
	}
	return modules;
}

static json_t *events_of(const struct crash_events *events)
{
	json_t *list = json_array();

	for (size_t i = 0; i < events->count; i++) {
		const struct crash_event *event = &events->events[i];

		list = append(list,
			      json_pack("{sI so? so?}", "age_ns", (json_int_t)event->age_ns, "name",
					text_of(event->name), "fields", text_of(event->fields)));
	}
	return list;
}

static json_t *document_of(const struct crash_report *report)
{
	const struct crash_program *program = &report->program;
	const struct crash_thread *crashed = report->threads.first;

	return json_pack("{ss si so so* si si sI so so sI so so sb}", "format", "furrow-crash",
			 "version", FORMAT_VERSION, "program", text_of(program->name), "path",
			 text_of(program->path), "pid", program->pid, "tid", crashed->tid,
			 "time_ns", (json_int_t)program->request.realtime_ns, "signal",
			 cause_of(&crashed->cause), "threads", threads_of(report),
			 "threads_omitted", (json_int_t)report->threads_omitted, "modules",
			 modules_of(report), "events", events_of(&report->events), "events_mixed",
			 report->events.mixed);
}

/* Containers that share a folder repeat process ids, hence the random part. */
static void choose_name(const struct crash_program *program, char *name, size_t size)
{
	const time_t seconds = (time_t)(program->request.realtime_ns / NS_PER_S);
	struct tm parts = { 0 };
	char when[32];

	gmtime_r(&seconds, &parts);
	strftime(when, sizeof(when), "%Y%m%dT%H%M%SZ", &parts);
	snprintf(name, size, "crash-%s-%d-%08" PRIx32 ".json", when, program->pid,
		 (uint32_t)os_unique_id());
}

bool crash_report_store(const struct crash_report *report, struct buffer *path, struct error *error)
{
	const char *folder = report->program.request.folder;
	json_auto_t *document = document_of(report);
	AUTO_FREE char *text = document ? json_dumps(document, JSON_INDENT(1)) : NULL;
	char name[96];

	choose_name(&report->program, name, sizeof(name));
	buffer_printf(path, "%s/%s", folder, name);
	if (!text || path->failed)
		return fail_memory(error);

	umask(0077);
	if (!make_directories(folder, error))
		return false;

	/* O_PATH, as a folder that many users share may be writable and not readable. */
	AUTO_CLOSE int directory = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	const size_t length = strlen(text);
	text[length] = '\n';
	if (directory < 0 || !os_replace_file(directory, name, text, length + 1, 0600))
		return fail_errno(error, "cannot write in %s", folder);
	return true;
}
