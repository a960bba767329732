#include "drain/codec.h"
#include "shm/layout.h"
#include "unit.h"

static const struct furrow_label labels[] = { { "five", 5, 5, 0 }, { "six", 0, 0, 1 }, { 0 } };
static const struct furrow_field fields[] = {
	{ .name = "state", .size = 1, .labels = labels },
	{ .name = "text", .shape = FURROW_SHAPE_STRING, .size = 1 },
	{ .name = "secret", .size = 1, .flags = FURROW_FLAG_HIDDEN },
	{ .name = "length", .size = 1 },
	{ .name = "items", .shape = FURROW_SHAPE_SEQUENCE, .size = 1 },
	{ 0 },
};
static const struct furrow_event event = { .name = "app:event", .fields = fields, .level = 3 };

static char description[512];
static size_t description_size;
static struct codec_scratch scratch;

/* The scalars, a string that was cut short while it was copied, and two of three items. */
static size_t make_body(char *body)
{
	const uint32_t text_size = 4, items_size = 2;
	char *at = mempcpy(body, "\5\7\3", 3);

	at = mempcpy(mempcpy(at, &text_size, 4), "ab\0d", text_size);
	at = mempcpy(mempcpy(at, &items_size, 4), "xy", items_size);
	return (size_t)(at - body);
}

static int encode(void **state)
{
	(void)state;
	description_size = class_encode(&event, &(struct class_contexts){ 0 }, description,
					sizeof(description));
	return description_size > sizeof(description);
}

static void a_record_becomes_its_visible_fields_in_order(void **state)
{
	struct class_description class;
	char body[32], written[32];
	struct codec codec;
	size_t size;

	(void)state;
	assert_true(class_decode(&class, description, description_size));
	assert_string_equal(class.name, "app:event");
	assert_int_equal(class.fields[0].labels[1].first, 6);
	assert_true(codec_init(&codec, &class));
	assert_true(codec_check(&codec, body, make_body(body), &scratch, &size));
	codec_write(&codec, &scratch, written);
	assert_int_equal(size, 8);
	assert_memory_equal(written, "\5ab\0\3xy\0", size);
	assert_false(codec_check(&codec, body, make_body(body) - 1, &scratch, &size));
	assert_false(codec_check(&codec, body, make_body(body) + 1, &scratch, &size));
	codec_free(&codec);
	class_description_free(&class);
}

static char *mutated(const char *data, size_t size)
{
	char *copy = memcpy(malloc(size), data, size);

	for (uint64_t changes = random_below(3); changes; changes--)
		copy[random_below(size)] =
			(char)(random_below(2) ? random_below(9) : random_below(256));
	return copy;
}

/* Exact allocations let the sanitizers see any access out of bounds. */
static void damage_is_refused_or_stays_in_bounds(void **state)
{
	int refused = 0, written = 0;
	char sound[32];
	const size_t body_size = make_body(sound);

	(void)state;
	for (int round = 0; round < 50000; round++) {
		AUTO_FREE char *copy = mutated(description, description_size);
		AUTO_FREE char *body = mutated(sound, body_size);
		struct class_description class;
		struct codec codec;
		size_t size;

		if (!class_decode(&class, copy, description_size)) {
			refused++;
			continue;
		}
		assert_true(codec_init(&codec, &class));
		if (codec_check(&codec, body, body_size, &scratch, &size)) {
			AUTO_FREE char *output = malloc(size + 1);

			assert_true(size <= RECORD_MAX_SIZE);
			codec_write(&codec, &scratch, output);
			written++;
		}
		codec_free(&codec);
		class_description_free(&class);
	}
	assert_true(refused > 1000 && written > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_record_becomes_its_visible_fields_in_order),
		cmocka_unit_test(damage_is_refused_or_stays_in_bounds),
	};

	return cmocka_run_group_tests(tests, encode, NULL);
}
