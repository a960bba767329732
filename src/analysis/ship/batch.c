#include "analysis/ship/batch.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/os.h"

#define STAGE "furrow_batch"

enum {
	MAX_BYTES = 32 << 20,
	/* Current servers refuse an insert into more than 100 partitions. */
	MAX_PARTITIONS = 64,
	TURN_WAIT_MS = 50,
	/* ClickHouse's numbers for failures. */
	UPLOAD_IS_CUT_OFF = 33,
	UNKNOWN_TABLE = 60,
	SAME_ID_IS_RUNNING = 216,
	SESSION_IS_LOCKED = 373,
};

struct delivery {
	const struct ship_batch *batch;
	struct ship_client *client;
	const struct ship_schema *schema;
	struct buffer sql, reply;
	char session[48], lock[48];
	uint64_t present;
	bool has_counted;
};

bool ship_batch_has_room(const struct ship_batch *batch, const struct ship_ledger *ledger,
			 int64_t time)
{
	if (!batch->rows)
		return true;
	if (batch->data.size >= MAX_BYTES || batch->host != ledger->host)
		return false;
	if (batch->streams[batch->stream_count - 1] != ledger->stream) {
		/* A stream that comes again may be a copy, and a batch must not hold a key twice.
		 */
		for (size_t i = 0; i < batch->stream_count; i++)
			if (batch->streams[i] == ledger->stream)
				return false;
		if (batch->stream_count == SHIP_BATCH_STREAMS)
			return false;
	}
	return ship_schema_partition(LARGER(time, batch->latest)) -
		       ship_schema_partition(SMALLER(time, batch->earliest)) <
	       MAX_PARTITIONS;
}

static bool precedes(struct ship_place a, struct ship_place b)
{
	return a.time < b.time || (a.time == b.time && a.seq < b.seq);
}

bool ship_batch_add(struct ship_batch *batch, const struct ship_ledger *ledger,
		    struct ship_rows *rows, const struct ctf_item *item)
{
	const uint64_t key = ledger->stream + ledger->seq +
			     (batch->table == SHIP_EVENTS ? (uint64_t)item->time : 0);
	const struct ship_place place = { item->time, ledger->seq };

	if (!batch->rows++) {
		batch->host = ledger->host;
		batch->earliest = batch->latest = item->time;
		batch->first = place;
	}
	if (!batch->stream_count || batch->streams[batch->stream_count - 1] != ledger->stream) {
		batch->streams[batch->stream_count++] = ledger->stream;
		batch->last = place;
	}
	if (batch->stream_count == 1 && precedes(place, batch->first))
		batch->first = place;
	if (precedes(batch->last, place))
		batch->last = place;
	batch->earliest = SMALLER(batch->earliest, item->time);
	batch->latest = LARGER(batch->latest, item->time);
	batch->checksum += key * key;
	return ship_rows_append(rows, item, ledger->stream, ledger->seq, &batch->data);
}

void ship_batch_clear(struct ship_batch *batch)
{
	batch->data.size = batch->stream_count = 0;
	batch->rows = batch->checksum = 0;
}

bool ship_batch_numbers(const struct buffer *reply, uint64_t *numbers, size_t count,
			struct error *error)
{
	const char *at = reply->data ?: "";

	for (size_t i = 0; i < count; i++) {
		char *end;

		numbers[i] = strtoull(at, &end, 10);
		if (!isdigit((unsigned char)*at) || *end != (i + 1 < count ? '\t' : '\n'))
			return fail(error, SHIP_ERROR_TEMPORARY,
				    "the server's answer to a query is not the count asked for");
		at = end + 1;
	}
	return true;
}

/* Sends the statement in `sql`, and empties that for the next. */
static bool run(struct delivery *delivery, const char *setting, const struct buffer *body,
		struct error *error)
{
	const char *const settings[] = { delivery->session, "insert_distributed_sync=1", setting,
					 NULL };
	const struct ship_request request = { .query = delivery->sql.data,
					      .settings = settings,
					      .body = body ? body->data : NULL,
					      .body_size = body ? body->size : 0 };

	if (delivery->sql.failed)
		return fail_memory(error);
	delivery->sql.size = 0;
	return ship_client_request(delivery->client, &request, &delivery->reply, error);
}

static bool ask(struct delivery *delivery, uint64_t *numbers, size_t count, struct error *error)
{
	buffer_printf(&delivery->sql, " FORMAT TabSeparated");
	return run(delivery, NULL, NULL, error) &&
	       ship_batch_numbers(&delivery->reply, numbers, count, error);
}

static void put_bound(struct buffer *sql, uint64_t stream, char side, struct ship_place place)
{
	buffer_printf(sql,
		      " AND (stream != %" PRIu64 " OR time_ns %c %" PRId64 " OR (time_ns = %" PRId64
		      " AND seq %c= %" PRIu64 "))",
		      stream, side, place.time, place.time, side, place.seq);
}

/* The part of the table where the batch's rows belong, which the primary key finds. */
static void put_range(struct delivery *delivery)
{
	const struct ship_batch *batch = delivery->batch;
	struct buffer *sql = &delivery->sql;

	buffer_printf(sql, " FROM ");
	ship_schema_name(delivery->schema, batch->table, false, sql);
	for (size_t i = 0; i < batch->stream_count; i++)
		buffer_printf(sql, "%s%" PRIu64, i ? "," : " WHERE stream IN (", batch->streams[i]);
	buffer_printf(sql, ")");
	if (batch->table != SHIP_EVENTS)
		return;
	buffer_printf(sql, " AND time_ns >= %" PRId64 " AND time_ns <= %" PRId64, batch->earliest,
		      batch->latest);
	/* The first and the last stream go on in other batches. */
	put_bound(sql, batch->streams[0], '>', batch->first);
	put_bound(sql, batch->streams[batch->stream_count - 1], '<', batch->last);
}

static void put_missing(struct delivery *delivery)
{
	const char *key =
		delivery->batch->table == SHIP_EVENTS ? "stream, time_ns, seq" : "stream, seq";

	buffer_printf(&delivery->sql, " FROM " STAGE " WHERE (%s) NOT IN (SELECT %s", key, key);
	put_range(delivery);
	buffer_printf(&delivery->sql, ")");
}

/* Counts the rows in the batch's range, and sums their keys as ship_batch_add() does. */
static bool survey(struct delivery *delivery, uint64_t found[2], struct error *error)
{
	const char *key = delivery->batch->table == SHIP_EVENTS
				  ? "(stream + seq + toUInt64(time_ns))"
				  : "(stream + seq)";

	buffer_printf(&delivery->sql, "SELECT count(), sum(%s * %s)", key, key);
	put_range(delivery);
	return ask(delivery, found, 2, error);
}

static bool upload(struct delivery *delivery, struct error *error)
{
	const struct ship_batch *batch = delivery->batch;
	struct buffer *sql = &delivery->sql;
	uint64_t rows = 0;

	buffer_printf(sql, "CREATE TEMPORARY TABLE " STAGE " ENGINE = Memory AS SELECT ");
	ship_schema_columns(batch->table, sql);
	buffer_printf(sql, " FROM ");
	ship_schema_name(delivery->schema, batch->table, true, sql);
	buffer_printf(sql, " WHERE 0");
	if (!run(delivery, NULL, NULL, error))
		return false;
	buffer_printf(sql, "INSERT INTO " STAGE " FORMAT RowBinary");
	if (!run(delivery, NULL, &batch->data, error))
		return false;
	buffer_printf(sql, "SELECT count() FROM " STAGE);
	return ask(delivery, &rows, 1, error) &&
	       (rows == batch->rows ||
		fail(error, SHIP_ERROR_TEMPORARY,
		     "the server received %" PRIu64 " of %" PRIu64 " rows", rows, batch->rows));
}

/* Only for the report. What a failed attempt has inserted counts as sent. */
static bool count_present(struct delivery *delivery, struct error *error)
{
	uint64_t missing = 0;

	buffer_printf(&delivery->sql, "SELECT count()");
	put_missing(delivery);
	if (!ask(delivery, &missing, 1, error))
		return false;
	delivery->present = delivery->batch->rows - SMALLER(missing, delivery->batch->rows);
	delivery->has_counted = true;
	return true;
}

static bool commit(struct delivery *delivery, struct error *error)
{
	for (;;) {
		buffer_printf(&delivery->sql, "INSERT INTO ");
		ship_schema_name(delivery->schema, delivery->batch->table, false, &delivery->sql);
		buffer_printf(&delivery->sql, " (");
		ship_schema_columns(delivery->batch->table, &delivery->sql);
		buffer_printf(&delivery->sql, ") SELECT *");
		put_missing(delivery);
		/* A user's profile must not turn the lock or the check into something weaker. */
		buffer_printf(&delivery->sql, " SETTINGS skip_unavailable_shards = 0, "
					      "set_overflow_mode = 'throw'");
		if (run(delivery, delivery->lock, NULL, error))
			return true;
		if (ship_client_server_code(delivery->client) != SAME_ID_IS_RUNNING ||
		    !ship_pause(TURN_WAIT_MS, error))
			return false;
	}
}

static bool attempt(struct delivery *delivery, struct error *error)
{
	const struct ship_batch *batch = delivery->batch;
	uint64_t found[2] = { 0 };

	if (!survey(delivery, found, error))
		return false;
	if (found[0] == batch->rows && found[1] == batch->checksum) {
		if (!delivery->has_counted)
			delivery->present = batch->rows;
		return true;
	}
	delivery->has_counted |= !found[0];
	if (upload(delivery, error) && (delivery->has_counted || count_present(delivery, error)) &&
	    commit(delivery, error))
		return true;

	/* A restart takes the session's table away. If ours has gone, the next survey says so. */
	const int code = ship_client_server_code(delivery->client);

	if ((code == UNKNOWN_TABLE && strstr(error->message, STAGE)) || code == SESSION_IS_LOCKED ||
	    code == UPLOAD_IS_CUT_OFF)
		error->code = SHIP_ERROR_TEMPORARY;
	return false;
}

/* Frees the server's memory now. Failing that, the session's end does it within a minute. */
static void drop_stage(struct delivery *delivery)
{
	struct error ignored;

	buffer_printf(&delivery->sql, "DROP TEMPORARY TABLE IF EXISTS " STAGE);
	run(delivery, NULL, NULL, &ignored);
}

bool ship_batch_deliver(const struct ship_batch *batch, struct ship_client *client,
			const struct ship_schema *schema, uint64_t *present, struct error *error)
{
	struct delivery delivery = { .batch = batch, .client = client, .schema = schema };
	struct ship_backoff backoff = { 0 };
	bool done;

	/* One lock for each table and traced host, so that a fleet's shippers do not queue. */
	ship_schema_name(schema, batch->table, false, &delivery.sql);
	snprintf(delivery.lock, sizeof(delivery.lock), "query_id=furrow-%016" PRIx64,
		 hash_bytes(delivery.sql.data, delivery.sql.size) ^ batch->host);
	delivery.sql.size = 0;
	do {
		snprintf(delivery.session, sizeof(delivery.session),
			 "session_id=furrow-%016" PRIx64, os_unique_id());
		done = attempt(&delivery, error);
		if (delivery.has_counted && (done || ship_client_server_code(client)))
			drop_stage(&delivery);
	} while (!done && ship_client_back_off(client, &backoff, error) &&
		 ship_batch_settle(client, schema, error));
	buffer_free(&delivery.sql);
	buffer_free(&delivery.reply);
	*present = delivery.present;
	return done;
}

/* A shard's part of an insert has an id of its own, and may outlive the statement with the lock. */
bool ship_batch_settle(struct ship_client *client, const struct ship_schema *schema,
		       struct error *error)
{
	const uint64_t start = os_monotonic_ns();
	AUTO_BUFFER struct buffer sql = { 0 }, reply = { 0 };

	while (schema->cluster) {
		uint64_t running = 0;

		sql.size = 0;
		buffer_printf(&sql, "SELECT count() FROM cluster(");
		ship_schema_literal(schema->cluster, &sql);
		buffer_printf(&sql, ", system.processes) WHERE query LIKE 'INSERT%%_local%%' AND "
				    "position(query, ");
		ship_schema_literal(schema->table, &sql);
		buffer_printf(&sql, ") > 0 AND elapsed * 1000 >= %" PRIu64 " FORMAT TabSeparated",
			      (os_monotonic_ns() - start) / NS_PER_MS);
		if (sql.failed)
			return fail_memory(error);
		if (!ship_client_insist(client, &(struct ship_request){ .query = sql.data }, &reply,
					error) ||
		    !ship_batch_numbers(&reply, &running, 1, error))
			return false;
		if (!running)
			break;
		if (!ship_pause(TURN_WAIT_MS, error))
			return false;
	}
	return true;
}
