#include "relay/change.h"

#include <endian.h>
#include <string.h>

struct header {
	uint32_t size;
	uint16_t kind;
	uint16_t path_size;
	uint64_t value;
};

_Static_assert(sizeof(struct header) == CHANGE_HEADER_SIZE, "the header has no padding");

static const struct {
	bool has_path;
	uint32_t largest;
} kinds[CHANGE_KINDS] = {
	[CHANGE_METADATA] = { true, CHANGE_MAX_METADATA },
	[CHANGE_PACKETS] = { true, CHANGE_MAX_PACKETS },
	[CHANGE_MOVE] = { true, CHANGE_MAX_PATH },
	[CHANGE_REMOVE] = { true, 0 },
	[CHANGE_BEACON] = { false, 0 },
	[CHANGE_SEAL] = { true, 0 },
	[CHANGE_END] = { false, 0 },
};

void change_encode_header(const struct change *change, uint8_t header[CHANGE_HEADER_SIZE])
{
	const struct header encoded = { htole32((uint32_t)change->size), htole16(change->kind),
					htole16((uint16_t)strlen(change->path)),
					htole64(change->value) };

	memcpy(header, &encoded, sizeof(encoded));
}

bool change_decode_header(const uint8_t header[CHANGE_HEADER_SIZE], struct change *change,
			  size_t *path_size, struct error *error)
{
	struct header encoded;

	memcpy(&encoded, header, sizeof(encoded));

	const unsigned kind = le16toh(encoded.kind);
	if (!kind || kind >= CHANGE_KINDS)
		return fail(error, "protocol", "a change is of the unknown kind %u", kind);
	*change = (struct change){ .kind = kind,
				   .value = le64toh(encoded.value),
				   .size = le32toh(encoded.size) };
	*path_size = le16toh(encoded.path_size);
	if (change->size > kinds[kind].largest)
		return fail(error, "protocol", "a change has %zu bytes, and at most %u are allowed",
			    change->size, kinds[kind].largest);
	if (*path_size > CHANGE_MAX_PATH || kinds[kind].has_path != (*path_size > 0))
		return fail(error, "protocol", "a change has a path of the wrong size");
	return true;
}
