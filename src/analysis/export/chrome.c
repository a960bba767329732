/* Chrome's Trace Event JSON. */
#include "analysis/export/json.h"

enum {
	/* A lane poses as a thread, whose id is this far from the last: above any real one. */
	LANE_STEP = 100000000
};

static inline void open_event(struct exporter *exporter, const char *phase, int64_t pid,
			      int64_t tid)
{
	struct buffer *out = &exporter->out;

	export_literal(out, exporter->serial++ ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	export_literal(out, phase);
	export_literal(out, "\",\"pid\":");
	export_signed(out, pid);
	export_literal(out, ",\"tid\":");
	export_signed(out, tid);
}

static int64_t lane_id(const struct activity_thread *thread, unsigned lane)
{
	return (int64_t)((uint64_t)thread->tid + (uint64_t)lane * LANE_STEP);
}

/* Readers keep microseconds in a double, which has no room for the nanoseconds since 1970. */
static int64_t since_origin(const struct exporter *exporter, int64_t time)
{
	return (int64_t)((uint64_t)time - (uint64_t)exporter->origin);
}

static void put_time_and_name(struct buffer *out, int64_t time, const char *name)
{
	const uint64_t size = time < 0 ? -(uint64_t)time : (uint64_t)time;
	const char fraction[] = { '.', (char)('0' + size / 100 % 10), (char)('0' + size / 10 % 10),
				  (char)('0' + size % 10) };

	export_literal(out, time < 0 ? ",\"ts\":-" : ",\"ts\":");
	export_unsigned(out, size / 1000);
	export_bytes(out, fraction, sizeof(fraction));
	export_literal(out, ",\"name\":");
	export_json_name(out, name);
}

static void put_label(struct exporter *exporter, const char *what, int64_t pid, int64_t tid,
		      const char *label)
{
	if (!*label)
		return;
	open_event(exporter, "M", pid, tid);
	put_time_and_name(&exporter->out, 0, what);
	export_literal(&exporter->out, ",\"args\":{\"name\":");
	export_json_name(&exporter->out, label);
	export_literal(&exporter->out, "}}");
}

static void name_lane(struct exporter *exporter, const struct export_thread *said,
		      const struct activity_thread *thread, enum activity_kind kind)
{
	AUTO_BUFFER struct buffer label = { 0 };

	buffer_printf(&label, "%s%s%lld: %s", thread->name, *thread->name ? " " : "",
		      (long long)thread->tid, export_lanes[kind]);
	exporter->out.failed |= label.failed;
	put_label(exporter, "thread_name", said->pid, lane_id(thread, kind + 1), label.data ?: "");
}

static struct export_thread *introduce(struct exporter *exporter,
				       const struct activity_thread *thread)
{
	bool is_news;
	struct export_thread *said = export_thread(exporter, thread, &is_news);

	if (!said || !is_news)
		return said;
	put_label(exporter, "process_name", said->pid, thread->tid, thread->process_name);
	put_label(exporter, "thread_name", said->pid, thread->tid, thread->name);
	for (enum activity_kind kind = 0; kind < ACTIVITY_KINDS; kind++)
		if (said->lanes & ~said->own_lane & 1U << kind)
			name_lane(exporter, said, thread, kind);
	return said;
}

static void put_fields(struct exporter *exporter)
{
	export_literal(&exporter->out, ",\"args\":");
	export_json_scopes(exporter, &exporter->out, TSDL_PAYLOAD, TSDL_PAYLOAD);
}

static void start(struct exporter *exporter)
{
	export_literal(&exporter->out, "{\"traceEvents\":[");
}

static void event(struct exporter *exporter, const struct activity_thread *thread)
{
	const struct export_thread *said = introduce(exporter, thread);

	if (!said)
		return;
	open_event(exporter, "i", said->pid, thread->tid);
	put_time_and_name(&exporter->out, since_origin(exporter, exporter->item->time),
			  export_event_name(exporter->item));
	put_fields(exporter);
	export_literal(&exporter->out, ",\"s\":\"t\"}");
}

static void loss(struct exporter *exporter)
{
	open_event(exporter, "i", 0, 0);
	put_time_and_name(&exporter->out, since_origin(exporter, exporter->item->time),
			  export_loss_name(exporter->item));
	export_literal(&exporter->out, ",\"args\":{");
	export_json_loss(&exporter->out, exporter->item);
	export_literal(&exporter->out, "},\"s\":\"g\"}");
}

static void edge(struct exporter *exporter, const struct activity_slice *slice, bool is_end)
{
	struct export_thread *said = introduce(exporter, slice->thread);
	bool is_new;

	if (!said)
		return;

	const bool is_first = !(said->lanes & 1U << slice->kind);
	const unsigned lane = export_lane(said, slice->kind, &is_new);
	int64_t time = since_origin(exporter, is_end ? slice->end : slice->start);
	int64_t *latest = &said->latest[slice->kind];

	if (is_new)
		name_lane(exporter, said, slice->thread, slice->kind);
	/* speedscope goes by time alone, and guesses the order of edges that share one. */
	if (!is_first && time <= *latest)
		time = *latest + (*latest < INT64_MAX);
	*latest = time;
	open_event(exporter, is_end ? "E" : "B", said->pid, lane_id(slice->thread, lane));
	put_time_and_name(&exporter->out, time, activity_name(exporter->activity, slice->name));
	if (export_edge_has_fields(exporter, slice, is_end))
		put_fields(exporter);
	else if (is_end && slice->is_unbalanced)
		export_literal(&exporter->out, ",\"args\":{\"unbalanced\":true}");
	export_literal(&exporter->out, "}");
}

static bool finish(struct exporter *exporter, struct error *error)
{
	(void)error;
	export_literal(&exporter->out,
		       "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"origin_ns\":\"");
	export_signed(&exporter->out, exporter->origin);
	export_literal(&exporter->out, "\"}}\n");
	return true;
}

const struct export_format export_chrome = {
	.name = "chrome",
	.has_slices = true,
	.start = start,
	.event = event,
	.loss = loss,
	.edge = edge,
	.finish = finish,
};
