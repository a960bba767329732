#include "drain/snapshot.h"

enum {
	/* How finely a limited snapshot is cut: in about this many steps, of at least this size. */
	SEGMENTS = 256,
	SMALLEST_SEGMENT = 64,
	/* A record is never this many times as large as its event, hidden fields apart. */
	MOST_SHRINKAGE = 16,
	/* The most that an event can add to a stream beside its fields. */
	EVENT_OVERHEAD = sizeof(struct ctf_packet_header) + CTF_EXTENDED_HEADER,
};

/* What a limited snapshot takes from one ring. */
struct share {
	struct source *source;
	struct lane *lane;
	uint64_t largest_event;
	uint64_t bytes;
	uint64_t reach;
};

/* Consecutive events of one ring. */
struct segment {
	struct share *share;
	uint64_t end_time;
	uint64_t bytes;
	uint64_t reach;
};

struct survey {
	struct inspector inspector;
	const struct ctf_packer *packer;
	uint64_t segment_size;
	struct segment open;
	uint64_t opened_at;
	struct buffer segments;
};

static void close_segment(struct survey *survey)
{
	survey->open.bytes = ctf_packer_bytes(survey->packer) - survey->opened_at;
	if (survey->open.reach)
		buffer_append(&survey->segments, &survey->open, sizeof(survey->open));
	survey->open.reach = 0;
	survey->opened_at = ctf_packer_bytes(survey->packer);
}

static bool measure_event(struct inspector *inspector, const struct inspected *event)
{
	struct survey *survey = (struct survey *)inspector;
	struct share *share = survey->open.share;

	if (ctf_packer_bytes(survey->packer) - survey->opened_at >= survey->segment_size)
		close_segment(survey);
	survey->open.reach = survey->open.reach ?: event->behind_head;
	survey->open.end_time = event->time;
	share->largest_event = LARGER(share->largest_event, event->event_size);
	return true;
}

static int newest_first(const void *left, const void *right)
{
	const struct segment *a = left, *b = right;

	if (a->end_time != b->end_time)
		return a->end_time > b->end_time ? -1 : 1;
	return (a->reach > b->reach) - (a->reach < b->reach);
}

static uint64_t metadata_size(const struct schema *schema)
{
	AUTO_BUFFER struct buffer text = { 0 };

	ctf_metadata_render(&schema->metadata, &text);
	return text.size;
}

/* Packets fall differently when a stream starts elsewhere, and its loss needs two of its own. */
static uint64_t slack(const struct share *share)
{
	return SMALLER(2 * share->largest_event, CTF_PAGE) + 4 * EVENT_OVERHEAD;
}

/* Gives out `room` from the newest segment back. Returns the time of the newest event left out. */
static uint64_t share_out(struct segment *segments, size_t count, uint64_t room)
{
	/* Events matter more than the limit does, when there are so many classes. */
	uint64_t metadata_room = room / 2;

	if (count)
		qsort(segments, count, sizeof(*segments), newest_first);
	for (const struct segment *segment = segments; segment < segments + count; segment++) {
		struct share *share = segment->share;
		struct schema *schema = share->source->schema;
		const uint64_t bytes = segment->bytes + (share->bytes ? 0 : slack(share));
		const uint64_t metadata = schema->in_snapshot ? 0 : metadata_size(schema);
		const uint64_t counted = SMALLER(metadata, metadata_room);

		if (bytes + counted > room)
			return segment->end_time;
		room -= bytes + counted;
		metadata_room -= counted;
		share->bytes += bytes;
		share->reach = LARGER(share->reach, segment->reach);
		schema->in_snapshot = true;
	}
	return 0;
}

static bool plan(struct drain *drain, struct share *shares, size_t count, uint64_t max_size,
		 uint64_t *cut_time)
{
	struct survey survey = { .inspector = { .admit = measure_event },
				 .packer = &drain->packer,
				 .segment_size = LARGER(max_size / SEGMENTS, SMALLEST_SEGMENT),
				 .opened_at = ctf_packer_bytes(&drain->packer) };
	const uint64_t reach = SMALLER(max_size, RING_MAX_SIZE) * MOST_SHRINKAGE;

	for (struct share *share = shares; share < shares + count; share++) {
		share->source->schema->in_snapshot = false;
		survey.open.share = share;
		drain_copy(drain, share->source, share->lane,
			   (struct copy_order){ NULL, reach, &survey.inspector });
		close_segment(&survey);
	}

	AUTO_BUFFER struct buffer segments = survey.segments;
	*cut_time =
		share_out((void *)segments.data, segments.size / sizeof(struct segment), max_size);
	return !segments.failed;
}

/* Writers may have gone on since the plan was made: then the same amount of newer events is taken.
 */
struct limit {
	struct inspector inspector;
	const struct ctf_packer *packer;
	uint64_t cut_time;
	uint64_t reach;
	uint64_t end_bytes;
};

static bool within_limit(struct inspector *inspector, const struct inspected *event)
{
	const struct limit *limit = (const struct limit *)inspector;

	return event->time > limit->cut_time && event->behind_head <= limit->reach &&
	       ctf_packer_bytes(limit->packer) + event->event_size + 3 * EVENT_OVERHEAD <=
		       limit->end_bytes;
}

struct snapshot {
	struct drain *drain;
	struct ctf_folder folder, kernel_folder;
	struct share *shares;
	size_t share_count;
	bool limited;
	uint64_t cut_time;
	uint64_t recorded;
};

static void write_share(struct snapshot *snapshot, const struct share *share,
			struct ctf_trace *trace)
{
	struct drain *drain = snapshot->drain;
	struct limit limit = { { .admit = within_limit },
			       &drain->packer,
			       snapshot->cut_time,
			       share->reach,
			       ctf_packer_bytes(&drain->packer) + share->bytes };
	struct copy_order order = { trace, UINT64_MAX, NULL };

	if (snapshot->limited && !share->bytes)
		return;
	if (snapshot->limited)
		order = (struct copy_order){ trace, share->reach, &limit.inspector };

	const uint64_t recorded = drain_copy(drain, share->source, share->lane, order);
	share->source->channel->tally.recorded += recorded;
	snapshot->recorded += recorded;
}

/* With `even_empty`, it gets its metadata all the same. */
static void write_schema(struct snapshot *snapshot, struct schema *schema, bool even_empty)
{
	__attribute__((cleanup(ctf_trace_free))) struct ctf_trace trace;
	struct error *error = &snapshot->drain->output_error;

	if (!ctf_trace_init(&trace, &schema->metadata,
			    schema->key.kernel ? &snapshot->kernel_folder : &snapshot->folder,
			    schema->subpath)) {
		fail_memory(error);
		return;
	}
	for (size_t i = 0; i < snapshot->share_count; i++)
		if (snapshot->shares[i].source->schema == schema)
			write_share(snapshot, &snapshot->shares[i], &trace);
	if (even_empty)
		ctf_trace_sync(&trace, error);
	ctf_trace_seal(&trace);
}

/* A snapshot without any event should still read. */
static void write_schemas(struct snapshot *snapshot, struct schema *schemas)
{
	struct schema *kernel = NULL, *last_user = NULL;

	LIST_FOR_EACH(schema, schemas)
		*(schema->key.kernel ? &kernel : &last_user) = schema;
	LIST_FOR_EACH(schema, schemas)
		if (schema != kernel)
			write_schema(snapshot, schema,
				     schema == last_user && !snapshot->folder.path);
	if (kernel)
		write_schema(snapshot, kernel, !snapshot->limited || !last_user);
	else
		ctf_folder_make(&snapshot->folder, &snapshot->drain->output_error);
}

bool snapshot_take(struct sources *sources, struct drain *drain, const char *path,
		   struct ctf_sink *sink, uint64_t max_size, uint64_t *recorded,
		   struct error *error)
{
	struct snapshot snapshot = { .drain = drain, .limited = max_size };
	AUTO_BUFFER struct buffer shares = { 0 };

	LIST_FOR_EACH(source, sources->first)
		LIST_FOR_EACH(lane, source->lanes)
			buffer_append(&shares, &(struct share){ .source = source, .lane = lane },
				      sizeof(struct share));
	snapshot.shares = (void *)shares.data;
	snapshot.share_count = shares.size / sizeof(struct share);
	if (shares.failed ||
	    (max_size && !plan(snapshot.drain, snapshot.shares, snapshot.share_count, max_size,
			       &snapshot.cut_time)) ||
	    !ctf_folder_init(&snapshot.folder, NULL, "%s/" CHUNK_FOLDER, path))
		return fail_memory(error);
	if (!ctf_folder_init(&snapshot.kernel_folder, NULL, "%s/" KERNEL_FOLDER, path)) {
		ctf_folder_free(&snapshot.folder);
		return fail_memory(error);
	}

	snapshot.folder.sink = snapshot.kernel_folder.sink = sink;
	write_schemas(&snapshot, sources->schemas);
	ctf_folder_free(&snapshot.kernel_folder);
	ctf_folder_free(&snapshot.folder);
	*recorded = snapshot.recorded;
	*error = snapshot.drain->output_error;
	snapshot.drain->output_failing = false;
	return !TAKE(snapshot.drain->output_error.code, NULL);
}
