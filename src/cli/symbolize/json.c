/* Reports as JSON. Members that are not about names are kept as they are. */
#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "cli/symbolize/resolver.h"
#include "cli/terminal.h"

enum {
	REPORT_VERSION = 1
};

bool resolver_is_report(const json_t *value)
{
	return !strcmp(member_text(value, "format"), "furrow-crash");
}

static bool set_text(json_t *object, const char *key, const char *text)
{
	AUTO_BUFFER struct buffer escaped = { 0 };

	if (!text || !*text || !json_object_set_new(object, key, json_string(text)))
		return true;
	/* JSON holds only UTF-8. */
	terminal_escape(&escaped, text);
	return !escaped.failed && !json_object_set_new(object, key, json_string(escaped.data));
}

static bool set_number(json_t *object, const char *key, uint64_t number)
{
	return !json_object_set_new(object, key, json_integer((json_int_t)number));
}

static bool add_frame(json_t *frames, json_t *old, const struct crash_frame_line *found)
{
	json_t *frame = json_copy(old);

	if (json_array_append_new(frames, frame))
		return false;
	if (found->inlined) {
		json_object_del(frame, "function_offset");
		json_object_del(frame, "repeat");
	} else if (json_object_set_new(frame, "function_offset",
				       json_sprintf("0x%" PRIx64, found->function_offset))) {
		return false;
	}
	return set_number(frame, "number", found->number) &&
	       set_text(frame, "function", found->function) &&
	       !json_object_set_new(frame, "inlined", json_boolean(found->inlined)) &&
	       set_text(frame, "file", found->file) &&
	       (!found->line || set_number(frame, "line", found->line));
}

/* Whether the frame lacks a name or a line, and says where to look for them. */
static bool read_place(const json_t *old, struct crash_frame_line *frame)
{
	const char *offset = member_text(old, "module_offset");
	char *end;

	frame->function = json_string_value(json_object_get(old, "function"));
	frame->module = member_text(old, "module");
	frame->build_id = member_text(old, "build_id");
	frame->module_offset = strtoull(offset, &end, 16);
	return *frame->module && *offset && !*end &&
	       !(frame->function && *member_text(old, "file"));
}

static bool update_frame(struct resolver *resolver, struct renumbering *renumbering, json_t *old,
			 bool was_expanded, json_t *frames)
{
	const uint64_t number = (uint64_t)member_number(old, "number");
	struct crash_frame_line frame = { .number = number + renumbering->shift };
	struct crash_frame_line found[SYMBOLS_MAX_INLINED];
	bool is_return = json_is_true(json_object_get(old, "is_return"));
	json_t *repeat = json_object_get(old, "repeat");
	int count = 0;

	resolver->seen++;
	if (!was_expanded && read_place(old, &frame))
		count = resolver_find(resolver, &frame, &is_return, found);
	if (count < 0)
		return false;
	if (!count && (!set_number(old, "number", frame.number) || json_array_append(frames, old)))
		return false;
	for (int i = 0; i < count; i++)
		if (!add_frame(frames, old, &found[i]))
			return false;
	if (count > 1)
		renumbering_add(renumbering, number, (uint64_t)count - 1);
	if (!json_is_object(repeat))
		return true;

	uint64_t first = (uint64_t)member_number(repeat, "from"), last = number;
	renumbering_fold(renumbering, &first, &last, (uint64_t)member_number(repeat, "times"));
	return set_number(repeat, "from", first);
}

static bool update_thread(struct resolver *resolver, json_t *thread, struct error *error)
{
	const json_t *old_frames = json_object_get(thread, "frames");
	AUTO_JSON json_t *frames = json_array();
	struct renumbering renumbering = { 0 };
	bool done = true, in_inlined = false;
	json_t *old;
	size_t i;

	if (!json_is_array(old_frames))
		return fail(error, "usage", "a thread of the report has no list of frames");
	json_array_foreach(old_frames, i, old)
		if (!json_is_object(old))
			return fail(error, "usage", "a frame of the report is not an object");
	json_array_foreach(old_frames, i, old) {
		const bool inlined = json_is_true(json_object_get(old, "inlined"));

		done = done && update_frame(resolver, &renumbering, old,
					    TAKE(in_inlined, inlined) || inlined, frames);
	}
	done = done && !renumbering.moves.failed && !json_object_set(thread, "frames", frames);
	buffer_free(&renumbering.moves);
	return done || fail_memory(error);
}

bool resolver_update_report(struct resolver *resolver, json_t *report, struct error *error)
{
	const json_t *threads = json_object_get(report, "threads");
	json_t *thread;
	size_t i;

	if (member_number(report, "version") != REPORT_VERSION)
		return fail(error, "usage", "the report has version %lld, and this furrow reads %d",
			    member_number(report, "version"), REPORT_VERSION);
	if (!json_is_array(threads))
		return fail(error, "usage", "the report has no list of threads");
	json_array_foreach(threads, i, thread)
		if (!update_thread(resolver, thread, error))
			return false;
	return true;
}
