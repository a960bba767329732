/*
 * What a live viewer says to the relay. The input starts with a word whose bits say before which of
 * its commands the session moves on.
 */
#include <endian.h>

#include "relay/live/live.h"
#include "relay/live/protocol.h"
#include "relay_peer.h"

static struct stored_session *session;
static size_t changes;
static uint64_t schedule;

static void move_on(void)
{
	const struct change *change = peer_change(changes++);
	struct error error;

	REQUIRE(!change || store_apply(session, change, &error));
	if (!change)
		store_leave(TAKE(session, NULL));
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names. */
ssize_t __real_link_read_some(struct link *link, void *data, size_t size, int timeout_ms,
			      struct error *error);

ssize_t __wrap_link_read_some(struct link *link, void *data, size_t size, int timeout_ms,
			      struct error *error)
{
	if (TAKE(schedule, schedule >> 1) & 1)
		move_on();
	return __real_link_read_some(link, data, size, timeout_ms, error);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

bool fuzz_one(const char *data, size_t size)
{
	struct error error;

	if (size < sizeof(schedule))
		return false;
	memcpy(&schedule, data, sizeof(schedule));

	struct live *live = live_new();
	struct store *store =
		store_open(&(struct store_options){ .output = "out", .live = live }, &error);
	REQUIRE(live && store);
	session = peer_join(store, "watched");
	for (changes = 0; changes < 2;)
		move_on();

	struct link *link = peer_link(data + sizeof(schedule), size - sizeof(schedule));
	const bool accepted = live_serve(link, live, 10000, &error);
	link_close(link);
	store_leave(session);
	store_close(store);
	live_free(live);
	fuzz_remove("out");
	return accepted;
}

static void add_command(struct buffer *bytes, enum live_command command, const void *request,
			size_t size)
{
	const struct live_header header = { htobe64(size), htobe32(command), 0 };

	buffer_append(bytes, &header, sizeof(header));
	buffer_append(bytes, request, size);
}

static void add_by_id(struct buffer *bytes, enum live_command command, uint64_t id)
{
	id = htobe64(id);
	add_command(bytes, command, &id, sizeof(id));
}

static void seed(uint64_t when, uint32_t from, bool list)
{
	const struct live_greeting greeting = { 0, htobe32(LIVE_MAJOR), htobe32(LIVE_MINOR),
						htobe32(CONNECTION_FOR_COMMANDS) };
	union live_request request = { .attach = { htobe64(1), 0, htobe32(from) } };
	AUTO_BUFFER struct buffer bytes = { 0 };

	buffer_append(&bytes, &when, sizeof(when));
	add_command(&bytes, LIVE_CONNECT, &greeting, sizeof(greeting));
	if (list)
		add_command(&bytes, LIVE_LIST_SESSIONS, "", 0);
	add_command(&bytes, LIVE_CREATE_SESSION, "", 0);
	add_command(&bytes, LIVE_ATTACH, &request, sizeof(request.attach));
	for (uint64_t i = 0; i < 12; i++) {
		const uint64_t stream = 2 + 2 * (i / 2 % 4);

		request = (union live_request){ .packet = { htobe64(stream), 0, htobe32(64) } };
		add_by_id(&bytes, LIVE_NEXT_INDEX, stream);
		add_by_id(&bytes, LIVE_GET_METADATA, stream - 1);
		add_command(&bytes, LIVE_GET_PACKET, &request, sizeof(request.packet));
		add_by_id(&bytes, LIVE_NEW_STREAMS, 1);
	}
	add_by_id(&bytes, LIVE_DETACH, 1);
	fuzz_seed(bytes.data, bytes.size);
}

void fuzz_prepare(void)
{
	seed(0, FROM_BEGINNING, false);
	seed(UINT64_C(0x9249249249249248), FROM_BEGINNING, false);
	seed(UINT64_C(0xaaaaaaaaaaaaaaa0), FROM_NEWEST, true);
}
