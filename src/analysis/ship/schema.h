/*
 * The tables in ClickHouse, as SQL that is valid from 18.16 on. docs/fleet.md describes them.
 * Every function appends to `sql`. Any thread.
 *
 * Both tables are ordered by `stream`, `time_ns` and `seq`.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/util.h"

enum {
	SHIP_SCHEMA_VERSION = 1
};

enum ship_table {
	SHIP_EVENTS, /* Named as the user said. */
	SHIP_LOSS,   /* The same with "_loss". */
	SHIP_TABLES,
};

struct ship_schema {
	const char *database, *table;
	/* Or null. With one, the rows are in tables whose names end in "_local". */
	const char *cluster;
};

/* `local` means the table that holds a server's own rows. Without a cluster it is the same. */
void ship_schema_name(const struct ship_schema *schema, enum ship_table table, bool local,
		      struct buffer *sql);

/* A string literal. */
void ship_schema_literal(const char *text, struct buffer *sql);

/* The statements that make a server's database, tables and view if they are missing. */
enum {
	SHIP_SCHEMA_STATEMENTS = 6
};

/* Run them in order, on every server of a cluster. False for one that is not needed. */
bool ship_schema_create(const struct ship_schema *schema, unsigned statement, struct buffer *sql);

/*
 * Asks what the tables are like. Give the answer to ship_schema_check() before the statements,
 * so that nothing is made beside a table of somebody else's. Tables that are missing pass.
 */
void ship_schema_describe(const struct ship_schema *schema, struct buffer *sql);
bool ship_schema_check(const struct ship_schema *schema, const char *answer, struct error *error);

/* The names of the columns, with commas, in the order of the rows of rows.h. */
void ship_schema_columns(enum ship_table table, struct buffer *sql);

/* The number of the partition that holds the rows of a time. */
static inline int64_t ship_schema_partition(int64_t time)
{
	return time / (int64_t)(86400 * NS_PER_S);
}

/* A query whose answer is 1 if the tables and the view all exist, and otherwise 0. */
void ship_schema_is_whole(const struct ship_schema *schema, struct buffer *sql);
