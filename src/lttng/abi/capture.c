/*
 * The write path from a probe to libfurrow. Any thread and signal handlers.
 *
 * A probe has two ways to hand over its fields. As a notifier it passes them all in one call, which
 * suits scalars. As a recorder it makes a call for each, and only during that call is a string or
 * an array sure to exist: it may be a temporary, or a buffer that the next field uses again.
 * A recorder's filter gets all fields at once too, and can cut the rest short.
 */
#include <endian.h>
#include <string.h>

#include "lttng/abi/event.h"
#include "lttng/abi/scratch.h"

/* No record holds this much, so libfurrow counts it by its size and it needs no copy. */
#define HOPELESS_SIZE (8 * MIB)
#define PROBE_REACH (64 * KIB)
#define HURRIED_SCALARS 128
#define WORDS_SIZE (4 * sizeof(uint64_t))

#define NEXT_VALUE(values, type) \
	({ \
		type value_; \
		memcpy(&value_, values, sizeof(value_)); \
		(values) += sizeof(value_); \
		value_; \
	})

/* The bytes of the scalar as a record has them, the first one lowest. */
static inline uint64_t narrow(const struct step *step, uint64_t value)
{
	if (LIKELY(!step->converts))
		return value & step->mask;
	if (step->field->type == FURROW_TYPE_FLOAT && step->size == sizeof(float)) {
		const union {
			uint64_t bits;
			double number;
		} wide = { value };
		const union {
			float number;
			uint32_t bits;
		} single = { (float)wide.number };

		return htole32(single.bits);
	}
	return __builtin_bswap64(value) >> (64 - 8 * step->size);
}

/* By whole words, which is how they are read back: a load that spans two fresh stores stalls. */
static inline __attribute__((always_inline)) void
pack(const struct step *step, const struct step *end, const char *values, uint64_t *words)
{
	uint64_t word = 0;

	for (; step != end; step++) {
		const uint64_t value = narrow(step, NEXT_VALUE(values, uint64_t));
		const unsigned shift = step->place % 8 * 8;

		word |= value << shift;
		if (shift + 8 * step->size >= 64) {
			*words++ = htole64(word);
			word = value >> 1 >> (63 - shift);
		}
	}
	*words = htole64(word);
}

static void notify_few(const struct ust_notifier *notifier, const char *values,
		       struct ust_origin *origin, void *unused)
{
	struct event *event = EVENT_OF(notifier, notifier);
	uint64_t words[5] = { 0 };

	(void)unused;
	pack(event->steps, event->steps_end, values, words);
	furrow_emit_words(&event->core, origin->ip, words[0], words[1], words[2], words[3]);
}

static void notify_many(const struct ust_notifier *notifier, const char *values,
			struct ust_origin *origin, void *unused)
{
	static const struct furrow_piece no_pieces[1];
	struct event *event = EVENT_OF(notifier, notifier);
	uint64_t words[event->scalar_size / 8 + 1];

	(void)unused;
	pack(event->steps, event->steps_end, values, words);
	furrow_emit(&event->core, origin->ip, words, no_pieces);
}

/* A string there may be a compound literal, whose life ends with its field's block. */
static inline bool is_near_probe(const char *text, const struct ust_origin *origin)
{
	return (uintptr_t)text - (uintptr_t)origin + PROBE_REACH < 2 * PROBE_REACH;
}

/*
 * Scalars and then one string are the usual event. While its strings lie away from the probe's
 * frame, it is recorded from the filter. One that does not puts it on the long way for good.
 */
static int take_at_once(const struct ust_event *common, const char *values,
			struct ust_origin *origin, void *unused)
{
	struct event *event = EVENT_OF(common, common);
	const char *last = values + (event->last_written - event->steps) * sizeof(uint64_t);
	const char *text = NEXT_VALUE(last, const char *);
	uint64_t words[HURRIED_SCALARS / 8 + 1];

	(void)unused;
	if (UNLIKELY(is_near_probe(text, origin))) {
		__atomic_store_n(&event->common.wants_filter, false, __ATOMIC_RELAXED);
		return UST_ACCEPT;
	}
	pack(event->steps, event->last_written, values, words);
	furrow_emit(&event->core, origin->ip, words, &(struct furrow_piece){ text, strlen(text) });
	return UST_REJECT;
}

/* An event whose fields are arriving. Its scalars follow its pieces. */
struct draft {
	struct scratch scratch;
	struct event *event;
	const void *ip;
	const struct step *step;
	char *scalars;
	bool finished;
	struct furrow_piece pieces[];
};

static inline struct draft *open_draft(struct event *event, const void *ip)
{
	struct scratch scratch = scratch_open();
	const size_t size = sizeof(struct draft) + event->piece_count * sizeof(struct furrow_piece);
	struct draft *draft = scratch_take(&scratch, size + event->scalar_size + 8);

	if (UNLIKELY(!draft)) {
		furrow_drop(&event->core);
		return NULL;
	}
	draft->scratch = scratch;
	draft->event = event;
	draft->ip = ip;
	draft->step = event->steps;
	draft->scalars = (char *)draft + size;
	draft->finished = false;
	return draft;
}

static inline void finish(struct draft *draft)
{
	if (!TAKE(draft->finished, true))
		furrow_emit(&draft->event->core, draft->ip, draft->scalars, draft->pieces);
}

static void set_scalar(struct draft *draft, const struct step *step, uint64_t value)
{
	const uint64_t bytes = htole64(narrow(step, value));

	memcpy(draft->scalars + step->place, &bytes, step->size);
}

static void set_hidden_piece(struct draft *draft, const struct step *step, const char *data,
			     size_t count)
{
	const struct furrow_field *field = step->field;
	size_t size = data ? count * field->size : 0;

	if (data && (field->shape == FURROW_SHAPE_STRING || field->flags & FURROW_FLAG_TEXT))
		size = strnlen(data, size);
	if (field->shape == FURROW_SHAPE_SEQUENCE)
		set_scalar(draft, step - 1, count);
	draft->pieces[step->place] = (struct furrow_piece){ data, size };
}

/*
 * A probe shows its `nowrite` fields, and its odd floats as doubles, only to a filter. The draft
 * goes on in place of the `ip`.
 */
static int take_values(const struct ust_event *common, const char *values,
		       struct ust_origin *origin, void *unused)
{
	struct event *event = EVENT_OF(common, common);
	struct draft *draft = open_draft(event, origin->ip);

	(void)unused;
	if (!draft)
		return UST_REJECT;
	for (const struct step *step = event->steps; step != event->steps_end; step++) {
		if (step->is_length)
			continue;
		if (step->size) {
			set_scalar(draft, step, NEXT_VALUE(values, uint64_t));
			continue;
		}

		const size_t count = step->field->shape == FURROW_SHAPE_STRING
					     ? HOPELESS_SIZE
					     : NEXT_VALUE(values, unsigned long);
		const char *data = NEXT_VALUE(values, const char *);
		if (step->hidden)
			set_hidden_piece(draft, step, data, count);
	}
	origin->ip = draft;
	return UST_ACCEPT;
}

static int reserve(struct ust_record *record)
{
	struct event *event = EVENT_OF(record->recorder, recorder);

	if (UNLIKELY(!event->steps))
		furrow_drop(&event->core);
	else if (UNLIKELY(event->needs_values))
		record->ours = record->origin->ip;
	else
		record->ours = open_draft(event, record->origin->ip);
	return record->ours ? 0 : -ENOBUFS;
}

static inline const struct step *next_step(struct draft *draft)
{
	const struct step *step = draft->step;

	while (UNLIKELY(step->hidden))
		step++;
	draft->step = step + 1;
	return step;
}

/* Keeps `size` bytes of `data`, and fills them up to `promised` as LTTng does. */
static void copy_piece(struct draft *draft, const struct step *step, const void *data, size_t size,
		       size_t promised)
{
	if (size >= HOPELESS_SIZE || promised >= HOPELESS_SIZE || !promised) {
		draft->pieces[step->place] = (struct furrow_piece){ data, size };
		return;
	}

	char *copy = scratch_take(&draft->scratch, promised);
	if (!copy) {
		if (!TAKE(draft->finished, true))
			furrow_drop(&draft->event->core);
		return;
	}
	memcpy(copy, data, size);
	if (UNLIKELY(size != promised))
		memset(copy + size, '#', promised - size);
	draft->pieces[step->place] = (struct furrow_piece){ copy, promised };
}

static inline void add_piece(struct draft *draft, const struct step *step, const void *data,
			     size_t size, size_t promised)
{
	if (step != draft->event->last_written || UNLIKELY(size != promised)) {
		copy_piece(draft, step, data, size, promised);
		return;
	}
	draft->pieces[step->place] = (struct furrow_piece){ data, size };
	finish(draft);
}

static void write_bytes(struct ust_record *record, const void *data, size_t size, size_t alignment)
{
	struct draft *draft = record->ours;
	const struct step *step = next_step(draft);

	(void)alignment;
	if (step->size == 4)
		memcpy(draft->scalars + step->place, data, 4);
	else if (step->size == 8)
		memcpy(draft->scalars + step->place, data, 8);
	else if (step->size)
		memcpy(draft->scalars + step->place, data, step->size);
	else
		add_piece(draft, step, data, data ? size : 0, data ? size : 0);
}

/* take_values() has set the odd floats. */
static void write_unless_odd(struct ust_record *record, const void *data, size_t size,
			     size_t alignment)
{
	struct draft *draft = record->ours;
	const struct step *step = next_step(draft);

	if (step->odd_float)
		return;
	draft->step = step;
	write_bytes(record, data, size, alignment);
}

/* `size` counts the terminator, and was measured earlier: the string may have changed since. */
static void write_string(struct ust_record *record, const char *text, size_t size)
{
	struct draft *draft = record->ours;
	struct event *event = draft->event;

	if (UNLIKELY(LOAD(event->may_hurry))) {
		STORE(event->may_hurry, false);
		__atomic_store_n(&event->common.wants_filter, !is_near_probe(text, record->origin),
				 __ATOMIC_RELAXED);
	}
	add_piece(draft, next_step(draft), text, strnlen(text, size - 1), size - 1);
}

static void write_text(struct ust_record *record, const char *text, size_t size)
{
	struct draft *draft = record->ours;
	const size_t length = text ? strnlen(text, size) : 0;

	add_piece(draft, next_step(draft), text, length, length);
}

static void commit(struct ust_record *record)
{
	struct draft *draft = record->ours;

	finish(draft);
	scratch_close(draft->scratch);
}

/* libfurrow decides who gets an event, so probes see one channel that is always on. */
static const struct ust_operations operations = {
	sizeof(operations), NULL, reserve, commit, write_bytes, write_string, write_text,
};
static const struct ust_operations operations_after_values = {
	sizeof(operations), NULL, reserve, commit, write_unless_odd, write_string, write_text,
};
static const struct ust_session session = { sizeof(session), .active = true };
static const struct ust_channel channel = { sizeof(channel), .enabled = true, .session = &session };
static const struct ust_buffer buffer = { sizeof(buffer), &channel, .operations = &operations };
static const struct ust_buffer buffer_after_values = { sizeof(buffer), &channel,
						       .operations = &operations_after_values };

void event_connect(struct event *event)
{
	event->common = (struct ust_event){ sizeof(event->common), .child = &event->recorder,
					    .filter = take_values };
	if (event->steps && !event->piece_count) {
		event->common.type = UST_NOTIFIER;
		event->notifier = (struct ust_notifier){
			sizeof(event->notifier), &event->common, .wants_values = true,
			.notify = event->scalar_size <= WORDS_SIZE ? notify_few : notify_many
		};
		return;
	}
	event->common.type = UST_RECORDER;
	for (const struct step *step = event->steps; step && step != event->steps_end; step++)
		event->needs_values |= step->hidden || step->odd_float;
	event->recorder =
		(struct ust_recorder){ sizeof(event->recorder), &event->common,
				       .buffer = event->needs_values ? &buffer_after_values
								     : &buffer };
	event->common.wants_filter = event->needs_values;
	if (event->steps && !event->needs_values && event->piece_count == 1 &&
	    event->scalar_size <= HURRIED_SCALARS &&
	    event->last_written->field->shape == FURROW_SHAPE_STRING) {
		event->common.filter = take_at_once;
		STORE(event->may_hurry, true);
	}
}
