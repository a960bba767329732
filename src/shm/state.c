#include "shm/state.h"

#include <string.h>

#include "base/util.h"

static const struct {
	uint32_t size; /* The least, and zero for an unknown tag. */
	int text_at;   /* Negative if the item has no text. */
} bodies[] = {
	[STATE_SESSION] = { sizeof(struct state_session), -1 },
	[STATE_CHANNEL] = { sizeof(struct state_channel), -1 },
	[STATE_CONTEXT] = { 1, 0 },
	[STATE_RULE] = { sizeof(struct state_rule), offsetof(struct state_rule, pattern) },
	[STATE_EXCLUSION] = { 1, 0 },
	[STATE_FILTER] = { 1, -1 },
	[STATE_TRACK] = { sizeof(struct state_track), -1 },
};

bool state_begin(struct state_cursor *cursor, const char *data, size_t size)
{
	const struct state_header *header = (const void *)data;

	*cursor = (struct state_cursor){ data, data };
	if (size < sizeof(*header) || !shm_magic_is(header->magic, SHM_KIND_STATE))
		return false;
	*cursor = (struct state_cursor){ data + sizeof(*header), data + size };
	return true;
}

const void *state_next(struct state_cursor *cursor, enum state_tag *tag)
{
	while ((size_t)(cursor->end - cursor->at) >= sizeof(struct state_item)) {
		const struct state_item *item = (const void *)cursor->at;
		const char *body = cursor->at + sizeof(*item);

		if (round_up(item->size, 8) > (size_t)(cursor->end - body))
			break;
		cursor->at = body + round_up(item->size, 8);
		if (item->tag >= COUNT_OF(bodies) || !bodies[item->tag].size)
			continue;

		const int text_at = bodies[item->tag].text_at;
		if (item->size < bodies[item->tag].size ||
		    (text_at >= 0 && !memchr(body + text_at, '\0', item->size - (uint32_t)text_at)))
			break;
		*tag = item->tag;
		return body;
	}
	cursor->at = cursor->end;
	return NULL;
}
