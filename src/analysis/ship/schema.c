#include "analysis/ship/schema.h"

#include <string.h>

/* An alias takes no room, and comes into being with its table. */
#define VERSION_COLUMN "furrow_schema"
#define CRASH_SUFFIX "_crashes"

struct column {
	const char *name, *type;
};

/* In the order in which rows.c writes them. Two arrays with one prefix are a Nested column. */
static const struct column event_columns[] = {
	{ "host", "String" },
	{ "session", "String" },
	{ "name", "String" },
	{ "time_ns", "Int64" },
	{ "cpu", "Int32" },
	{ "stream", "UInt64" },
	{ "seq", "UInt64" },
	{ "pid", "Int32" },
	{ "tid", "Int32" },
	{ "procname", "String" },
	{ "ints.name", "Array(String)" },
	{ "ints.value", "Array(Int64)" },
	{ "uints.name", "Array(String)" },
	{ "uints.value", "Array(UInt64)" },
	{ "reals.name", "Array(String)" },
	{ "reals.value", "Array(Float64)" },
	{ "texts.name", "Array(String)" },
	{ "texts.value", "Array(String)" },
};

static const struct column loss_columns[] = {
	{ "host", "String" },	 { "session", "String" }, { "time_ns", "Int64" },
	{ "cpu", "Int32" },	 { "stream", "UInt64" },  { "seq", "UInt64" },
	{ "until_ns", "Int64" }, { "events", "UInt64" },  { "packets", "UInt64" },
};

static const struct table {
	const char *suffixes[2]; /* Of the table to query, and of a cluster's local one. */
	const struct column *columns;
	size_t count;
} tables[SHIP_TABLES] = {
	[SHIP_EVENTS] = { { "", "_local" }, event_columns, COUNT_OF(event_columns) },
	[SHIP_LOSS] = { { "_loss", "_loss_local" }, loss_columns, COUNT_OF(loss_columns) },
};

static void put_quoted(struct buffer *sql, char quote, const char *text, const char *suffix)
{
	buffer_append(sql, &quote, 1);
	for (; *text; text++) {
		if (*text == quote || *text == '\\')
			buffer_append(sql, "\\", 1);
		buffer_append(sql, text, 1);
	}
	buffer_printf(sql, "%s%c", suffix, quote);
}

static void put_name(const struct ship_schema *schema, const char *suffix, struct buffer *sql)
{
	put_quoted(sql, '`', schema->database, "");
	buffer_printf(sql, ".");
	put_quoted(sql, '`', schema->table, suffix);
}

void ship_schema_name(const struct ship_schema *schema, enum ship_table table, bool local,
		      struct buffer *sql)
{
	put_name(schema, tables[table].suffixes[local && schema->cluster], sql);
}

void ship_schema_literal(const char *text, struct buffer *sql)
{
	put_quoted(sql, '\'', text, "");
}

static void create_table(const struct ship_schema *schema, enum ship_table which, bool local,
			 struct buffer *sql)
{
	const struct table *table = &tables[which];

	buffer_printf(sql, "CREATE TABLE IF NOT EXISTS ");
	ship_schema_name(schema, which, local, sql);
	buffer_printf(sql, " (");
	for (size_t i = 0; i < table->count; i++)
		buffer_printf(sql, "`%s` %s, ", table->columns[i].name, table->columns[i].type);
	buffer_printf(sql, VERSION_COLUMN " UInt8 ALIAS %d) ENGINE = ", SHIP_SCHEMA_VERSION);
	if (local) {
		/* Rows arrive in this order. Sorting by `name` too costs the server half again. */
		buffer_printf(sql, "MergeTree PARTITION BY "
				   "toYYYYMMDD(toDateTime(intDiv(time_ns, 1000000000), 'UTC')) "
				   "ORDER BY (stream, time_ns, seq)");
		return;
	}
	buffer_printf(sql, "Distributed(");
	ship_schema_literal(schema->cluster, sql);
	buffer_printf(sql, ", ");
	ship_schema_literal(schema->database, sql);
	buffer_printf(sql, ", ");
	put_quoted(sql, '\'', schema->table, table->suffixes[true]);
	buffer_printf(sql, ", stream)");
}

static void create_crash_view(const struct ship_schema *schema, struct buffer *sql)
{
	static const struct {
		const char *group, *name;
	} fields[] = {
		{ "ints", "signal" }, { "texts", "signal_name" }, { "uints", "address" },
		{ "texts", "cause" }, { "texts", "stack" },
	};

	buffer_printf(sql, "CREATE VIEW IF NOT EXISTS ");
	put_name(schema, CRASH_SUFFIX, sql);
	buffer_printf(sql, " AS SELECT host, session, time_ns, cpu, pid, tid, procname");
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		buffer_printf(sql, ", `%s.value`[indexOf(`%s.name`, '%s')] AS %s", fields[i].group,
			      fields[i].group, fields[i].name, fields[i].name);
	buffer_printf(sql, " FROM ");
	ship_schema_name(schema, SHIP_EVENTS, false, sql);
	buffer_printf(sql, " WHERE name = 'furrow:crash'");
}

bool ship_schema_create(const struct ship_schema *schema, unsigned statement, struct buffer *sql)
{
	if (statement == 0) {
		buffer_printf(sql, "CREATE DATABASE IF NOT EXISTS ");
		put_quoted(sql, '`', schema->database, "");
	} else if (statement <= SHIP_TABLES) {
		create_table(schema, statement - 1, true, sql);
	} else if (statement > 2 * SHIP_TABLES) {
		create_crash_view(schema, sql);
	} else if (schema->cluster) {
		create_table(schema, statement - 1 - SHIP_TABLES, false, sql);
	} else {
		return false;
	}
	return true;
}

/* The tables are numbered in the answer: first those to query, then a cluster's local ones. */
static unsigned count_tables(const struct ship_schema *schema)
{
	return schema->cluster ? 2 * SHIP_TABLES : SHIP_TABLES;
}

static const char *suffix_of(unsigned number)
{
	return tables[number % SHIP_TABLES].suffixes[number / SHIP_TABLES];
}

static void put_table_list(const struct ship_schema *schema, struct buffer *sql)
{
	for (unsigned i = 0; i < count_tables(schema); i++) {
		buffer_printf(sql, "%s", i ? ", " : "");
		put_quoted(sql, '\'', schema->table, suffix_of(i));
	}
}

void ship_schema_is_whole(const struct ship_schema *schema, struct buffer *sql)
{
	buffer_printf(sql, "SELECT count() = %u FROM system.tables WHERE database = ",
		      count_tables(schema) + 1);
	ship_schema_literal(schema->database, sql);
	buffer_printf(sql, " AND name IN (");
	put_table_list(schema, sql);
	buffer_printf(sql, ", ");
	put_quoted(sql, '\'', schema->table, CRASH_SUFFIX);
	buffer_printf(sql, ") FORMAT TabSeparated");
}

/* Lines of a table's number from 1, then `what` from a table of the database `system`. */
static void select_about(const struct ship_schema *schema, const char *source, const char *key,
			 const char *what, struct buffer *sql)
{
	buffer_printf(sql, "SELECT indexOf([");
	put_table_list(schema, sql);
	buffer_printf(sql, "], %s), %s FROM system.%s WHERE database = ", key, what, source);
	ship_schema_literal(schema->database, sql);
	buffer_printf(sql, " AND %s IN (", key);
	put_table_list(schema, sql);
	buffer_printf(sql, ")");
}

/* A column gives its name, type and default. A table gives no name, its engine and its cluster. */
void ship_schema_describe(const struct ship_schema *schema, struct buffer *sql)
{
	AUTO_BUFFER struct buffer cluster = { 0 }, engine = { 0 };

	ship_schema_literal(schema->cluster ?: "", &cluster);
	buffer_printf(&engine, "'', engine, if(position(engine_full, concat('Distributed(', ");
	ship_schema_literal(cluster.data ?: "", &engine);
	buffer_printf(&engine, ")) = 1, 'same', 'other')");
	if (cluster.failed || engine.failed) {
		sql->failed = true;
		return;
	}
	select_about(schema, "columns", "table", "name, type, default_expression", sql);
	buffer_printf(sql, " UNION ALL ");
	select_about(schema, "tables", "name", engine.data, sql);
	buffer_printf(sql, " FORMAT TabSeparated");
}

struct finding {
	const char *engine, *version; /* Null if there is none. */
	bool has_columns, is_same_cluster;
	uint32_t columns; /* A bit for each of ours that it has. */
};

static bool take_line(const struct ship_schema *schema, char *line, struct finding *findings)
{
	const char *number = strsep(&line, "\t");
	const char *name = strsep(&line, "\t");
	const char *type = strsep(&line, "\t");
	const unsigned index = (unsigned)(number[0] - '1');

	if (!line || index >= count_tables(schema) || number[1])
		return false;

	const struct table *table = &tables[index % SHIP_TABLES];
	struct finding *finding = &findings[index];

	if (!*name) {
		finding->engine = type;
		finding->is_same_cluster = !strcmp(line, "same");
		return true;
	}
	finding->has_columns = true;
	if (!strcmp(name, VERSION_COLUMN))
		finding->version = line;
	for (size_t i = 0; i < table->count; i++)
		if (!strcmp(name, table->columns[i].name) && !strcmp(type, table->columns[i].type))
			finding->columns |= 1U << i;
	return true;
}

/* Null if it suits. */
static const char *engine_fault(const struct ship_schema *schema, unsigned number,
				const struct finding *finding)
{
	const bool is_distributed = !strcmp(finding->engine, "Distributed");

	if (schema->cluster && number < SHIP_TABLES) {
		if (!is_distributed)
			return "was made without --cluster";
		return finding->is_same_cluster ? NULL : "was made for another cluster";
	}
	if (is_distributed)
		return "was made with --cluster";
	return strstr(finding->engine, "MergeTree") ? NULL : "has no MergeTree engine";
}

static bool check_table(const struct ship_schema *schema, unsigned number,
			const struct finding *finding, struct error *error)
{
	const struct table *table = &tables[number % SHIP_TABLES];
	char *end = NULL;
	const unsigned long version = finding->version ? strtoul(finding->version, &end, 10) : 0;

#define REFUSE(format, ...) \
	fail(error, "refused", "the table %s.%s%s " format, schema->database, schema->table, \
	     suffix_of(number), ##__VA_ARGS__)

	if (!version || *end)
		return REFUSE("was not made by furrow; name another table");
	if (version != SHIP_SCHEMA_VERSION)
		return REFUSE("has schema version %lu, and this furrow writes version %d; "
			      "upgrade furrow, or name another table",
			      version, SHIP_SCHEMA_VERSION);
	for (size_t i = 0; i < table->count; i++)
		if (!(finding->columns >> i & 1))
			return REFUSE("lacks the column %s of type %s", table->columns[i].name,
				      table->columns[i].type);

	const char *fault = engine_fault(schema, number, finding);

	return !fault || REFUSE("%s", fault);
#undef REFUSE
}

bool ship_schema_check(const struct ship_schema *schema, const char *answer, struct error *error)
{
	struct finding findings[2 * SHIP_TABLES] = { 0 };
	AUTO_FREE char *copy = strdup(answer ?: "");
	char *rest = copy;

	if (!copy)
		return fail_memory(error);
	while (rest && *rest)
		if (!take_line(schema, strsep(&rest, "\n"), findings))
			return fail(error, "refused",
				    "the server does not answer as ClickHouse does");
	/* Half a description is of a table that another shipper was just making. */
	for (unsigned i = 0; i < count_tables(schema); i++)
		if (findings[i].engine && findings[i].has_columns &&
		    !check_table(schema, i, &findings[i], error))
			return false;
	return true;
}

void ship_schema_columns(enum ship_table table, struct buffer *sql)
{
	for (size_t i = 0; i < tables[table].count; i++)
		buffer_printf(sql, "%s`%s`", i ? ", " : "", tables[table].columns[i].name);
}
