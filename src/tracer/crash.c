/* What libfurrow does for a crash handler: see tracer/crash_hook.h. */
#include "tracer/crash.h"

#include <sys/prctl.h>

#include "base/os.h"
#include "tracer/callstack.h"
#include "tracer/recent.h"
#include "tracer/registry.h"
#include "tracer/route.h"

enum {
	MAX_CAUSE = 128,
	MAX_STACK = 16 << 10,
	/* For the line that says how much is missing. */
	CLIP_NOTE = 64,
};

#define NUMBER(name, type, size, flags) \
	{ \
		name, FURROW_SHAPE_SCALAR, FURROW_TYPE_##type, size, flags, 0, NULL \
	}
#define TEXT(name) \
	{ \
		name, FURROW_SHAPE_STRING, FURROW_TYPE_UNSIGNED, 1, 0, 0, NULL \
	}

static const struct furrow_field fields[] = {
	NUMBER("signal", SIGNED, 4, 0),
	TEXT("signal_name"),
	TEXT("cause"),
	NUMBER("address", UNSIGNED, 8, FURROW_FLAG_HEX),
	NUMBER("pid", SIGNED, 4, 0),
	NUMBER("tid", SIGNED, 4, 0),
	TEXT("procname"),
	NUMBER("_frames_length", UNSIGNED, 4, 0),
	{ "frames", FURROW_SHAPE_SEQUENCE, FURROW_TYPE_UNSIGNED, 8, FURROW_FLAG_HEX, 0, NULL },
	TEXT("stack"),
	{ 0 },
};

struct __attribute__((packed, aligned(8))) scalars {
	int32_t signal;
	uint64_t address;
	int32_t pid;
	int32_t tid;
	uint32_t frame_count;
};

/* It is never registered, so nothing shows it until a process has crashed. */
static struct furrow_event event = { .name = "furrow:crash",
				     .fields = fields,
				     .level = FURROW_CRIT };

/* Zero unless the crash is another process's. */
static pid_t crashed_pid;

/* Whole lines from the innermost frame on. */
static struct furrow_piece clip_stack(const char *text, size_t length, size_t room)
{
	static char clipped[MAX_STACK];
	char digits[20], *digit = digits + sizeof(digits);
	size_t missing = 0;

	room = SMALLER(room, sizeof(clipped));
	if (length <= room)
		return (struct furrow_piece){ text, length };

	const char *last = memrchr(text, '\n', room - CLIP_NOTE);
	const size_t kept = last ? (size_t)(last - text) : room - CLIP_NOTE;
	for (size_t i = kept; i < length - 1; i++)
		missing += text[i] == '\n';
	do
		*--digit = (char)('0' + missing % 10);
	while (missing /= 10);

	char *end = stpcpy(mempcpy(clipped, text, kept), "\n  ... ");
	end = mempcpy(end, digit, (size_t)(digits + sizeof(digits) - digit));
	end = stpcpy(end, " more lines are not shown\n");
	return (struct furrow_piece){ clipped, (size_t)(end - clipped) };
}

/* What the smallest sub-buffer leaves is still over 2 KiB. */
static size_t room_for_stack(const struct sink *sink)
{
	const size_t others = 256 + MAX_CAUSE + context_plan_describe(sink->contexts).size;
	const bool callstack =
		sink->contexts && sink->contexts->sources & context_bit(CONTEXT_CALLSTACK);

	return ring_largest_record(sink->channel.geometry.block_size) - others -
	       (callstack ? CALLSTACK_MAX_DEPTH * sizeof(uintptr_t) : 0);
}

static void write_to(struct sink *sink, const struct crash_facts *facts)
{
	const struct shm_process *process = sink->presence->file->shared;
	const size_t room = room_for_stack(sink);
	const size_t frames = SMALLER(facts->frame_count, room / 4 / sizeof(*facts->frames));
	const struct scalars scalars = { facts->signal, facts->address, crashed_pid ?: getpid(),
					 facts->tid, (uint32_t)frames };
	const char *cause = facts->cause ?: "";
	char signal[16] = "SIG", name[16] = "";

	strncat(signal, sigabbrev_np(facts->signal) ?: "?", sizeof(signal) - sizeof("SIG"));
	if (process)
		memcpy(name, process->name, sizeof(name));
	else
		prctl(PR_GET_NAME, name);

	const struct furrow_piece pieces[] = {
		{ signal, strlen(signal) },
		{ cause, strnlen(cause, MAX_CAUSE) },
		{ name, strnlen(name, sizeof(name)) },
		{ facts->frames, frames * sizeof(*facts->frames) },
		clip_stack(facts->stack, facts->stack_length,
			   room - frames * sizeof(*facts->frames)),
	};
	/* A dying process waits for no daemon. */
	const uint64_t timeout = TAKE(sink->blocking_timeout_us, 0);

	route_update_for_one(&event, sink);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	furrow_emit(&event, frames ? (const void *)(uintptr_t)facts->frames[0] : NULL, &scalars,
		    pieces);
	sink->blocking_timeout_us = timeout;
}

/* Zero for a channel that must not get the event; more for one that suits it better. */
static uint64_t fitness(const struct sink *sink)
{
	if (!sink->recording || sink->disowned || sink->channel.flags & CHANNEL_URGENT ||
	    (sink->gate && LOAD(sink->gate->state) == GATE_CLOSED) ||
	    (sink->file && !ring_file_is_whole(sink->file, &sink->channel.geometry)))
		return 0;

	const bool asks = sink->presence->of_record || selector_matches(sink, &event);
	if (!asks && !sink->file)
		return 0;
	/* Rings that are mapped need no descriptor. */
	return sink->channel.geometry.block_size + (asks ? 2 * RING_MAX_SIZE : 0) +
	       (sink->file ? 4 * RING_MAX_SIZE : 0);
}

static bool is_best_of_session(const struct sink *sink)
{
	const uint64_t own = fitness(sink);
	bool earlier = true;

	LIST_FOR_EACH(other, own ? sinks : NULL) {
		earlier = earlier && other != sink;
		if (other != sink && other->presence == sink->presence &&
		    other->session == sink->session && fitness(other) + earlier > own)
			return false;
	}
	return own;
}

static bool record(const struct crash_facts *facts)
{
	struct registry_guard guard;
	bool recorded = false;

	if (!registry_lock_for_crash(&guard))
		return false;
	LIST_FOR_EACH(sink, sinks) {
		if (!is_best_of_session(sink))
			continue;
		write_to(sink, facts);
		recorded = true;
		if (sink->file) {
			atomic_fetch_add(&sink->file->crashes, 1);
			/* A flight recorder does not say that it sleeps. */
			os_futex_wake(&sink->gate->doorbell);
		}
	}
	/* Triggers get only what they ask for, and after the sessions that they may act on. */
	LIST_FOR_EACH(sink, sinks)
		if (sink->recording && sink->channel.flags & CHANNEL_URGENT &&
		    selector_matches(sink, &event))
			write_to(sink, facts);
	route_update_for_one(&event, NULL);
	registry_unlock(&guard);
	return recorded;
}

bool tracer_record_crash_of(const struct identity *thread, const struct crash_facts *facts)
{
	if (!registry_start_as(thread))
		return false;
	crashed_pid = thread->pid;
	record(facts);
	return true;
}

static const struct crash_recent *look_back(void)
{
	struct registry_guard guard;

	if (!registry_lock_for_crash(&guard))
		return NULL;

	const struct crash_recent *recent = recent_collect();
	registry_unlock(&guard);
	return recent;
}

__attribute__((used, visibility("hidden")))
const struct crash_hook tracer_crash_hook = { look_back, record };
CRASH_NOTE(CRASH_NOTE_HOOK, tracer_crash_hook);

static void offer_to(void *slots)
{
	crash_slots_add(slots, &tracer_crash_hook);
}

__attribute__((constructor(101))) static void offer(void)
{
	crash_notes_find(CRASH_NOTE_SLOTS, offer_to);
}
