/* The state file. */
#include "shm/state.h"

#include "fuzz.h"
#include "rules/glob.h"
#include "shm/context.h"
#include "shm/ring_file.h"

static bool is_usable(enum state_tag tag, const void *body)
{
	struct context_type type;

	switch (tag) {
	case STATE_SESSION:
		return ((const struct state_session *)body)->statedump;
	case STATE_CHANNEL:
		return ring_geometry_valid(&((const struct state_channel *)body)->geometry);
	case STATE_CONTEXT:
		return context_parse(body, &type);
	case STATE_RULE:
		return glob_matches(((const struct state_rule *)body)->pattern, "app:rich", 8);
	case STATE_EXCLUSION:
		return glob_matches(body, "app:plain", 9);
	default:
		free(fuzz_copy(body, state_body_size(body)));
		return true;
	}
}

bool fuzz_one(const char *data, size_t size)
{
	struct state_cursor cursor;
	enum state_tag tag;
	unsigned usable = 0;

	state_begin(&cursor, data, size);
	for (const char *body; (body = state_next(&cursor, &tag));) {
		REQUIRE(body + state_body_size(body) <= data + size);
		usable += is_usable(tag, body);
	}
	return usable >= STATE_TRACK;
}

static void add(struct buffer *state, enum state_tag tag, const void *body, uint32_t size)
{
	buffer_append(state, &(struct state_item){ tag, size }, sizeof(struct state_item));
	buffer_append(state, body, size);
	buffer_append(state, &(uint64_t){ 0 }, round_up(size, 8) - size);
}

void fuzz_prepare(void)
{
	const struct state_header header = { { SHM_KIND_STATE, SHM_VERSION }, 1 };
	const struct state_channel channel = { 1, { 4096, 2, 1, 0, CATALOGUE_SIZE }, 1, 0, 0 };
	AUTO_BUFFER struct buffer state = { 0 };

	buffer_append(&state, &header, sizeof(header));
	add(&state, STATE_SESSION, &(struct state_session){ 1, 1, 1 },
	    sizeof(struct state_session));
	add(&state, STATE_TRACK, (uint32_t[]){ TRACK_VPID, 17 }, 8);
	add(&state, STATE_CHANNEL, &channel, sizeof(channel));
	add(&state, STATE_CONTEXT, "vpid", 5);
	add(&state, STATE_RULE, "\1\0\0\0app:*", 10);
	add(&state, STATE_EXCLUSION, "*plain", 7);
	add(&state, STATE_FILTER, "", 1);
	fuzz_seed(state.data, state.size);
}
