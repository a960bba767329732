/* What a sender says to the relay. It may write only in a folder of its own. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <ftw.h>
#include <zstd.h>

#include "base/os.h"
#include "relay/live/live.h"
#include "relay/receive/receiver.h"
#include "relay/wire.h"
#include "relay_peer.h"

#define OUTPUT "around/out"
#define BYSTANDER OUTPUT "/host/other"

static size_t entries;

static int count_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	/* Those of the bystander, and any that are outside the output. */
	entries += !strncmp(path, "./" BYSTANDER "/", strlen("./" BYSTANDER "/")) ||
		   strncmp(path, "./" OUTPUT "/", strlen("./" OUTPUT "/")) != 0;
	return 0;
}

static size_t count_guarded_entries(void)
{
	entries = 0;
	nftw(".", count_entry, 16, FTW_PHYS);
	return entries;
}

bool fuzz_one(const char *data, size_t size)
{
	const struct store_options options = { .output = OUTPUT,
					       .group_by_session = size % 4 == 1,
					       .disallow_clear = size % 4 == 2,
					       .live = live_new() };
	const struct change *metadata = peer_change(0);
	struct error error;
	char text[256];

	struct store *store = store_open(&(struct store_options){ .output = OUTPUT }, &error);
	REQUIRE(store && options.live);

	struct stored_session *bystander = peer_join(store, "other");
	REQUIRE(store_apply(bystander, metadata, &error));
	store_leave(bystander);
	store_close(store);

	const size_t guarded = count_guarded_entries();
	struct link *link = peer_link(data, size);
	store = store_open(&options, &error);
	REQUIRE(store);

	const bool accepted = receiver_serve(link, store, 10000, &error);
	link_close(link);
	store_close(store);
	live_free(options.live);

	REQUIRE(count_guarded_entries() == guarded);
	REQUIRE(os_read_text(BYSTANDER "/ust/a/metadata", text, sizeof(text)) &&
		!strcmp(text, metadata->data));
	fuzz_remove("around");
	return accepted;
}

static void add_story(struct buffer *bytes, bool with_large)
{
	uint8_t header[CHANGE_HEADER_SIZE];
	const struct change *change;

	for (size_t i = 0; (change = peer_change(i)); i++) {
		if (change->size > KIB && !with_large)
			continue;
		change_encode_header(change, header);
		buffer_append(bytes, header, sizeof(header));
		buffer_append(bytes, change->path, strlen(change->path));
		if (change->size)
			buffer_append(bytes, change->data, change->size);
	}
	wire_encode_header(&(struct wire_header){ .kind = WIRE_SYNC }, header);
	buffer_append(bytes, header, sizeof(header));
}

static void seed(const char *base_path, bool with_large, bool compress)
{
	struct wire_hello hello = { peer_identity("mine"), 0, MIB, compress };
	AUTO_BUFFER struct buffer bytes = { 0 }, story = { 0 };
	uint8_t header[WIRE_BLOCK_HEADER_SIZE];
	char packed[4096];

	memcpy(hello.identity.base_path, base_path, strlen(base_path));
	wire_encode_hello(&hello, &bytes);
	add_story(compress ? &story : &bytes, with_large);
	if (compress) {
		const size_t size =
			ZSTD_compress(packed, sizeof(packed), story.data, story.size, 1);

		REQUIRE(!ZSTD_isError(size));
		wire_encode_block(&(struct wire_block){ (uint32_t)size, (uint32_t)story.size },
				  header);
		buffer_append(&bytes, header, sizeof(header));
		buffer_append(&bytes, packed, size);
	}
	fuzz_seed(bytes.data, bytes.size);
}

void fuzz_prepare(void)
{
	seed("", false, false);
	seed("other/ust", false, false);
	seed("", true, false);
	seed("", false, true);
}
