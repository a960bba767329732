#include "analysis/export/format.h"

#include <poll.h>

enum {
	SPILL_SIZE = 256 * KIB,
	/* Viewers know one host, so the pids of each are this far from the last's, in 31 bits. */
	HOST_STEP = 10000000,
	HOST_STEPS = 200,
};

const struct export_format *const export_formats[] = {
	&export_perfetto, &export_chrome, &export_folded, &export_jsonl, &export_csv, NULL,
};

const char *const export_lanes[ACTIVITY_KINDS] = {
	[ACTIVITY_FUNCTION] = "functions",   [ACTIVITY_SPAN] = "spans",
	[ACTIVITY_SYSCALL] = "system calls", [ACTIVITY_OFF_CPU] = "off the CPU",
	[ACTIVITY_LOCK] = "lock waits",
};

static void flush(struct exporter *exporter)
{
	struct buffer *out = &exporter->out;

	for (size_t done = 0; done < out->size && !exporter->write_error && !out->failed;) {
		const ssize_t size = write(exporter->fd, out->data + done, out->size - done);

		if (size >= 0)
			done += size;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ exporter->fd, POLLOUT, 0 }, 1, -1);
		else if (errno != EINTR)
			exporter->write_error = errno;
	}
	out->size = 0;
}

void export_spill(struct exporter *exporter)
{
	if (exporter->out.size >= SPILL_SIZE)
		flush(exporter);
}

static bool check(const struct exporter *exporter, struct error *error)
{
	if (exporter->out.failed || exporter->scratch.failed)
		return fail_memory(error);
	if (LIKELY(!exporter->write_error))
		return true;
	errno = exporter->write_error;
	return fail_errno(error, "cannot write to %s", exporter->destination);
}

void *export_entry(struct exporter *exporter, struct buffer *table, size_t index, size_t size)
{
	const size_t end = (index + 1) * size;

	if (UNLIKELY(end > table->size)) {
		if (!buffer_reserve(table, end - table->size)) {
			exporter->out.failed = true;
			return NULL;
		}
		memset(table->data + table->size, 0, end - table->size);
		table->size = end;
	}
	return table->data + index * size;
}

struct export_thread *export_thread(struct exporter *exporter, const struct activity_thread *thread,
				    bool *is_news)
{
	struct export_thread *said =
		export_entry(exporter, &exporter->threads, thread->number, sizeof(*said));

	if (!said)
		return NULL;
	*is_news = !said->is_known || memcmp(said->name, thread->name, sizeof(said->name)) != 0 ||
		   memcmp(said->process_name, thread->process_name, sizeof(said->name)) != 0;
	if (*is_news) {
		if (!TAKE(said->is_known, true))
			said->pid = (int64_t)((uint64_t)(thread->pid ?: thread->tid) +
					      (uint64_t)(thread->host % HOST_STEPS) * HOST_STEP);
		memcpy(said->name, thread->name, sizeof(said->name));
		memcpy(said->process_name, thread->process_name, sizeof(said->process_name));
	}
	return said;
}

unsigned export_lane(struct export_thread *thread, enum activity_kind kind, bool *is_new)
{
	const uint8_t bit = 1U << kind;

	if (!thread->own_lane && (kind == ACTIVITY_FUNCTION || kind == ACTIVITY_SPAN))
		thread->own_lane = bit;
	*is_new = !((thread->lanes | thread->own_lane) & bit);
	thread->lanes |= bit;
	return thread->own_lane == bit ? 0 : kind + 1;
}

bool export_edge_has_fields(const struct exporter *exporter, const struct activity_slice *slice,
			    bool is_end)
{
	const struct ctf_item *item = exporter->item;

	if (slice->kind == ACTIVITY_FUNCTION || slice->kind == ACTIVITY_OFF_CPU || !item ||
	    item->kind != CTF_ITEM_EVENT || (is_end && slice->is_unbalanced))
		return false;

	const struct ctf_field *fields = item->cursor->event->scopes[TSDL_PAYLOAD];

	return fields && fields->span > 1 && item->time == (is_end ? slice->end : slice->start);
}

static void take_edge(struct exporter *exporter, const struct activity_slice *slice, bool is_end)
{
	exporter->has_edge |= !is_end || !slice->is_unbalanced;
	exporter->format->edge(exporter, slice, is_end);
	export_spill(exporter);
}

static void take_begin(void *exporter, const struct activity_slice *slice)
{
	take_edge(exporter, slice, false);
}

static void take_end(void *exporter, const struct activity_slice *slice)
{
	take_edge(exporter, slice, true);
}

struct exporter *export_new(const struct export_format *format, const struct ctf_reader *reader,
			    int fd, const char *destination, struct error *error)
{
	AUTO_EXPORTER struct exporter *exporter = calloc(1, sizeof(*exporter));
	const struct activity_options options = { .begin = format->edge ? take_begin : NULL,
						  .end = format->edge ? take_end : NULL,
						  .context = exporter,
						  .without_slices = !format->has_slices };
	const size_t count = ctf_reader_inputs(reader);

	if (!exporter || !(exporter->inputs = calloc(count + 1, sizeof(*exporter->inputs)))) {
		fail_memory(error);
		return NULL;
	}
	exporter->format = format;
	exporter->fd = fd;
	exporter->destination = destination;
	exporter->input_count = count;
	for (size_t i = 0; i < count; i++) {
		const struct tsdl_value *host =
			tsdl_environment(ctf_reader_input(reader, i)->schema, "hostname");

		exporter->inputs[i].host = host ? host->text : NULL;
	}
	if (!(exporter->activity = activity_new(reader, &options, error)))
		return NULL;
	if (format->start)
		format->start(exporter);
	return TAKE(exporter, NULL);
}

void export_free(struct exporter **exporter)
{
	struct exporter *old = TAKE(*exporter, NULL);

	if (!old)
		return;
	activity_free(&old->activity);
	for (size_t i = 0; i < old->input_count; i++)
		buffer_free(&old->inputs[i].classes);
	free(old->inputs);
	buffer_free(&old->out);
	buffer_free(&old->scratch);
	buffer_free(&old->threads);
	buffer_free(&old->names);
	free(old);
}

bool export_item(struct exporter *exporter, const struct ctf_item *item, struct error *error)
{
	const struct export_format *format = exporter->format;

	if (!TAKE(exporter->item, item))
		exporter->origin = item->time;
	exporter->has_edge = false;

	const struct activity_event *event = activity_feed(exporter->activity, item);

	if (!event)
		return fail_memory(error);
	if (item->kind == CTF_ITEM_EVENT) {
		const bool is_edge = exporter->has_edge &&
				     (event->role == ACTIVITY_BEGIN || event->role == ACTIVITY_END);

		exporter->tally.events++;
		if (format->event && !is_edge)
			format->event(exporter, event->thread);
	} else {
		exporter->tally.losses++;
		if (format->loss)
			format->loss(exporter);
	}
	export_spill(exporter);
	return check(exporter, error);
}

bool export_learn(struct exporter *exporter, const struct ctf_item *item, struct error *error)
{
	return activity_feed(exporter->activity, item) || fail_memory(error);
}

bool export_finish(struct exporter *exporter, struct error *error)
{
	exporter->item = NULL;
	if (!activity_finish(exporter->activity))
		return fail_memory(error);
	if (exporter->format->finish && !exporter->format->finish(exporter, error))
		return false;
	flush(exporter);
	return check(exporter, error);
}

const struct export_tally *export_tally(const struct exporter *exporter)
{
	return &exporter->tally;
}

const struct activity_summary *export_summary(const struct exporter *exporter)
{
	return activity_summary(exporter->activity);
}
