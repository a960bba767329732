/* Events with a field of every kind and random values, for filters to run on. */
#pragma once

#include <math.h>

#include "rules/filter.h"
#include "unit.h"

#define PICK(array) ((array)[random_below(COUNT_OF(array))])
#define SCALAR(name, type, size, flags) \
	{ \
		name, FURROW_SHAPE_SCALAR, FURROW_TYPE_##type, size, flags, 0, NULL \
	}

enum {
	INTEGER_FIELDS = 9,
	ROWS = 24
};

static const struct furrow_label labels[] = { { "on", 1, 1, 0 }, { 0 } };

/* In this order, several lie across two words. */
static const struct furrow_field fields[] = {
	SCALAR("i8", SIGNED, 1, 0),
	SCALAR("u64", UNSIGNED, 8, 0),
	SCALAR("u16", UNSIGNED, 2, FURROW_FLAG_HIDDEN),
	SCALAR("i32", SIGNED, 4, 0),
	SCALAR("i16", SIGNED, 2, 0),
	SCALAR("u32", UNSIGNED, 4, 0),
	SCALAR("net", SIGNED, 2, FURROW_FLAG_BIG_ENDIAN),
	{ "state", FURROW_SHAPE_SCALAR, FURROW_TYPE_UNSIGNED, 1, 0, 0, labels },
	SCALAR("i64", SIGNED, 8, 0),
	SCALAR("single", FLOAT, 4, 0),
	SCALAR("twice", FLOAT, 8, 0),
	{ "name", FURROW_SHAPE_STRING, FURROW_TYPE_UNSIGNED, 1, 0, 0, NULL },
	{ "pair", FURROW_SHAPE_ARRAY, FURROW_TYPE_SIGNED, 4, 0, 2, NULL },
	SCALAR("_list_length", UNSIGNED, 1, 0),
	{ "list", FURROW_SHAPE_SEQUENCE, FURROW_TYPE_SIGNED, 4, 0, 0, NULL },
	{ "code", FURROW_SHAPE_ARRAY, FURROW_TYPE_UNSIGNED, 1, FURROW_FLAG_TEXT, 4, NULL },
	{ 0 },
};

struct contexts {
	int32_t vtid;
	char procname[4];
};

static bool find_context(void *argument, const char *name, struct furrow_field *field,
			 uint32_t *offset)
{
	const bool vtid = !strcmp(name, "vtid");

	(void)argument;
	*field = fields[vtid ? 3 : 15];
	*offset = vtid ? offsetof(struct contexts, vtid) : offsetof(struct contexts, procname);
	return vtid || !strcmp(name, "procname");
}

static const struct filter_scope scope = { fields, find_context, NULL };

/* One event. Each part is allocated at its exact size, for the sanitizer to guard. */
static struct row {
	int64_t integers[INTEGER_FIELDS];
	double single, twice;
	int32_t items[3];
	uint8_t length;
	const char *name, *code;
	struct filter_input input;
} rows[ROWS];

static const int64_t edges[] = { 0,	    1,	       2,	  3,	      7,
				 63,	    64,	       -1,	  -2,	      127,
				 128,	    -128,      -129,	  255,	      256,
				 32767,	    -32768,    65535,	  65536,      INT32_MAX,
				 INT32_MIN, INT64_MAX, INT64_MIN, UINT32_MAX, INT64_MAX - 1 };
static const double reals[] = { 0, 0.5, 1, -1, 2.5, 127, -0.25, 1e30, NAN };
static const char *const words[] = { "", "a", "ab", "abab", "b", "ba", "a*" };

static void *copy(const void *data, size_t size)
{
	return size ? memcpy(malloc(size), data, size) : NULL;
}

static void fill_row(struct row *row)
{
	unsigned char scalars[48] = { 0 }, *at = scalars;
	struct contexts contexts = { 0 };
	char code[4] = { 0 };

	for (size_t i = 0; i < INTEGER_FIELDS; i++) {
		const unsigned size = fields[i].size, unused = 64 - 8 * size;
		const uint64_t bits = (uint64_t)PICK(edges) << unused;
		const bool big = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ||
				 (fields[i].flags & FURROW_FLAG_BIG_ENDIAN);

		row->integers[i] = fields[i].type == FURROW_TYPE_SIGNED ? (int64_t)bits >> unused
									: (int64_t)(bits >> unused);
		for (unsigned byte = 0; byte < size; byte++)
			*at++ = (uint8_t)(bits >> (unused + 8 * (big ? size - 1 - byte : byte)));
	}

	const float single = (float)PICK(reals);
	row->single = single;
	row->twice = PICK(reals);
	row->length = random_below(4);
	row->name = PICK(words);
	row->code = PICK(words);
	for (size_t i = 0; i < COUNT_OF(row->items); i++)
		row->items[i] = (int32_t)PICK(edges);
	memcpy(mempcpy(mempcpy(at, &single, 4), &row->twice, 8), &row->length, 1);
	memcpy(code, row->code, strnlen(row->code, 4));
	memcpy(contexts.procname, code, 4);
	contexts.vtid = row->items[2];

	struct furrow_piece pieces[] = { { row->name, strlen(row->name) },
					 { row->items, 8 },
					 { row->items, row->length * sizeof(int32_t) },
					 { code, 4 } };
	for (size_t i = 0; i < COUNT_OF(pieces); i++)
		pieces[i].data = copy(pieces[i].data, pieces[i].size);
	row->input =
		(struct filter_input){ copy(scalars, sizeof(scalars)), copy(pieces, sizeof(pieces)),
				       copy(&contexts, sizeof(contexts)) };
}
