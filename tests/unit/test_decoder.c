#include <stdio.h>

#include "analysis/print.h"
#include "analysis/print_value.h"
#include "ctf/packet.h"
#include "unit.h"

#define START \
	"typealias integer { size = 8; } := uint8_t; // a; b\n" \
	"typealias integer { size = 16; } := uint16_t; /* c; d */" \
	"typealias integer { size = 32; } := uint32_t;" \
	"typealias integer { size = 64; } := uint64_t;" \
	"trace { byte_order = le; };" CTF_PACKET_DECLARATIONS \
	"stream { event.header := struct event_header; packet.context := struct packet_context; " \
	"};"
#define EVENT(id, fields) \
	"event { name = \"a;\\033b\"; id = " #id "; loglevel = 6; fields := struct {" fields "}; " \
	"};"
#define MIXED \
	START EVENT(0, "integer { size = 16; signed = 1; byte_order = be; } _n; string s;" \
		       "uint8_t count; struct { uint8_t x; string y; } list[count];")

static const char mixed_body[] = "\xff\xfehi\0\2\1a\0\2b";

static void declare(struct tsdl *schema, const char *text)
{
	struct error error;

	assert_true(tsdl_replace(schema, text, strlen(text), &error));
}

static bool read_event(struct ctf_cursor *cursor, uint64_t id, const void *data, size_t size)
{
	return ctf_read_event(cursor, &(struct ctf_loose_event){
					      .id = id, .cpu = 5, .data = data, .size = size });
}

static const struct ctf_field *field_of(const struct ctf_cursor *cursor, const char *name)
{
	return ctf_find_member(cursor->event->scopes[TSDL_PAYLOAD], name);
}

static void metadata_may_arrive_byte_by_byte(void **state)
{
	AUTO_TSDL struct tsdl schema = { 0 };
	AUTO_CURSOR struct ctf_cursor cursor = { .schema = &schema };
	struct error error;
	size_t length;

	(void)state;
	for (const char *at = MIXED; *at; at++) {
		assert_false(read_event(&cursor, 0, mixed_body, sizeof(mixed_body)));
		assert_true(tsdl_append(&schema, at, 1, &error));
	}
	assert_true(read_event(&cursor, 0, mixed_body, sizeof(mixed_body)));
	assert_string_equal(cursor.event->name, "a;\033b");
	assert_int_equal(cursor.event->level, 6);
	assert_int_equal(ctf_number(&cursor, field_of(&cursor, "n")), -2);
	assert_string_equal(ctf_text(&cursor, field_of(&cursor, "s"), &length), "hi");
	assert_int_equal(length, 2);
	assert_null(field_of(&cursor, "x"));
	assert_false(tsdl_append(&schema, "nonsense x; y;", 14, &error));
}

static void replaced_metadata_keeps_known_classes(void **state)
{
	AUTO_TSDL struct tsdl schema = { 0 };

	(void)state;
	declare(&schema, MIXED);

	const struct tsdl_class *first = tsdl_event(&schema, 0, 0);
	declare(&schema, MIXED EVENT(1, ""));
	declare(&schema, "env { n = 4; };" MIXED EVENT(1, "") EVENT(2, ""));
	assert_ptr_equal(tsdl_event(&schema, 0, 0), first);
	assert_int_equal(schema.class_count, 4);
	assert_int_equal(tsdl_environment(&schema, "n")->number, 4);
}

static void a_cut_event_is_refused(void **state)
{
	AUTO_TSDL struct tsdl schema = { 0 };
	AUTO_CURSOR struct ctf_cursor cursor = { .schema = &schema };

	(void)state;
	declare(&schema, MIXED);
	for (size_t size = 1; size < sizeof(mixed_body); size++) {
		AUTO_FREE char *exact = malloc(size);

		assert_false(read_event(&cursor, 0, memcpy(exact, mixed_body, size), size));
	}
}

static void impossible_lengths_and_tags_are_refused(void **state)
{
	static const uint64_t body[2] = { UINT64_C(1) << 61 };
	AUTO_TSDL struct tsdl schema = { 0 };
	AUTO_CURSOR struct ctf_cursor cursor = { .schema = &schema };
	AUTO_PRINT_CACHE struct print_cache cache = { 0 };
	AUTO_BUFFER struct buffer out = { 0 };

	(void)state;
	declare(&schema, START EVENT(0, "uint64_t n; uint8_t x[n];"));
	declare(&schema, EVENT(1, "uint8_t x[n]; uint8_t n;"));
	declare(&schema, EVENT(2, "enum : uint8_t { a = 1 } t; variant <t> { uint8_t a; } v;"));
	declare(&schema, EVENT(3, "uint64_t n; struct { } x[n];"));
	for (uint64_t id = 0; id < 3; id++)
		assert_false(read_event(&cursor, id, body, sizeof(body)));
	assert_true(read_event(&cursor, 3, body, sizeof(body)));
	assert_false(print_event(&(struct printer){ 0 }, &cache, &cursor, &out));
	assert_string_equal(out.data, "");
}

static void assert_line(struct printer printer, const char *body, const char *expected)
{
	AUTO_TSDL struct tsdl schema = { 0 };
	AUTO_CURSOR struct ctf_cursor cursor = { .schema = &schema };
	AUTO_PRINT_CACHE struct print_cache cache = { 0 };
	AUTO_BUFFER struct buffer out = { 0 };

	declare(&schema, START EVENT(0, "string s;"));
	assert_true(read_event(&cursor, 0, body, strlen(body) + 1));
	assert_true(print_event(&printer, &cache, &cursor, &out));
	assert_string_equal(strchr(out.data, ')') + 2, expected);
}

static void a_terminal_gets_no_controls_from_a_trace(void **state)
{
	(void)state;
	assert_line((struct printer){ 0 }, "\xc2\x9b\033",
		    "a;\033b: { cpu_id = 5 }, { s = \"\xc2\x9b\\e\" }\n");
	assert_line((struct printer){ .for_terminal = true }, "é€\xc2\x9b\x9b\xc0\x9b\033\xe2\x82",
		    "a;\\eb: { cpu_id = 5 }, "
		    "{ s = \"é€\\xc2\\x9b\\x9b\\xc0\\x9b\\e\\xe2\\x82\" }\n");
	assert_line((struct printer){ .for_terminal = true, .colour = true }, "",
		    "\033[1;35ma;\\eb\033[0m: { \033[36mcpu_id\033[0m = \033[1m5\033[0m }, "
		    "{ \033[36ms\033[0m = \033[1m\"\"\033[0m }\n");
}

static void numbers_print_as_with_printf(void **state)
{
	char got[PRINT_MAX_NUMBER], expected[PRINT_MAX_NUMBER];

	(void)state;
	for (int i = 0; i < 100000; i++) {
		const uint64_t bits = random_below(GIB * 4) << 32 | random_below(GIB * 4);
		const unsigned long long number = bits >> random_below(64);
		double real = (double)(number % 20000000) * __builtin_powi(10, i % 24 - 14);

		if (i % 5 == 0)
			memcpy(&real, &bits, sizeof(real));
		if (i % 5 == 1)
			real = (double)(number % 20000000) / (1 << random_below(12));
		*print_real(got, real) = '\0';
		snprintf(expected, sizeof(expected), "%g", real);
		assert_string_equal(got, expected);
		*print_decimal(got, number) = '\0';
		snprintf(expected, sizeof(expected), "%llu", number);
		assert_string_equal(got, expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(metadata_may_arrive_byte_by_byte),
		cmocka_unit_test(replaced_metadata_keeps_known_classes),
		cmocka_unit_test(a_cut_event_is_refused),
		cmocka_unit_test(impossible_lengths_and_tags_are_refused),
		cmocka_unit_test(a_terminal_gets_no_controls_from_a_trace),
		cmocka_unit_test(numbers_print_as_with_printf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
