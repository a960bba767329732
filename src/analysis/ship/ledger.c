/* Keys are stored in the server's tables, so how they are made is part of the schema's version. */
#include "analysis/ship/ledger.h"

#include "base/hash.h"

static uint64_t combine(uint64_t hash, uint64_t value)
{
	uint8_t bytes[16] = { 0 };

	for (unsigned i = 0; i < 8; i++) {
		bytes[i] = (uint8_t)(hash >> 8 * i);
		bytes[8 + i] = (uint8_t)(value >> 8 * i);
	}
	hash = hash_bytes(bytes, sizeof(bytes));
	/* Shards go by the low bits, which FNV mixes least. */
	return hash ^ hash >> 32;
}

static uint64_t head_value(const struct ctf_item *item, enum tsdl_role role)
{
	const struct ctf_mark *mark = &item->cursor->head[role];

	return mark->type ? mark->value : 0;
}

static bool name_stream(struct ship_rows *rows, const struct ctf_item *item, uint64_t *stream)
{
	const struct tsdl *schema = item->input->schema;
	const struct ctf_mark *head = item->cursor->head;
	const char *name = strrchr(item->file, '/') + 1;
	AUTO_BUFFER struct buffer row = { 0 };

	/* Only its content tells a trace without a UUID from another. */
	if (!schema->has_uuid && !ship_rows_append(rows, item, 0, 0, &row))
		return false;
	*stream = schema->has_uuid ? hash_bytes(schema->uuid, TSDL_UUID_SIZE)
				   : hash_bytes(row.data, row.size);
	*stream = combine(*stream, head_value(item, TSDL_STREAM));
	*stream = combine(*stream, head[TSDL_INSTANCE].type && head[TSDL_BEGIN].type
					   ? head[TSDL_INSTANCE].value
					   : hash_bytes(name, strlen(name)));
	return true;
}

static bool enter_file(struct ship_ledger *ledger, struct ship_rows *rows,
		       const struct ctf_item *item)
{
	const struct tsdl_value *host = tsdl_environment(item->input->schema, "hostname");
	uint64_t stream;

	if (!name_stream(rows, item, &stream))
		return false;
	/* Counting on gives the rest the keys that it would have in this file alone. */
	if (item->file_overlaps && ledger->file && ledger->stream == stream) {
		ledger->file = item->file;
		return true;
	}
	*ledger = (struct ship_ledger){
		.stream = stream,
		.host = host && host->text ? hash_bytes(host->text, strlen(host->text)) : 0,
		.file = item->file,
	};
	return true;
}

/*
 * `seq` counts the events of one time. Those with which a file goes on from another may have the
 * time of that one's last, so they count from a number that no earlier file has reached.
 */
static uint64_t first_tie(const struct ship_ledger *ledger, const struct ctf_item *item)
{
	if (ledger->has_event || item->cursor->time != head_value(item, TSDL_BEGIN))
		return 0;
	return head_value(item, TSDL_SEQUENCE_NUMBER) << 32;
}

bool ship_ledger_enter(struct ship_ledger *ledger, struct ship_rows *rows,
		       const struct ctf_item *item)
{
	if (UNLIKELY(item->file != ledger->file) && !enter_file(ledger, rows, item))
		return false;
	if (UNLIKELY(item->kind != CTF_ITEM_EVENT)) {
		/* A packet tells of each kind of loss at most once. */
		ledger->seq = combine(combine(head_value(item, TSDL_BEGIN),
					      head_value(item, TSDL_SEQUENCE_NUMBER)),
				      item->kind == CTF_ITEM_LOST_PACKETS);
		return true;
	}
	ledger->tie = ledger->has_event && item->time == ledger->time ? ledger->tie + 1
								      : first_tie(ledger, item);
	ledger->seq = ledger->tie;
	ledger->time = item->time;
	ledger->has_event = true;
	return true;
}
