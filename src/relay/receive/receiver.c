#include "relay/receive/receiver.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "base/util.h"
#include "relay/receive/inbox.h"
#include "relay/wire.h"

enum {
	GREETING_MS = 10000,
	FAREWELL_MS = 1000,
	SYNC_MS = 1000,
	LEAST_SYNC_BYTES = 256 << 10,
	MOST_SYNC_BYTES = 128 << 20,
};

struct receiver {
	struct link *link;
	struct inbox inbox;
	struct stored_session *session;
	int idle_ms;
	bool answered;	/* The magic has been sent. */
	bool link_lost; /* So there is nobody to tell of an error. */

	uint64_t synced;
	uint64_t unsynced, sync_bytes;
	bool dirty;
	int64_t heard_at, acknowledged_at;
};

static bool say(struct receiver *receiver, struct wire_header header, const void *data,
		int timeout_ms, struct error *error)
{
	uint8_t message[WIRE_MAGIC_SIZE + WIRE_HEADER_SIZE + WIRE_MAX_REFUSAL] = WIRE_MAGIC;
	const size_t skipped = TAKE(receiver->answered, true) ? WIRE_MAGIC_SIZE : 0;
	const size_t start = WIRE_MAGIC_SIZE + WIRE_HEADER_SIZE;

	wire_encode_header(&header, message + WIRE_MAGIC_SIZE);
	if (header.size)
		memcpy(message + start, data, header.size);
	receiver->link_lost = !link_write(receiver->link, message + skipped,
					  start + header.size - skipped, timeout_ms, error);
	return !receiver->link_lost;
}

static void refuse(struct receiver *receiver, const struct error *cause)
{
	const struct wire_header header = { .size = strnlen(cause->message, WIRE_MAX_REFUSAL),
					    .kind = WIRE_REFUSE };
	const int64_t deadline = wire_now_ms() + FAREWELL_MS;
	struct error ignored;
	char unread[16 << 10];

	if (!say(receiver, header, cause->message, FAREWELL_MS, &ignored))
		return;
	/* To close with input unread resets the connection, and the reason may be lost with it. */
	for (int64_t left; (left = deadline - wire_now_ms()) > 0;)
		if (link_read_some(receiver->link, unread, sizeof(unread), (int)left, &ignored) <=
		    0)
			break;
}

/* Has one deadline, so that a peer cannot hold a connection by greeting slowly. */
static bool read_greeting(struct receiver *receiver, void *data, size_t size, int64_t deadline,
			  struct error *error)
{
	for (size_t done = 0; done < size;) {
		const int64_t left = deadline - wire_now_ms();
		const ssize_t count = link_read_some(receiver->link, (char *)data + done,
						     size - done, (int)LARGER(left, 0), error);

		if (count <= 0) {
			receiver->link_lost = true;
			receiver->inbox.ended = !count;
			return false;
		}
		done += (size_t)count;
	}
	return true;
}

static bool read_hello(struct receiver *receiver, struct wire_hello *hello, struct error *error)
{
	const int64_t deadline = wire_now_ms() + SMALLER(receiver->idle_ms, GREETING_MS);
	uint8_t data[WIRE_MAX_HELLO];

	if (!read_greeting(receiver, data, WIRE_MAGIC_SIZE, deadline, error))
		return false;
	if (memcmp(data, WIRE_MAGIC, WIRE_MAGIC_SIZE) != 0) {
		/* LTTng's daemon would take an answer for one in its own protocol. */
		receiver->link_lost = true;
		return fail(error, "protocol",
			    "the peer does not speak furrow's protocol; LTTng's own daemons cannot "
			    "send to this relay, and viewers belong on the live port");
	}
	if (!read_greeting(receiver, data, WIRE_HEADER_SIZE, deadline, error))
		return false;

	const struct wire_header header = wire_decode_header(data);
	if (header.kind != WIRE_HELLO)
		return fail(error, "protocol", "the first message is not a greeting");
	if (header.detail > WIRE_VERSION || header.value < WIRE_VERSION)
		return fail(error, "protocol",
			    "the sender speaks versions %u to %" PRIu64
			    " of the protocol, and the relay version %d: upgrade the older one",
			    header.detail, header.value, WIRE_VERSION);
	if (header.size > WIRE_MAX_HELLO)
		return fail(error, "protocol",
			    "the greeting has %u bytes, and at most %d are allowed", header.size,
			    WIRE_MAX_HELLO);
	return read_greeting(receiver, data, header.size, deadline, error) &&
	       wire_decode_hello(data, header.size, hello, error);
}

static void evict(void *link)
{
	link_interrupt(link);
}

static bool admit(struct receiver *receiver, struct store *store, struct error *error)
{
	const uint32_t idle_ms = htole32((uint32_t)receiver->idle_ms);
	struct wire_header accept = { sizeof(idle_ms), WIRE_ACCEPT, WIRE_VERSION, 0 };
	struct wire_hello hello = { 0 };

	if (!read_hello(receiver, &hello, error))
		return false;
	receiver->session = store_join(store, &hello.identity, hello.oldest, evict, receiver->link,
				       &accept.value, error);
	if (!receiver->session)
		return false;

	receiver->inbox.compressed = hello.compress;
	receiver->sync_bytes =
		SMALLER(LARGER(hello.spool_size / 4, LEAST_SYNC_BYTES), MOST_SYNC_BYTES);
	/* What an earlier connection applied need not be durable yet. */
	receiver->dirty = accept.value > 0;
	receiver->heard_at = receiver->acknowledged_at = wire_now_ms();
	return say(receiver, accept, &idle_ms, receiver->idle_ms, error);
}

/* With nothing new it still tells the sender that the link works. */
static bool acknowledge(struct receiver *receiver, struct error *error)
{
	if (receiver->dirty && !store_sync(receiver->session, &receiver->synced, error))
		return false;
	receiver->dirty = false;
	receiver->unsynced = 0;
	receiver->acknowledged_at = wire_now_ms();
	return say(receiver,
		   (struct wire_header){ .kind = WIRE_ACKNOWLEDGE, .value = receiver->synced },
		   NULL, receiver->idle_ms, error);
}

/* Waits until the inbox holds `size` bytes, and acknowledges on time meanwhile. */
static bool await(struct receiver *receiver, size_t size, struct error *error)
{
	while (inbox_size(&receiver->inbox) < size) {
		const int64_t now = wire_now_ms();
		const int64_t due = receiver->acknowledged_at + SYNC_MS;
		const int64_t deadline = receiver->heard_at + receiver->idle_ms;

		if (now >= due) {
			if (receiver->unsynced < LEAST_SYNC_BYTES)
				inbox_rest(&receiver->inbox);
			if (!acknowledge(receiver, error))
				return false;
		} else if (inbox_fill(&receiver->inbox, size,
				      (int)LARGER(SMALLER(due, deadline) - now, 0), error)) {
			receiver->heard_at = wire_now_ms();
		} else if (strcmp(error->code, "timeout") != 0) {
			receiver->link_lost = strcmp(error->code, "protocol") != 0 &&
					      strcmp(error->code, "no-memory") != 0;
			return false;
		} else if (wire_now_ms() >= deadline) {
			receiver->link_lost = true;
			return fail(error, "timeout", "the sender was silent for %d ms",
				    receiver->idle_ms);
		}
	}
	return true;
}

static bool serve_change(struct receiver *receiver, struct error *error)
{
	struct inbox *inbox = &receiver->inbox;
	char path[CHANGE_MAX_PATH + 1];
	struct change change;
	size_t path_size;

	if (!change_decode_header(inbox_data(inbox), &change, &path_size, error))
		return false;

	const size_t size = CHANGE_HEADER_SIZE + path_size + change.size;
	if (!await(receiver, size, error))
		return false;
	memcpy(path, inbox_data(inbox) + CHANGE_HEADER_SIZE, path_size);
	path[path_size] = '\0';
	if (strlen(path) != path_size)
		return fail(error, "protocol", "a change has a null byte in its path");
	change.path = path;
	change.data = inbox_data(inbox) + CHANGE_HEADER_SIZE + path_size;
	if (!store_apply(receiver->session, &change, error))
		return false;
	inbox_take(inbox, size);

	receiver->dirty = true;
	receiver->unsynced += size;
	return (change.kind != CHANGE_END && receiver->unsynced < receiver->sync_bytes) ||
	       acknowledge(receiver, error);
}

static bool serve_message(struct receiver *receiver, struct error *error)
{
	if (!await(receiver, WIRE_HEADER_SIZE, error))
		return false;

	const struct wire_header header = wire_decode_header(inbox_data(&receiver->inbox));
	if (header.kind != WIRE_SYNC && header.kind != WIRE_KEEP_ALIVE && header.kind != WIRE_SKIP)
		return serve_change(receiver, error);
	if (header.size)
		return fail(error, "protocol", "a request has data, and should have none");
	inbox_take(&receiver->inbox, WIRE_HEADER_SIZE);
	if (header.kind == WIRE_SKIP) {
		if (!store_skip(receiver->session, header.value, error))
			return false;
		receiver->dirty = true;
	}
	return header.kind == WIRE_KEEP_ALIVE || acknowledge(receiver, error);
}

bool receiver_serve(struct link *link, struct store *store, int idle_ms, struct error *error)
{
	struct receiver receiver = { .link = link, .inbox.link = link, .idle_ms = idle_ms };

	if (admit(&receiver, store, error))
		while (serve_message(&receiver, error))
			;
	inbox_free(&receiver.inbox);
	if (receiver.session)
		store_leave(receiver.session);
	if (!receiver.link_lost)
		refuse(&receiver, error);
	/* A sender that leaves with an acknowledgement unread resets the connection. */
	return receiver.inbox.ended ||
	       (receiver.session && !receiver.dirty && !strcmp(error->code, "disconnected"));
}
