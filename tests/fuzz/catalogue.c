/* A catalogue with scribbled links, and a class in it, through to the metadata and the codec. */
#include "base/hash.h"
#include "drain/source.h"
#include "fuzz.h"

/* A description follows. It gets its hash here, which no mutation would find. */
struct preamble {
	uint32_t next, other_bucket, used;
	uint8_t body[52]; /* Of a record of that class. */
};

static struct recorded_channel channel = { .config.geometry = { 4096, 2, 1, 0, CATALOGUE_SIZE } };
static struct shm_rings *file;

static void convert(const struct codec *codec, const uint8_t *bytes, size_t size)
{
	static struct codec_scratch scratch;
	AUTO_FREE char *body = fuzz_copy(bytes, size);
	size_t event_size;

	if (codec->verbatim || !codec_check(codec, body, size, &scratch, &event_size) ||
	    event_size > RECORD_MAX_SIZE)
		return;

	AUTO_FREE char *event = malloc(event_size + CTF_EVENT_SLACK);
	REQUIRE(event);
	codec_write(codec, &scratch, event);
}

bool fuzz_one(const char *data, size_t size)
{
	static const struct ctf_origin origin;
	const struct catalogue catalogue = catalogue_of(file, &channel.config.geometry);
	struct shm_catalogue_entry *entry = (void *)(catalogue.entries + CATALOGUE_UNIT);
	struct preamble preamble;

	if (size < sizeof(preamble) || size > MIB)
		return false;
	memcpy(&preamble, data, sizeof(preamble));
	size -= sizeof(preamble);
	*entry = (struct shm_catalogue_entry){ preamble.next, (uint32_t)size,
					       hash_bytes(data + sizeof(preamble), size) };
	memcpy(entry->description, data + sizeof(preamble), size);
	file->buckets[0] = 1;
	file->buckets[1] = preamble.other_bucket;
	file->catalogue_used = preamble.used;

	struct source source = { .channel = &channel,
				 .geometry = channel.config.geometry,
				 .file = file };
	source.schema = schema_new(&origin, &(struct schema_key){ 0 }, NULL);
	REQUIRE(source.schema);

	const struct event_class *class = source_load_class(&source, 1);
	const bool declared = class;
	AUTO_BUFFER struct buffer text = { 0 };
	ctf_metadata_render(&source.schema->metadata, &text);
	REQUIRE(!text.failed && strlen(text.data) == text.size);
	if (class)
		convert(&class->codec, preamble.body, sizeof(preamble.body));

	source_free_classes(&source);
	schema_free(source.schema);
	memset(entry, 0, sizeof(*entry) + size);
	return declared;
}

static void seed(const struct furrow_event *event)
{
	const struct preamble preamble = { .used = 1024,
					   .body = { [15] = 2, 8, [28] = 4, [36] = 4, [44] = 4 } };
	AUTO_BUFFER struct buffer input = { 0 };

	buffer_append(&input, &preamble, sizeof(preamble));
	fuzz_describe(&input, event);
	fuzz_seed(input.data, input.size);
}

void fuzz_prepare(void)
{
	const size_t size = ring_file_size(&channel.config.geometry);

	file = aligned_alloc(4096, size);
	REQUIRE(file);
	memset(file, 0, size);
	seed(&fuzz_plain_event);
	seed(&fuzz_rich_event);
}
