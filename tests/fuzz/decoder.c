/* The input is metadata, a byte of 0xff, and a packet. */
#include "analysis/print.h"
#include "fuzz.h"

/* Some lines may take 4 MiB each. */
enum {
	MAX_EVENTS = 16
};

void fuzz_prepare(void)
{
	static const char seed[] =
		"typealias integer { size = 8; } := u; trace { byte_order = be; };"
		"env { hostname = \"h\\x41\"; vpid = 1; }; clock { name = c; freq = 9; offset = 5; "
		"};"
		"stream { packet.context := struct { u cpu_id; }; event.context := struct { u n; };"
		"event.header := struct { integer { size = 3; } id;"
		"integer { size = 13; map = clock.c.value; } timestamp; }; };"
		"event { name = e; fields := struct { enum : u { a, b = 1 ... 9 } t;"
		"variant <t> { u a; struct { string s; } b[stream.event.context.n]; } v;"
		"integer { size = 8; encoding = UTF8; } w[2];"
		"floating_point { exp_dig = 8; mant_dig = 24; } f; }; };"
		"event { id = 1; fields := struct { integer { size = 7; signed = 1; base = 8; } "
		"x[3];"
		"integer { size = 64; base = 16; } y; }; };"
		"\xff\1\0\1\2\3a\0b\0cdABCD\x20\2\0abc12345678";

	fuzz_seed(seed, sizeof(seed) - 1);
}

static bool is_one_harmless_line(const struct buffer *line)
{
	for (size_t i = 0; i + 1 < line->size; i++)
		if ((uint8_t)line->data[i] < ' ' || line->data[i] == 0x7f)
			return false;
	return line->size && line->data[line->size - 1] == '\n';
}

bool fuzz_one(const char *data, size_t size)
{
	const char *border = memchr(data, 0xff, size);
	AUTO_TSDL struct tsdl schema = { 0 };
	AUTO_CURSOR struct ctf_cursor cursor = { .schema = &schema };
	AUTO_PRINT_CACHE struct print_cache cache = { 0 };
	struct printer printer = { .for_terminal = true };
	struct error error;

	if (!border || !tsdl_append(&schema, data, (border - data) / 2, &error) ||
	    !tsdl_replace(&schema, data, border - data, &error))
		return false;

	const uint8_t *packet = (const uint8_t *)border + 1;
	size -= border + 1 - data;
	if (!ctf_read_head(&cursor, packet, size))
		return false;
	for (int i = 0; i < MAX_EVENTS && ctf_read_header(&cursor); i++) {
		AUTO_BUFFER struct buffer line = { 0 };
		const uint64_t start = cursor.position;
		const bool is_whole = ctf_skip_body(&cursor);
		const uint64_t end = TAKE(cursor.position, start);

		REQUIRE(ctf_read_body(&cursor) == is_whole && cursor.position == end);
		if (!is_whole || !print_event(&printer, &cache, &cursor, &line))
			break;
		REQUIRE(is_one_harmless_line(&line));
	}

	const bool is_read = cursor.position == cursor.limit;
	AUTO_BUFFER struct buffer line = { 0 };

	printer.for_terminal = false;
	if (ctf_read_event(&cursor, &(struct ctf_loose_event){ .data = packet, .size = size }))
		print_event(&printer, &cache, &cursor, &line);
	return is_read;
}
