/* The names of slices and the notes for the user, each kept once. */
#include <stdarg.h>
#include <stdio.h>

#include "analysis/activity/state.h"
#include "base/hash.h"

enum {
	MAX_TEXT = 4096
};

static uint32_t add_label(struct activity *activity, enum activity_kind kind, const char *text,
			  size_t length)
{
	struct activity_label *labels = activity_grow(activity->labels, &activity->label_capacity,
						      activity->label_count, sizeof(*labels));

	if (!activity_check(activity, labels))
		return 0;
	activity->labels = labels;

	struct activity_label *label = &labels[activity->label_count];

	label->totals.kind = kind;
	label->text = activity_check(activity, strndup(text, length));
	return label->text ? activity->label_count++ : 0;
}

bool activity_names_start(struct activity *activity)
{
	static const char others[] = "(others)";

	add_label(activity, ACTIVITY_FUNCTION, "", 0);
	for (enum activity_kind kind = 0; kind < ACTIVITY_KINDS; kind++)
		add_label(activity, kind, others, strlen(others));
	return !activity->failed;
}

uint32_t activity_intern(struct activity *activity, enum activity_kind kind, const void *module,
			 uint64_t offset, const char *text, size_t length)
{
	length = strnlen(text, SMALLER(length, MAX_TEXT));

	const uint64_t hash = hash_bytes(text, length);
	uint64_t place = (uintptr_t)module + offset * ACTIVITY_KINDS + kind;
	uint32_t name;

	while ((name = (uint32_t)activity_table_find(&activity->by_text, hash, place)->number)) {
		const struct activity_label *label = &activity->labels[name];

		if (label->totals.kind == kind && label->module == module &&
		    label->offset == offset && !strncmp(label->text, text, length) &&
		    !label->text[length])
			return name;
		place++;
	}
	if (activity->label_count == ACTIVITY_MAX_NAMES) {
		activity_note(activity, "Names beyond the first %d are counted as \"(others)\".",
			      ACTIVITY_MAX_NAMES);
		return ACTIVITY_FIRST_NAME + kind;
	}
	name = add_label(activity, kind, text, length);
	if (!name || !activity_put(activity, &activity->by_text, hash, place, name))
		return 0;
	activity->labels[name].module = module;
	activity->labels[name].offset = offset;
	return name;
}

void activity_note(struct activity *activity, const char *format, ...)
{
	size_t *count = &activity->summary.note_count;
	char text[MAX_TEXT];
	va_list arguments;

	if (*count == ACTIVITY_MAX_NOTES)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < *count; i++)
		if (!strcmp(activity->notes[i], text))
			return;
	activity->notes[*count] =
		strdup(*count == ACTIVITY_MAX_NOTES - 1 ? "Further notes are left out." : text);
	if (activity_check(activity, activity->notes[*count]))
		++*count;
}

uint32_t activity_names(const struct activity *activity)
{
	return activity->label_count;
}

const char *activity_name(const struct activity *activity, uint32_t name)
{
	return activity->labels[name].text;
}

const struct activity_totals *activity_totals(const struct activity *activity, uint32_t name)
{
	return &activity->labels[name].totals;
}
