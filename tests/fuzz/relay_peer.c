#include "relay_peer.h"

#include <stdio.h>
#include <sys/socket.h>

#include "ctf/packet.h"

#define METADATA "/* CTF 1.8 */\ntrace {\n};\n\nstream {\n\tid = 0;\n};\n"
#define MORE_METADATA METADATA "\nevent {\n\tid = 0;\n};\n"
#define TEXT(text) text, sizeof(text) - 1

enum {
	SMALL = 64
};

static char small[2 * SMALL], large[2 * CTF_PAGE];

static const struct change story[] = {
	{ CHANGE_METADATA, 0, "ust/a", TEXT(METADATA) },
	{ CHANGE_PACKETS, 0, "ust/a/c_0", small, sizeof(small) },
	{ CHANGE_BEACON, 5, "", NULL, 0 },
	{ CHANGE_METADATA, 0, "ust/a", TEXT(MORE_METADATA) },
	{ CHANGE_PACKETS, sizeof(small), "ust/a/c_0", small, sizeof(small) },
	{ CHANGE_PACKETS, 0, "ust/a/c_1", large, sizeof(large) },
	{ CHANGE_PACKETS, 0, "ust/a/c_0", small, sizeof(small) },
	{ CHANGE_METADATA, 0, "ust/b", TEXT(METADATA) },
	{ CHANGE_PACKETS, 0, "ust/b/c_0", small, sizeof(small) },
	{ CHANGE_SEAL, 0, "ust/b", NULL, 0 },
	{ CHANGE_MOVE, 0, "ust", TEXT("archives/1/ust") },
	{ CHANGE_METADATA, 0, "ust/a", TEXT(METADATA) },
	{ CHANGE_PACKETS, 0, "ust/a/c_0", small, sizeof(small) },
	{ CHANGE_REMOVE, 0, "ust", NULL, 0 },
	{ CHANGE_END, 0, "", NULL, 0 },
};

static void put_packet(char *at, uint32_t size, uint64_t sequence)
{
	const struct ctf_packet_header header = { .magic = CTF_MAGIC,
						  .begin = sequence + 1,
						  .end = sequence + 2,
						  .content_bits = size * 8,
						  .packet_bits = size * 8,
						  .sequence = sequence };

	memcpy(at, &header, sizeof(header));
}

const struct change *peer_change(size_t index)
{
	put_packet(small, SMALL, 0);
	put_packet(small + SMALL, SMALL, 1);
	put_packet(large, sizeof(large), 0);
	return index < COUNT_OF(story) ? &story[index] : NULL;
}

struct session_identity peer_identity(const char *name)
{
	struct session_identity identity = { .hostname = "host", .live_timer_us = 1000 };

	snprintf((char *)identity.secret, sizeof(identity.secret), "the secret of %s", name);
	snprintf(identity.name, sizeof(identity.name), "%s", name);
	snprintf(identity.folder, sizeof(identity.folder), "%s", name);
	return identity;
}

struct stored_session *peer_join(struct store *store, const char *name)
{
	const struct session_identity identity = peer_identity(name);
	struct error error;
	uint64_t position;
	struct stored_session *session =
		store_join(store, &identity, 0, NULL, NULL, &position, &error);

	REQUIRE(session);
	return session;
}

struct link *peer_link(const char *data, size_t size)
{
	struct error error;
	int ends[2];

	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends));
	REQUIRE(send(ends[0], data, size, 0) >= 0);
	close(ends[0]);

	struct link *link = link_accept(ends[1], NULL, 1000, &error);
	REQUIRE(link);
	return link;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
bool __wrap_link_write(struct link *link, const void *data, size_t size, int timeout_ms,
		       struct error *error)
{
	(void)link, (void)timeout_ms, (void)error;
	if (size)
		free(fuzz_copy(data, size));
	return true;
}
