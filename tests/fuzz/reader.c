/* An input is a folder of two chunks: their metadata and stream files, with a separator between. */
#include <sys/stat.h>

#include "ctf/metadata.h"
#include "ctf/packet.h"
#include "ctf/reader.h"
#include "fuzz.h"

#define SEPARATOR "\xff|\xff"

static const char *const names[] = { "t/a/metadata", "t/a/one", "t/a/two", "t/b/metadata",
				     "t/b/one" };

static void hear(void *context, const char *sentence)
{
	(void)context;
	REQUIRE(*sentence);
}

/* Gives the number of events. */
static size_t read_all(struct ctf_read_options options)
{
	struct error error;
	AUTO_READER struct ctf_reader *reader =
		ctf_reader_open((const char *[]){ "t" }, 1, &options, &error);
	int64_t last = INT64_MIN, begin, end;
	uint64_t done, total;
	size_t events = 0;

	if (!reader)
		return 0;
	ctf_reader_span(reader, &begin, &end);
	for (const struct ctf_item *item; (item = ctf_reader_next(reader, &error));) {
		REQUIRE(item->input == ctf_reader_input(reader, item->input->number));
		REQUIRE(!options.has_range ||
			(item->time >= options.begin && item->time <= options.end));
		REQUIRE(options.unmerged || item->time >= last);
		last = item->time;
		events += item->kind == CTF_ITEM_EVENT;
	}
	ctf_reader_progress(reader, &done, &total);
	REQUIRE(error.code || done == total);
	return events;
}

static const char *separator(const char *at, const char *end)
{
	for (; (size_t)(end - at) >= strlen(SEPARATOR); at++)
		if (!memcmp(at, SEPARATOR, strlen(SEPARATOR)))
			return at;
	return end;
}

bool fuzz_one(const char *data, size_t size)
{
	const char *const end = data + size;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *stop = separator(data, end);

		close(fuzz_file(names[i], data, stop - data));
		data = stop < end ? stop + strlen(SEPARATOR) : end;
	}

	const size_t events = read_all((struct ctf_read_options){ .skipped = hear });

	REQUIRE(read_all((struct ctf_read_options){ .unmerged = true }) == events);
	read_all((struct ctf_read_options){ .has_range = true, .begin = 25, .end = 45 });
	return events;
}

/* The last is larger than what the reader loads at first. */
static void append_stream(struct buffer *seed, uint32_t instance, uint64_t first)
{
	for (uint64_t number = first; number < first + 3; number++) {
		const size_t count = number == 5 ? 600 : 2;
		const uint32_t bits = 8 * (sizeof(struct ctf_packet_header) + 8 * count);
		const struct ctf_packet_header header = { .magic = CTF_MAGIC,
							  .stream_instance = instance,
							  .begin = 10 * number,
							  .end = 10 * number + 9,
							  .content_bits = bits,
							  .packet_bits = bits,
							  .sequence = number,
							  .discarded = number / 2 };

		buffer_append(seed, &header, sizeof(header));
		for (size_t i = 0; i < count; i++)
			buffer_append(seed, (char[8]){ 0, (char)header.end, 0, 0, 'a', 'b', 'c' },
				      8);
	}
	buffer_printf(seed, SEPARATOR);
}

void fuzz_prepare(void)
{
	static const struct ctf_origin origin = { .session = "s" };
	static const struct furrow_field field = { .name = "text", .shape = FURROW_SHAPE_STRING };
	struct ctf_event_class event = {
		.name = "app:note", .model_uri = "", .fields = &field, .field_count = 1
	};
	AUTO_BUFFER struct buffer seed = { 0 };
	struct ctf_metadata metadata;

	REQUIRE(!mkdir("t", 0700) && !mkdir("t/a", 0700) && !mkdir("t/b", 0700));
	ctf_metadata_init(&metadata, &origin, (struct ctf_owner){ 0 });
	REQUIRE(ctf_metadata_add_stream(&metadata, "", &event.stream_class) &&
		ctf_metadata_add_event(&metadata, &event));
	for (uint64_t chunk = 0; chunk < 2; chunk++) {
		ctf_metadata_render(&metadata, &seed);
		buffer_printf(&seed, SEPARATOR);
		for (uint32_t instance = 0; instance < 2 - chunk; instance++)
			append_stream(&seed, instance, 3 * chunk);
	}
	ctf_metadata_free(&metadata);
	fuzz_seed(seed.data, seed.size);
}
