#include "drain/plain.h"
#include "unit.h"

enum {
	FIXED = 12,
	RECORDS = 12,
	MOST_BYTES = RECORDS * 256,
	CLASS_ID = 7,
};

static struct ctf_packer packer;
static struct codec_scratch scratch;

/* Scalars, a string, more scalars, another string. */
static struct codec_step mixed_steps[] = {
	{ .shape = FURROW_SHAPE_SCALAR, .size = 4 },
	{ .shape = FURROW_SHAPE_STRING },
	{ .shape = FURROW_SHAPE_SCALAR, .from = 4, .size = FIXED - 4 },
	{ .shape = FURROW_SHAPE_STRING, .from = 1 },
};
static struct codec_step scalar_step = { .shape = FURROW_SHAPE_SCALAR, .size = FIXED };

static size_t make_record(char *at, const struct codec *codec, uint64_t time)
{
	char *end = at + sizeof(struct shm_record);

	for (int i = 0; i < FIXED; i++)
		*end++ = (char)random_below(256);
	for (uint32_t i = 0; i < codec->piece_count; i++) {
		const uint32_t length = (uint32_t)random_below(70);

		end = mempcpy(end, &length, sizeof(length));
		for (uint32_t j = 0; j < length; j++)
			*end++ = (char)(1 + random_below(255));
	}
	memcpy(at, &(struct shm_record){ (uint32_t)(end - at), 1, time },
	       sizeof(struct shm_record));
	return round_up((uint64_t)(end - at), RECORD_ALIGNMENT);
}

/* Checks the records that were taken, and gives the events that the codec makes of them. */
static size_t convert_slowly(const struct codec *codec, const char *records, size_t size, char *to)
{
	struct shm_record record;
	size_t at = 0, written = 0, event_size;

	for (; at < size; at += round_up(record.size, RECORD_ALIGNMENT)) {
		memcpy(&record, records + at, sizeof(record));
		assert_in_range(record.size, sizeof(record), size - at);
		assert_int_equal(record.tag & RECORD_CLASS_MASK, 1);
		assert_true(codec_check(codec, records + at + sizeof(record),
					record.size - sizeof(record), &scratch, &event_size));
		ctf_put_short_time(to + written, CLASS_ID, record.time);
		codec_write(codec, &scratch, to + written + CTF_COMPACT_HEADER);
		written += CTF_COMPACT_HEADER + event_size;
	}
	return written;
}

static void try_once(const struct plain_run *run, const struct codec *codec)
{
	char made[MOST_BYTES] = { 0 }, expected[MOST_BYTES];
	const bool damaged = random_below(4), cramped = !random_below(4);
	size_t size = 0;

	for (uint64_t i = 0; i < RECORDS; i++)
		size += make_record(made + size, codec, 100 * i);
	if (damaged)
		made[random_below(size)] = (char)(random_below(2) ? 0 : random_below(256));

	/* Of exact sizes, for the sanitizers. */
	const size_t room = cramped ? random_below(size) : size;
	AUTO_FREE char *records = malloc(size + PLAIN_SLACK),
		       *page = malloc(room + CTF_EVENT_SLACK);
	memcpy(records, made, size + PLAIN_SLACK);
	packer.at = page;
	packer.limit = page + room;
	packer.time = packer.staged_events = 0;

	const size_t done = plain_convert(run, records, size);
	const size_t written = convert_slowly(codec, records, done, expected);
	assert_true(damaged || cramped || (done == size && packer.staged_events == RECORDS));
	assert_in_range(written, 0, room);
	assert_ptr_equal(packer.at, page + written);
	assert_memory_equal(page, expected, written);
}

static void it_takes_only_sound_records_and_agrees_with_the_codec(void **state)
{
	const struct codec codecs[] = {
		{ FIXED, 2, COUNT_OF(mixed_steps), false, true, mixed_steps },
		{ FIXED, 0, 1, true, true, &scalar_step },
	};
	const struct clock_map clock = { .span = 1 << 20, .slope = 1, .latest_ns = 1 << 20 };
	AUTO_FREE struct class_table *table = calloc(1, sizeof(*table) + 2 * sizeof(void *));
	struct event_class class = { .id = CLASS_ID };
	const struct source source = { .table = table };
	const struct plain_run run = { .source = &source, .clock = &clock, .packer = &packer };

	(void)state;
	table->capacity = 2;
	table->classes[1] = &class;
	for (int i = 0; i < 20000; i++) {
		class.codec = codecs[i % 2];
		try_once(&run, &class.codec);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_takes_only_sound_records_and_agrees_with_the_codec),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
