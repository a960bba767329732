#include "crash/tracing.h"

__attribute__((used, visibility("hidden"))) struct crash_slots furrow_crash_slots;
CRASH_NOTE(CRASH_NOTE_SLOTS, furrow_crash_slots);

static void add_hook(void *hook)
{
	crash_slots_add(&furrow_crash_slots, hook);
}

void crash_tracing_connect(void)
{
	crash_notes_find(CRASH_NOTE_HOOK, add_hook);
}

uint64_t crash_tracing_look_back(void)
{
	const struct crash_recent *recent = NULL;

	for (int i = 0; i < CRASH_HOOK_SLOTS && !recent; i++) {
		const struct crash_hook *hook = furrow_crash_slots.hooks[i];

		recent = hook ? hook->look_back() : NULL;
	}
	return (uintptr_t)recent;
}

bool crash_tracing_record(const struct crash_facts *facts)
{
	for (int i = 0; i < CRASH_HOOK_SLOTS; i++) {
		const struct crash_hook *hook = furrow_crash_slots.hooks[i];

		if (hook && hook->record(facts))
			return true;
	}
	return false;
}
