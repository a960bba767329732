/* Makes the tables, and fills one batch while threads deliver those before. */
#include "analysis/ship/shipper.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "analysis/ship/batch.h"

enum {
	/* The server parses an upload on one core, and meanwhile can store the one before. */
	LANES = 2
};

struct shipper {
	struct ship_client *client, *twin;
	struct shipper_options options;
	struct ship_schema schema;
};

/* While `is_busy`, all but that and `thread` belongs to the thread. */
struct lane {
	struct ship_client *client;
	const struct ship_schema *schema;
	struct ship_batch batch;
	uint64_t present;
	struct error failure;
	bool delivered, is_busy;
	pthread_t thread;
};

/* One call of shipper_ship(). */
struct shipment {
	struct shipper *shipper;
	struct ctf_reader *reader;
	struct ship_rows rows;
	struct ship_ledger ledger;
	struct ship_progress progress;
	bool has_gaps;
	struct ship_batch filling[SHIP_TABLES];
	struct lane lanes[LANES];
	size_t turn;
};

static bool insist(struct ship_client *client, struct buffer *sql, struct buffer *reply,
		   struct error *error)
{
	if (sql->failed)
		return fail_memory(error);
	sql->size = 0;
	return ship_client_insist(client, &(struct ship_request){ .query = sql->data }, reply,
				  error);
}

static bool create_tables(struct ship_client *client, const struct ship_schema *schema,
			  struct error *error)
{
	AUTO_BUFFER struct buffer sql = { 0 }, reply = { 0 };
	uint64_t is_whole = 0;

	ship_schema_describe(schema, &sql);
	if (!insist(client, &sql, &reply, error) ||
	    !ship_schema_check(schema, reply.data ?: "", error))
		return false;
	/* Even IF NOT EXISTS needs the right to create, which a loader need not have. */
	ship_schema_is_whole(schema, &sql);
	if (!insist(client, &sql, &reply, error) ||
	    !ship_batch_numbers(&reply, &is_whole, 1, error))
		return false;
	for (unsigned i = 0; !is_whole && i < SHIP_SCHEMA_STATEMENTS; i++)
		if (ship_schema_create(schema, i, &sql) && !insist(client, &sql, NULL, error))
			return false;
	return true;
}

static bool check_cluster(struct shipper *shipper, struct error *error)
{
	AUTO_BUFFER struct buffer sql = { 0 }, reply = { 0 };
	uint64_t servers = 0;

	buffer_printf(&sql, "SELECT count() FROM system.clusters WHERE cluster = ");
	ship_schema_literal(shipper->schema.cluster, &sql);
	buffer_printf(&sql, " FORMAT TabSeparated");
	return insist(shipper->client, &sql, &reply, error) &&
	       ship_batch_numbers(&reply, &servers, 1, error) &&
	       (servers ||
		fail(error, SHIP_ERROR_REFUSED,
		     "the server has no cluster \"%s\"; system.clusters lists those it has",
		     shipper->schema.cluster));
}

static bool check_shards(struct shipper *shipper, struct error *error)
{
	AUTO_BUFFER struct buffer sql = { 0 }, reply = { 0 };
	uint64_t counts[2] = { 0 };

	/* Through the Distributed table, a missing table would look like a shard that is down. */
	buffer_printf(&sql, "SELECT countIf(name = concat(");
	ship_schema_literal(shipper->schema.table, &sql);
	buffer_printf(&sql, ", '_local') AND database = ");
	ship_schema_literal(shipper->schema.database, &sql);
	buffer_printf(&sql, "), countIf(name = 'one' AND database = 'system') FROM cluster(");
	ship_schema_literal(shipper->schema.cluster, &sql);
	buffer_printf(&sql, ", system.tables) FORMAT TabSeparated");
	return insist(shipper->client, &sql, &reply, error) &&
	       ship_batch_numbers(&reply, counts, 2, error) &&
	       (counts[0] >= counts[1] ||
		fail(error, SHIP_ERROR_REFUSED,
		     "only %" PRIu64 " of the %" PRIu64 " shards of \"%s\" have the tables; "
		     "to create them, give --clickhouse the URL of every server, with commas",
		     counts[0], counts[1], shipper->schema.cluster));
}

struct shipper *shipper_open(struct ship_client *client, const struct shipper_options *options,
			     struct error *error)
{
	AUTO_SHIPPER struct shipper *shipper = malloc(sizeof(*shipper));

	if (!shipper) {
		fail_memory(error);
		return NULL;
	}
	*shipper = (struct shipper){
		.client = client,
		.options = *options,
		.schema = { .database = options->database,
			    .table = options->table,
			    .cluster = options->cluster },
	};
	if ((options->cluster && !check_cluster(shipper, error)) ||
	    !create_tables(client, &shipper->schema, error))
		return NULL;
	for (size_t i = 0; i < options->peer_count; i++)
		if (!create_tables(options->peers[i], &shipper->schema, error))
			return NULL;
	if (options->cluster &&
	    !(check_shards(shipper, error) && ship_batch_settle(client, &shipper->schema, error)))
		return NULL;
	shipper->twin = ship_client_twin(client, error);
	return shipper->twin ? TAKE(shipper, NULL) : NULL;
}

void shipper_close(struct shipper **shipper)
{
	if (*shipper)
		ship_client_free((*shipper)->twin);
	free(TAKE(*shipper, NULL));
}

static void note_gap(void *context, const char *sentence)
{
	struct shipment *shipment = context;
	const struct shipper_options *options = &shipment->shipper->options;

	shipment->has_gaps = true;
	if (options->notice)
		options->notice(options->context, sentence);
}

static void report(struct shipment *shipment)
{
	const struct shipper_options *options = &shipment->shipper->options;
	struct ship_progress *progress = &shipment->progress;

	ctf_reader_progress(shipment->reader, &progress->bytes_done, &progress->bytes_total);
	if (options->progress)
		options->progress(options->context, progress);
}

static void *deliver(void *context)
{
	struct lane *lane = context;

	lane->delivered = ship_batch_deliver(&lane->batch, lane->client, lane->schema,
					     &lane->present, &lane->failure);
	return NULL;
}

static bool await_lane(struct shipment *shipment, struct lane *lane, struct error *error)
{
	if (!TAKE(lane->is_busy, false))
		return true;
	pthread_join(lane->thread, NULL);
	if (!lane->delivered) {
		*error = lane->failure;
		return false;
	}
	shipment->progress.rows_present += lane->present;
	shipment->progress.rows_sent += lane->batch.rows - lane->present;
	report(shipment);
	return true;
}

static bool await_delivery(struct shipment *shipment, struct error *error)
{
	bool delivered = true;

	for (size_t i = 0; i < LANES; i++)
		delivered &= await_lane(shipment, &shipment->lanes[i], error);
	return delivered;
}

static bool dispatch(struct shipment *shipment, struct ship_batch *batch, struct error *error)
{
	if (!batch->rows)
		return true;

	struct lane *lane = &shipment->lanes[shipment->turn++ % LANES];

	if (!await_lane(shipment, lane, error))
		return false;

	const struct buffer spare = lane->batch.data;

	lane->batch = *batch;
	batch->data = spare;
	ship_batch_clear(batch);
	errno = pthread_create(&lane->thread, NULL, deliver, lane);
	lane->is_busy = !errno;
	return lane->is_busy || fail_errno(error, "cannot start a thread");
}

/*
 * A packet says how many events its stream has lost so far. Where a chunk is read without those
 * before it, the server knows how many of them have been told already.
 */
static bool count_new_loss(struct shipment *shipment, struct ctf_item *loss, struct error *error)
{
	const uint64_t total = loss->cursor->head[TSDL_DISCARDED].value;
	AUTO_BUFFER struct buffer sql = { 0 }, reply = { 0 };
	uint64_t told = 0;

	buffer_printf(&sql, "SELECT sum(events) FROM ");
	ship_schema_name(&shipment->shipper->schema, SHIP_LOSS, false, &sql);
	buffer_printf(&sql,
		      " WHERE stream = %" PRIu64 " AND time_ns <= %" PRId64 " FORMAT TabSeparated",
		      shipment->ledger.stream, loss->time);
	if (!await_delivery(shipment, error) ||
	    !insist(shipment->shipper->client, &sql, &reply, error) ||
	    !ship_batch_numbers(&reply, &told, 1, error))
		return false;
	loss->count = total - SMALLER(told, total);
	return true;
}

static bool take(struct shipment *shipment, const struct ctf_item *item, struct error *error)
{
	struct ship_batch *batch = &shipment->filling[ship_rows_table(item)];
	struct ship_ledger *ledger = &shipment->ledger;
	struct ctf_item loss;

	if (!ship_ledger_enter(ledger, &shipment->rows, item))
		return fail_memory(error);
	if (UNLIKELY(item->kind == CTF_ITEM_LOST_EVENTS && !item->count)) {
		loss = *item;
		item = &loss;
		if (!count_new_loss(shipment, &loss, error))
			return false;
		if (!loss.count)
			return true;
	}
	if (UNLIKELY(!ship_batch_has_room(batch, ledger, item->time)) &&
	    !dispatch(shipment, batch, error))
		return false;
	return ship_batch_add(batch, ledger, &shipment->rows, item) || fail_memory(error);
}

static bool ship_all(struct shipment *shipment, struct error *error)
{
	for (const struct ctf_item *item; (item = ctf_reader_next(shipment->reader, error));)
		if (!take(shipment, item, error))
			return false;
	if (error->code || !dispatch(shipment, &shipment->filling[SHIP_EVENTS], error) ||
	    !dispatch(shipment, &shipment->filling[SHIP_LOSS], error) ||
	    !await_delivery(shipment, error))
		return false;
	if (shipment->rows.cut) {
		char sentence[128];

		snprintf(sentence, sizeof(sentence),
			 "the rows of %" PRIu64 " events lack values, malformed or too many",
			 shipment->rows.cut);
		note_gap(shipment, sentence);
	}
	return true;
}

bool shipper_ship(struct shipper *shipper, const char *const *paths, size_t count,
		  struct ship_result *result, struct error *error)
{
	AUTO_FREE struct shipment *shipment = calloc(1, sizeof(*shipment));
	const struct ctf_read_options options = { .unmerged = true,
						  .skipped = note_gap,
						  .context = shipment };
	struct error later;

	*result = (struct ship_result){ 0 };
	if (!shipment)
		return fail_memory(error);
	shipment->shipper = shipper;
	shipment->filling[SHIP_LOSS].table = SHIP_LOSS;
	for (size_t i = 0; i < LANES; i++) {
		shipment->lanes[i].client = i ? shipper->twin : shipper->client;
		shipment->lanes[i].schema = &shipper->schema;
	}
	shipment->reader = ctf_reader_open(paths, count, &options, error);

	const bool done = shipment->reader && ship_all(shipment, error);

	await_delivery(shipment, &later);
	*result = (struct ship_result){ .rows_sent = shipment->progress.rows_sent,
					.rows_present = shipment->progress.rows_present,
					.complete = done && !shipment->has_gaps };
	for (size_t i = 0; i < SHIP_TABLES; i++)
		buffer_free(&shipment->filling[i].data);
	for (size_t i = 0; i < LANES; i++)
		buffer_free(&shipment->lanes[i].batch.data);
	ship_rows_free(&shipment->rows);
	ctf_reader_close(&shipment->reader);
	return done;
}
