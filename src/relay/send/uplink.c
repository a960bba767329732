#include "relay/send/uplink.h"

#include <endian.h>
#include <poll.h>
#include <string.h>

#include "base/util.h"

enum {
	SILENCE_MS = 15000,
	LEAST_KEEP_ALIVE_MS = 10,
	ZSTD_LEVEL = 1,
};

/* Restates the error of a link. */
static bool lost(const struct uplink *uplink, struct error *error)
{
	const struct error cause = *error;

	if (!strcmp(cause.code, "tls"))
		return fail(error, "refused", "%s", cause.message);
	return fail(error, "unreachable", "lost the connection to the relay at %s: %s", uplink->url,
		    cause.message);
}

static bool garbled(const struct uplink *uplink, struct error *error)
{
	return fail(error, "refused", "what listens at %s does not speak furrow's relay protocol",
		    uplink->url);
}

static bool refused(const struct uplink *uplink, uint8_t *reason, size_t size, struct error *error)
{
	/* It goes to a terminal and into JSON. */
	for (size_t i = 0; i < size; i++)
		if (reason[i] < ' ' || reason[i] > '~')
			reason[i] = '?';
	return fail(error, "refused", "the relay at %s refused the session: %.*s", uplink->url,
		    (int)size, (const char *)reason);
}

static bool read_magic(struct uplink *uplink, struct error *error)
{
	char magic[WIRE_MAGIC_SIZE];

	for (size_t done = 0; done < sizeof(magic);) {
		const ssize_t count = link_read_some(uplink->link, magic + done,
						     sizeof(magic) - done, SILENCE_MS, error);

		if (count > 0) {
			done += (size_t)count;
			if (memcmp(magic, WIRE_MAGIC, done) != 0)
				return garbled(uplink, error);
			continue;
		}
		if (count && !strcmp(error->code, "tls")) {
			error->code = "refused";
			return false;
		}
		if (done || (count && strcmp(error->code, "disconnected") != 0))
			return fail(error, "unreachable", "the relay at %s does not answer",
				    uplink->url);
		return fail(error, "unreachable",
			    "what listens at %s hung up without an answer: it may be full or "
			    "ending, be a proxy whose relay is down, or be "
			    "LTTng's relay, which furrow cannot send to",
			    uplink->url);
	}
	return true;
}

bool uplink_greet(struct uplink *uplink, const struct wire_hello *hello, uint64_t *position,
		  struct error *error)
{
	AUTO_BUFFER struct buffer greeting = { 0 };
	uint32_t idle_ms;

	wire_encode_hello(hello, &greeting);
	if (hello->compress) {
		uplink->zstd = ZSTD_createCCtx();
		uplink->block = malloc(WIRE_BLOCK_HEADER_SIZE + WIRE_MAX_BLOCK);
	}
	if (greeting.failed || (hello->compress && (!uplink->zstd || !uplink->block)))
		return fail_memory(error);

	if (!link_write(uplink->link, greeting.data, greeting.size, SILENCE_MS, error))
		return lost(uplink, error);
	if (!read_magic(uplink, error))
		return false;
	if (!link_read(uplink->link, uplink->input, WIRE_HEADER_SIZE, SILENCE_MS, error))
		return lost(uplink, error);

	const struct wire_header header = wire_decode_header(uplink->input);
	if (header.size > WIRE_MAX_REFUSAL)
		return garbled(uplink, error);
	if (!link_read(uplink->link, uplink->input, header.size, SILENCE_MS, error))
		return lost(uplink, error);
	if (header.kind == WIRE_REFUSE)
		return refused(uplink, uplink->input, header.size, error);
	if (header.kind != WIRE_ACCEPT || header.detail != WIRE_VERSION ||
	    header.size < sizeof(idle_ms))
		return garbled(uplink, error);

	memcpy(&idle_ms, uplink->input, sizeof(idle_ms));
	uplink->keep_alive_ms =
		(int)SMALLER(LARGER(le32toh(idle_ms) / 4, LEAST_KEEP_ALIVE_MS), WIRE_KEEP_ALIVE_MS);
	uplink->heard_at = uplink->spoke_at = wire_now_ms();
	*position = header.value;
	return true;
}

/* Uses the whole messages in the input. */
static bool use_input(struct uplink *uplink, struct error *error)
{
	while (uplink->input_size >= WIRE_HEADER_SIZE) {
		const struct wire_header header = wire_decode_header(uplink->input);

		if (header.kind == WIRE_REFUSE && header.size <= WIRE_MAX_REFUSAL)
			return uplink->input_size < WIRE_HEADER_SIZE + header.size ||
			       refused(uplink, uplink->input + WIRE_HEADER_SIZE, header.size,
				       error);
		if (header.kind != WIRE_ACKNOWLEDGE || header.size)
			return garbled(uplink, error);
		uplink->acknowledged = LARGER(uplink->acknowledged, header.value);
		uplink->input_size -= WIRE_HEADER_SIZE;
		memmove(uplink->input, uplink->input + WIRE_HEADER_SIZE, uplink->input_size);
	}
	return true;
}

bool uplink_listen(struct uplink *uplink, struct error *error)
{
	const ssize_t count = link_read_some(uplink->link, uplink->input + uplink->input_size,
					     sizeof(uplink->input) - uplink->input_size, 0, error);

	if (count > 0) {
		uplink->heard_at = wire_now_ms();
		uplink->input_size += (size_t)count;
		return use_input(uplink, error);
	}
	if (!count)
		return fail(error, "unreachable", "the relay at %s closed the connection",
			    uplink->url);
	if (strcmp(error->code, "timeout") != 0)
		return lost(uplink, error);
	return wire_now_ms() - uplink->heard_at < SILENCE_MS ||
	       fail(error, "unreachable", "the relay at %s has been silent for %d s", uplink->url,
		    SILENCE_MS / 1000);
}

/* Returns the size of the block, with its header. */
static size_t compress_block(struct uplink *uplink, const void *data, size_t size)
{
	const size_t least = (size + WIRE_MAX_EXPANSION - 1) / WIRE_MAX_EXPANSION;
	uint8_t *stored = uplink->block + WIRE_BLOCK_HEADER_SIZE;
	size_t stored_size =
		ZSTD_compressCCtx(uplink->zstd, stored, size - 1, data, size, ZSTD_LEVEL);

	if (ZSTD_isError(stored_size)) {
		memcpy(stored, data, size);
		stored_size = size;
	} else if (stored_size < least) {
		memset(stored + stored_size, 0, least - stored_size);
		stored_size = least;
	}
	wire_encode_block(&(struct wire_block){ stored_size, size }, uplink->block);
	return WIRE_BLOCK_HEADER_SIZE + stored_size;
}

bool uplink_send(struct uplink *uplink, const void *data, size_t size, struct error *error)
{
	struct error said;

	if (uplink->zstd) {
		size = compress_block(uplink, data, size);
		data = uplink->block;
	}
	if (link_write(uplink->link, data, size, SILENCE_MS, error)) {
		uplink->spoke_at = wire_now_ms();
		return true;
	}
	if (uplink_listen(uplink, &said) || strcmp(said.code, "refused") != 0)
		return lost(uplink, error);
	*error = said;
	return false;
}

static bool send_request(struct uplink *uplink, enum wire_kind kind, uint64_t value,
			 struct error *error)
{
	uint8_t message[WIRE_HEADER_SIZE];

	wire_encode_header(&(struct wire_header){ .kind = kind, .value = value }, message);
	return uplink_send(uplink, message, sizeof(message), error);
}

bool uplink_request_sync(struct uplink *uplink, struct error *error)
{
	return send_request(uplink, WIRE_SYNC, 0, error);
}

static bool send_part(void *uplink, const void *data, size_t size, struct error *error)
{
	return uplink_send(uplink, data, size, error);
}

bool uplink_begin_anew(struct uplink *uplink, const struct preamble *preamble, uint64_t position,
		       struct error *error)
{
	return preamble_send(preamble, send_part, uplink, error) &&
	       send_request(uplink, WIRE_SKIP, position, error);
}

bool uplink_idle(struct uplink *uplink, int wake, struct error *error)
{
	struct pollfd watched[] = { { .fd = link_socket(uplink->link), .events = POLLIN },
				    { .fd = wake, .events = POLLIN } };
	const int64_t left = uplink->spoke_at + uplink->keep_alive_ms - wire_now_ms();

	if (left <= 0)
		return send_request(uplink, WIRE_KEEP_ALIVE, 0, error);
	if (!link_has_input(uplink->link))
		poll(watched, COUNT_OF(watched), (int)left);
	return true;
}

void uplink_free(struct uplink *uplink)
{
	ZSTD_freeCCtx(uplink->zstd);
	free(uplink->block);
}
