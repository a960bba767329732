/* The seed of the repair target: a trace as furrow declares it, with one packet of one event. */
#include <stdlib.h>

#include "base/os.h"
#include "ctf/metadata.h"
#include "ctf/packet.h"
#include "ctf/repair_memory.h"

static bool pass_over(void *context, struct repair_bytes head, struct repair_bytes rest)
{
	(void)context, (void)head, (void)rest;
	return true;
}

static bool append_metadata(struct buffer *seed)
{
	static const struct ctf_origin origin = { .session = "s" };
	static const struct furrow_field field = { .name = "text", .shape = FURROW_SHAPE_STRING };
	struct ctf_event_class event = {
		.name = "app:note", .model_uri = "", .fields = &field, .field_count = 1
	};
	struct ctf_metadata metadata = { 0 };

	ctf_metadata_init(&metadata, &origin, (struct ctf_owner){ 0 });

	const bool declared = ctf_metadata_add_stream(&metadata, "", &event.stream_class) &&
			      ctf_metadata_add_event(&metadata, &event);
	ctf_metadata_render(&metadata, seed);
	ctf_metadata_free(&metadata);
	return declared && !seed->failed;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static const struct {
		struct ctf_packet_header header;
		char event[8];
	} packet = { { CTF_MAGIC, .end = 9, .content_bits = 8 * sizeof(packet),
		       .packet_bits = 8 * sizeof(packet) },
		     "\0\1\0\0abc" };
	const struct repair_bytes stream = { (const uint8_t *)&packet, sizeof(packet) };
	const char *folder = getenv("FURROW_FUZZ_SEEDS");
	AUTO_BUFFER struct buffer seed = { 0 }, text = { 0 };
	AUTO_TSDL struct tsdl schema = { 0 };
	struct repair_tally tally = { 0 };
	struct error error;

	(void)argc, (void)argv;
	if (!append_metadata(&seed) ||
	    !repair_metadata((struct repair_bytes){ (uint8_t *)seed.data, seed.size }, &schema,
			     &text, &tally, &error) ||
	    !repair_stream(&schema, stream, pass_over, NULL, &tally) || tally.bytes)
		abort();
	buffer_append(&seed, "\xff", 1);
	buffer_append(&seed, stream.data, stream.size);
	if (folder && !os_replace_file(os_open_path(folder), "seed", seed.data, seed.size, 0644))
		abort();
	return 0;
}
