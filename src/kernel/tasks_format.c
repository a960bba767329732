#include "kernel/tasks_format.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"
#include "kernel/format.h"

const struct kernel_task_helper kernel_task_helpers[KERNEL_TASK_HELPERS] = {
	[TASK_NEW] = { "task", "task_newtask" },
	[TASK_RENAME] = { "task", "task_rename" },
	[TASK_EXEC] = { "sched", "sched_process_exec" },
	[TASK_FREE] = { "sched", "sched_process_free" },
};

struct raw {
	const char *data;
	size_t size;
};

static uint64_t number_at(struct raw raw, struct task_place place)
{
	uint64_t wide;
	uint32_t narrow;

	if ((size_t)place.offset + place.size > raw.size)
		return 0;
	if (place.size == sizeof(wide)) {
		memcpy(&wide, raw.data + place.offset, sizeof(wide));
		return wide;
	}
	if (place.size != sizeof(narrow))
		return 0;
	memcpy(&narrow, raw.data + place.offset, sizeof(narrow));
	return narrow;
}

static void copy_name(struct raw raw, struct task_place place, char name[KERNEL_TASK_NAME_SIZE])
{
	if (place.indirect) {
		const uint32_t location = (uint32_t)number_at(raw, place);

		place = (struct task_place){ .offset = location & 0xffff, .size = location >> 16 };
	}
	if ((size_t)place.offset + place.size > raw.size)
		return;

	const char *text = raw.data + place.offset;
	memset(name, 0, KERNEL_TASK_NAME_SIZE);
	memcpy(name, text, strnlen(text, SMALLER(place.size, KERNEL_TASK_NAME_SIZE - 1)));
}

struct task_news task_format_decode(const struct task_format *format, const void *record,
				    size_t size)
{
	static const struct task_place common_tid = { .offset = 4, .size = 4 };
	const struct raw raw = { record, size };
	struct task_news news = {
		.current = (int32_t)number_at(raw, common_tid),
		/* Some kernels leave the tid out of task_rename. */
		.tid = (int32_t)number_at(raw, format->tid.size ? format->tid : common_tid),
		.clone_flags = number_at(raw, format->flags),
	};

	copy_name(raw, format->name, news.name);
	return news;
}

static struct task_place place_of(struct tep_event *event, const char *name)
{
	const struct tep_format_field *field = tep_find_field(event, name);

	if (!field)
		return (struct task_place){ 0 };
	return (struct task_place){ (uint32_t)field->offset, (uint32_t)field->size,
				    field->flags & TEP_FIELD_IS_DYNAMIC };
}

static bool read_format(const char *tracefs, enum task_change helper, struct task_format *format,
			struct error *error)
{
	const struct kernel_task_helper *source = &kernel_task_helpers[helper];
	AUTO_KERNEL_FORMAT struct kernel_format parsed = { 0 };
	char path[PATH_MAX], text[4096];

	snprintf(path, sizeof(path), "%s/events/%s/%s/format", tracefs, source->system,
		 source->name);
	if (!os_read_text(path, text, sizeof(text)))
		return fail_errno(error, "cannot read the kernel's tracepoint %s", source->name);
	if (!kernel_format_parse(&parsed, text))
		return fail(error, "unsupported",
			    "the kernel's tracepoint %s has an unknown format", source->name);
	*format = (struct task_format){
		.id = (uint16_t)parsed.event->id,
		.tid = place_of(parsed.event, "pid"),
		.name = place_of(parsed.event, helper == TASK_RENAME ? "newcomm" : "comm"),
		.flags = place_of(parsed.event, "clone_flags"),
	};
	return true;
}

bool task_formats_read(const char *tracefs, struct task_format formats[KERNEL_TASK_HELPERS],
		       struct error *error)
{
	for (enum task_change helper = TASK_NEW; helper <= TASK_FREE; helper++)
		if (!read_format(tracefs, helper, &formats[helper], error))
			return false;
	return true;
}
