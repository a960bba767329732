/* A ring's records, head and counts, through the drain to a packer that only counts bytes. */
#include <fcntl.h>

#include "drain/drain.h"
#include "fuzz.h"

enum {
	BLOCK = 4096,
	BLOCKS = 8,
	SIZE = BLOCK * BLOCKS,
};

enum way {
	OVERWRITE = 1,
	SPARE = 2,
	SNAPSHOT = 4,
	SMALL_WINDOW = 8,
};

/* What follows is put at the start of each block. */
struct preamble {
	uint64_t position, ahead, lost, largest_lost, way;
};

static struct recorded_channel channel = {
	.config = { .name = "fuzz", .geometry = { BLOCK, BLOCKS, 1, 0, CATALOGUE_SIZE }, .cpus = 1 }
};
static struct journal journal;
static struct drain drain;
static struct source *source;
static uint64_t admitted;

static bool admit(struct inspector *inspector, const struct inspected *event)
{
	(void)inspector;
	REQUIRE(event->behind_head <= SIZE);
	admitted++;
	/* Small windows come with a limit on files, and there are no files here. */
	return !channel.config.tracefile_size;
}

bool fuzz_one(const char *data, size_t size)
{
	struct inspector inspector = { .admit = admit };
	struct preamble preamble;
	struct shm_ring shared = { 0 };
	static char ring[SIZE];

	if (size < sizeof(preamble))
		return false;
	memcpy(&preamble, data, sizeof(preamble));
	memset(ring, 0, SIZE);
	for (size_t at = 0; at < SIZE; at += BLOCK)
		memcpy(ring + at, data + sizeof(preamble), SMALLER(size - sizeof(preamble), BLOCK));
	shared.progress.position = preamble.position;
	shared.head = preamble.position + preamble.ahead;
	shared.lost[RING_LOSS_TOO_LARGE] = preamble.lost;
	source->file->largest_lost = preamble.largest_lost;
	channel.tally = (struct tally){ 0 };
	channel.config.tracefile_size = preamble.way & SMALL_WINDOW ? CTF_PAGE : 0;
	admitted = 0;

	struct lane lane = { .ring = { &shared, ring, SIZE, BLOCK, preamble.way & OVERWRITE },
			     .spare_file = preamble.way & SPARE ? source->file : NULL };
	lane_resume(&lane);
	if (preamble.way & SNAPSHOT) {
		const uint64_t inspected = drain_copy(
			&drain, source, &lane, (struct copy_order){ NULL, SIZE, &inspector });

		/* Without an inspector, ordinary records go another way. */
		REQUIRE(channel.config.tracefile_size ||
			drain_copy(&drain, source, &lane,
				   (struct copy_order){ NULL, SIZE, NULL }) == inspected);
	} else {
		drain_lane(&drain, source, &lane, DRAIN_SETTLE, &inspector);
		REQUIRE(lane.position >= round_down(shared.head, RECORD_ALIGNMENT));
	}
	lane_streams_free(&lane.streams);
	gaps_clear(&lane.gaps);
	return admitted && !channel.tally.lost[LOSS_DAMAGED];
}

static void add_record(struct buffer *records, const struct furrow_event *event, const void *body,
		       uint32_t size)
{
	const struct catalogue catalogue = catalogue_of(source->file, &channel.config.geometry);
	AUTO_BUFFER struct buffer description = { 0 };

	fuzz_describe(&description, event);

	const struct shm_record record = {
		sizeof(record) + size,
		catalogue_add(&catalogue, description.data, (uint32_t)description.size),
		1000 + records->size,
	};
	buffer_append(records, &record, sizeof(record));
	buffer_append(records, body, size);
}

void fuzz_prepare(void)
{
	static const uint8_t rich[48] = { [15] = 2, 4, [20] = 'a', [24] = 4, [32] = 4, [40] = 4 };
	static _Atomic uint64_t heartbeat;
	const struct ring_geometry *geometry = &channel.config.geometry;
	AUTO_CLOSE int folder = open(".", O_RDONLY | O_DIRECTORY);
	struct shm_rings *file = ring_file_join(folder, "rings", geometry, 0);

	REQUIRE(file);
	ring_file_unmap(file, geometry);
	source = source_open(folder, "rings", O_RDWR, &channel);
	REQUIRE(source);
	source->schema = schema_new(&journal.origin, &(struct schema_key){ 0 }, NULL);
	REQUIRE(source->schema);
	drain_init(&drain, &journal, &heartbeat);
	clock_map_add(&drain.clock, (struct clock_sample){ 1, 1 });
	clock_map_add(&drain.clock, (struct clock_sample){ 3 * NS_PER_S, NS_PER_S });
	drain.clock.stopped = true;

	for (uint64_t way = 0; way <= SMALL_WINDOW; way++) {
		const struct preamble preamble = { SIZE, 6 * BLOCK, .way = way };
		AUTO_BUFFER struct buffer input = { 0 };

		buffer_append(&input, &preamble, sizeof(preamble));
		add_record(&input, &fuzz_plain_event, &way, sizeof(way));
		add_record(&input, &fuzz_rich_event, rich, sizeof(rich));
		buffer_append(&input, &(uint32_t){ RECORD_PADDING }, sizeof(uint32_t));
		fuzz_seed(input.data, input.size);
	}
}
