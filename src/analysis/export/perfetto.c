/* Perfetto's protobuf: one sequence of TrackEvent packets, and scheduling as ftrace has it. */
#include "analysis/export/format.h"
#include "analysis/export/protobuf.h"

/* The numbers of fields, by message. */
enum {
	TRACE_PACKET = 1,

	PACKET_FTRACE_EVENTS = 1,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK_DESCRIPTOR = 60,

	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT_UUID = 5,

	PROCESS_PID = 1,
	PROCESS_NAME = 6,

	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,

	INTERNED_EVENT_NAMES = 2,
	INTERNED_IID = 1,
	INTERNED_NAME = 2,

	EVENT_ANNOTATIONS = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_IID = 10,
	EVENT_TRACK_UUID = 11,
	EVENT_NAME = 23,

	ANNOTATION_BOOL = 2,
	ANNOTATION_UINT = 3,
	ANNOTATION_INT = 4,
	ANNOTATION_DOUBLE = 5,
	ANNOTATION_STRING = 6,
	ANNOTATION_POINTER = 7,
	ANNOTATION_NAME = 10,
	ANNOTATION_DICT_ENTRIES = 11,
	ANNOTATION_ARRAY_VALUES = 12,

	BUNDLE_CPU = 1,
	BUNDLE_EVENT = 2,

	FTRACE_TIMESTAMP = 1,
	FTRACE_PID = 2,
	FTRACE_SCHED_SWITCH = 4,
};

enum {
	STATE_CLEARED = 1,
	NEEDS_STATE = 2,

	SLICE_BEGIN = 1,
	SLICE_END = 2,
	INSTANT = 3,

	/* A track's uuid is a thread's number or a pid, above a lane or one of these. */
	UUID_SHIFT = 3,
	UUID_PROCESS = 6,
	UUID_LOSS = 7,

	/* Parsers refuse messages that nest a hundred deep. The schema's types are shallower. */
	MAX_NESTING = TSDL_MAX_DEPTH + 2,
};

_Static_assert((int)ACTIVITY_KINDS < (int)UUID_PROCESS, "each lane needs a uuid");

/* The fields of SchedSwitchFtraceEvent, in the order of their numbers, as a trace names them. */
static const struct {
	const char *name;
	bool is_text;
	unsigned offset; /* CTF counts priorities from that of the lowest real-time one. */
} switch_fields[] = {
	{ "prev_comm", true, 0 },    { "prev_tid", false, 0 }, { "prev_prio", false, 100 },
	{ "prev_state", false, 0 },  { "next_comm", true, 0 }, { "next_tid", false, 0 },
	{ "next_prio", false, 100 },
};

struct class
{
	uint64_t iid;
	bool is_switch;
	const struct ctf_field *fields[COUNT_OF(switch_fields)];
};

/* A packet with one message in it. */
struct packet {
	size_t outer, inner;
};

struct annotator {
	struct buffer *out;
	unsigned depth;
	size_t open[MAX_NESTING];
};

static inline struct packet open_packet(struct buffer *out, unsigned field, const int64_t *time)
{
	const size_t outer = protobuf_open(out, TRACE_PACKET);

	protobuf_number(out, PACKET_SEQUENCE_ID, 1);
	if (time) {
		protobuf_number(out, PACKET_TIMESTAMP, LARGER(*time, 0));
		protobuf_number(out, PACKET_SEQUENCE_FLAGS, NEEDS_STATE);
	}
	return (struct packet){ outer, protobuf_open(out, field) };
}

static inline void close_packet(struct buffer *out, struct packet packet)
{
	protobuf_close(out, packet.inner);
	protobuf_close(out, packet.outer);
}

static inline struct packet open_event(struct buffer *out, unsigned type, uint64_t track,
				       int64_t time)
{
	const struct packet packet = open_packet(out, PACKET_TRACK_EVENT, &time);

	protobuf_number(out, EVENT_TYPE, type);
	protobuf_number(out, EVENT_TRACK_UUID, track);
	return packet;
}

static struct packet open_track(struct buffer *out, uint64_t uuid, uint64_t parent)
{
	const struct packet packet = open_packet(out, PACKET_TRACK_DESCRIPTOR, NULL);

	protobuf_number(out, TRACK_UUID, uuid);
	if (parent)
		protobuf_number(out, TRACK_PARENT_UUID, parent);
	return packet;
}

static void put_named_track(struct buffer *out, uint64_t uuid, uint64_t parent, const char *name)
{
	const struct packet packet = open_track(out, uuid, parent);

	protobuf_string(out, TRACK_NAME, name);
	close_packet(out, packet);
}

static uint64_t track_of(const struct activity_thread *thread, unsigned lane)
{
	return ((uint64_t)thread->number + 1) << UUID_SHIFT | lane;
}

static void describe(struct buffer *out, const struct activity_thread *thread, int32_t pid)
{
	const uint64_t process = (uint64_t)(uint32_t)pid << UUID_SHIFT | UUID_PROCESS;

	/* Perfetto keeps the id 0 for itself. */
	if (!thread->tid) {
		put_named_track(out, track_of(thread, 0), 0, *thread->name ? thread->name : "idle");
		return;
	}

	struct packet packet = open_track(out, process, 0);
	size_t message = protobuf_open(out, TRACK_PROCESS);

	protobuf_number(out, PROCESS_PID, pid);
	if (*thread->process_name)
		protobuf_string(out, PROCESS_NAME, thread->process_name);
	protobuf_close(out, message);
	close_packet(out, packet);

	packet = open_track(out, track_of(thread, 0), process);
	message = protobuf_open(out, TRACK_THREAD);
	protobuf_number(out, THREAD_PID, pid);
	protobuf_number(out, THREAD_TID, (int32_t)thread->tid);
	if (*thread->name)
		protobuf_string(out, THREAD_NAME, thread->name);
	protobuf_close(out, message);
	close_packet(out, packet);
}

static struct export_thread *introduce(struct exporter *exporter,
				       const struct activity_thread *thread)
{
	bool is_news;
	struct export_thread *said = export_thread(exporter, thread, &is_news);

	if (said && is_news)
		describe(&exporter->out, thread, (int32_t)said->pid);
	return said;
}

static uint64_t intern(struct exporter *exporter, const char *name)
{
	struct buffer *out = &exporter->out;
	const struct packet packet = open_packet(out, PACKET_INTERNED_DATA, NULL);
	const size_t entry = protobuf_open(out, INTERNED_EVENT_NAMES);

	protobuf_number(out, INTERNED_IID, ++exporter->serial);
	protobuf_string(out, INTERNED_NAME, name);
	protobuf_close(out, entry);
	close_packet(out, packet);
	return exporter->serial;
}

/* An enumeration shows as "A|B (3)". */
static void put_integer(struct buffer *out, const struct fields_value *value)
{
	const struct tsdl_label *label = fields_next_label(value, NULL);

	if (!label) {
		protobuf_number(out,
				value->kind == FIELDS_SIGNED	 ? ANNOTATION_INT
				: value->field->type->base == 16 ? ANNOTATION_POINTER
								 : ANNOTATION_UINT,
				value->number);
		return;
	}

	const size_t text = protobuf_open(out, ANNOTATION_STRING);

	while (label) {
		export_utf8(out, label->name->text, strlen(label->name->text));
		label = fields_next_label(value, label);
		export_literal(out, label ? "|" : " (");
	}
	if (value->kind == FIELDS_SIGNED)
		export_signed(out, (int64_t)value->number);
	else
		export_unsigned(out, value->number);
	export_literal(out, ")");
	protobuf_close(out, text);
}

static void annotate(void *context, const struct fields_value *value)
{
	struct annotator *annotator = context;
	struct buffer *out = annotator->out;

	if (value->kind == FIELDS_RECORD_END || value->kind == FIELDS_LIST_END) {
		protobuf_close(out, annotator->open[--annotator->depth]);
		return;
	}

	const size_t start = protobuf_open(out, !annotator->depth ? EVENT_ANNOTATIONS
						: value->name	  ? ANNOTATION_DICT_ENTRIES
								  : ANNOTATION_ARRAY_VALUES);

	if (value->name)
		protobuf_string(out, ANNOTATION_NAME, value->name);
	if (value->kind == FIELDS_RECORD || value->kind == FIELDS_LIST) {
		annotator->open[annotator->depth++] = start;
		return;
	}
	if (value->kind == FIELDS_TEXT)
		protobuf_text(out, ANNOTATION_STRING, value->text, value->length);
	else if (value->kind == FIELDS_REAL)
		protobuf_double(out, ANNOTATION_DOUBLE, value->real);
	else if (value->kind != FIELDS_UNKNOWN)
		put_integer(out, value);
	protobuf_close(out, start);
}

static void put_fields(struct exporter *exporter)
{
	struct annotator annotator = { .out = &exporter->out };
	const size_t start = exporter->out.size;

	if (!fields_walk(exporter->item->cursor, TSDL_PAYLOAD, annotate, &annotator)) {
		exporter->tally.without_values++;
		exporter->out.size = start;
	}
}

static void put_annotation(struct buffer *out, const char *name, unsigned field, uint64_t number)
{
	const size_t start = protobuf_open(out, EVENT_ANNOTATIONS);

	protobuf_string(out, ANNOTATION_NAME, name);
	protobuf_number(out, field, number);
	protobuf_close(out, start);
}

static const struct class *class_of(struct exporter *exporter)
{
	const struct ctf_item *item = exporter->item;
	const struct tsdl_class *event = item->cursor->event;
	struct class *class = export_entry(exporter, &exporter->inputs[item->input->number].classes,
					   event->number, sizeof(*class));

	if (!class || class->iid)
		return class;
	class->iid = intern(exporter, export_event_name(item));
	class->is_switch = !strcmp(export_event_name(item), "sched_switch");
	for (size_t i = 0; class->is_switch && i < COUNT_OF(switch_fields); i++) {
		const struct ctf_field *field =
			ctf_find_member(event->scopes[TSDL_PAYLOAD], switch_fields[i].name);

		class->fields[i] = field;
		class->is_switch =
			field && (switch_fields[i].is_text ? field->is_text
							   : field->type->kind == TSDL_INTEGER);
	}
	return class;
}

static void put_switch(struct buffer *out, const struct ctf_item *item, const struct class *class)
{
	const struct packet packet = open_packet(out, PACKET_FTRACE_EVENTS, NULL);

	protobuf_number(out, BUNDLE_CPU, item->cpu);

	const size_t event = protobuf_open(out, BUNDLE_EVENT);

	protobuf_number(out, FTRACE_TIMESTAMP, LARGER(item->time, 0));
	protobuf_number(out, FTRACE_PID, (uint32_t)ctf_number(item->cursor, class->fields[1]));

	const size_t message = protobuf_open(out, FTRACE_SCHED_SWITCH);

	for (unsigned i = 0; i < COUNT_OF(switch_fields); i++) {
		const struct ctf_field *field = class->fields[i];
		size_t length;

		if (switch_fields[i].is_text) {
			const char *text = ctf_text(item->cursor, field, &length);

			protobuf_text(out, i + 1, text, length);
		} else {
			protobuf_number(out, i + 1,
					ctf_number(item->cursor, field) + switch_fields[i].offset);
		}
	}
	protobuf_close(out, message);
	protobuf_close(out, event);
	close_packet(out, packet);
}

static void start(struct exporter *exporter)
{
	const size_t packet = protobuf_open(&exporter->out, TRACE_PACKET);

	protobuf_number(&exporter->out, PACKET_SEQUENCE_ID, 1);
	protobuf_number(&exporter->out, PACKET_SEQUENCE_FLAGS, STATE_CLEARED);
	protobuf_close(&exporter->out, packet);
}

static void event(struct exporter *exporter, const struct activity_thread *thread)
{
	const struct ctf_item *item = exporter->item;
	const struct class *class = class_of(exporter);
	struct buffer *out = &exporter->out;

	if (!class || !introduce(exporter, thread))
		return;
	if (class->is_switch && item->cpu >= 0 && !thread->host) {
		put_switch(out, item, class);
		return;
	}

	const struct packet packet = open_event(out, INSTANT, track_of(thread, 0), item->time);

	protobuf_number(out, EVENT_NAME_IID, class->iid);
	put_fields(exporter);
	close_packet(out, packet);
}

static void loss(struct exporter *exporter)
{
	const struct ctf_item *item = exporter->item;
	struct buffer *out = &exporter->out;

	if (exporter->tally.losses == 1)
		put_named_track(out, UUID_LOSS, 0, "Loss");

	const struct packet packet = open_event(out, INSTANT, UUID_LOSS, item->time);

	protobuf_string(out, EVENT_NAME, export_loss_name(item));
	if (item->count)
		put_annotation(out, "count", ANNOTATION_UINT, item->count);
	put_annotation(out, "until_ns", ANNOTATION_INT, item->until);
	if (item->cpu >= 0)
		put_annotation(out, "cpu", ANNOTATION_UINT, item->cpu);
	close_packet(out, packet);
}

static void edge(struct exporter *exporter, const struct activity_slice *slice, bool is_end)
{
	struct export_thread *said = introduce(exporter, slice->thread);
	uint64_t *iid = export_entry(exporter, &exporter->names, slice->name, sizeof(*iid));
	struct buffer *out = &exporter->out;
	bool is_new;

	if (!said || !iid)
		return;

	const uint64_t track = track_of(slice->thread, export_lane(said, slice->kind, &is_new));

	if (is_new)
		put_named_track(out, track, track_of(slice->thread, 0), export_lanes[slice->kind]);
	if (!*iid)
		*iid = intern(exporter, activity_name(exporter->activity, slice->name));

	const struct packet packet = is_end ? open_event(out, SLICE_END, track, slice->end)
					    : open_event(out, SLICE_BEGIN, track, slice->start);

	if (!is_end)
		protobuf_number(out, EVENT_NAME_IID, *iid);
	if (export_edge_has_fields(exporter, slice, is_end))
		put_fields(exporter);
	else if (is_end && slice->is_unbalanced)
		put_annotation(out, "unbalanced", ANNOTATION_BOOL, true);
	close_packet(out, packet);
}

const struct export_format export_perfetto = {
	.name = "perfetto",
	.is_binary = true,
	.has_slices = true,
	.start = start,
	.event = event,
	.loss = loss,
	.edge = edge,
};
