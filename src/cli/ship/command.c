#include "cli/ship/ship.h"
#include "cli/terminal.h"

static const struct parameter parameters[] = {
	[SHIP_TARGETS] = { .kind = KIND_TEXT,
			   .placeholder = "TRACE|SESSION",
			   .help = "Folders of traces, or sessions (default: the current one)",
			   .repeats = true },
	[SHIP_CLICKHOUSE] = { "clickhouse", 0, KIND_TEXT, "URL",
			      .help = "The server, as in http://db:8123 or https://db:8443",
			      .required = true },
	[SHIP_TABLE] = { "table", 0, KIND_TEXT, "[DATABASE.]NAME",
			 .help = "The table of events (default: furrow.events)" },
	[SHIP_CLUSTER] = { "cluster", 0, KIND_TEXT, "NAME",
			   .help = "Shard the tables over this cluster; to create them, list the "
				   "URLs of all its servers with commas" },
	[SHIP_FOLLOW] = { "follow", 'f', .help = "Keep watching, and ship each finished chunk" },
	[SHIP_DELETE] = { "delete",
			  .help = "With --follow, delete a chunk once the server has it" },
	[SHIP_CREDENTIALS] = { "credentials", 0, KIND_PATH, "FILE",
			       .help = "Has user= and password= (default: $CLICKHOUSE_USER and "
				       "$CLICKHOUSE_PASSWORD)" },
	[SHIP_CA_FILE] = { "ca-file", 0, KIND_PATH, "FILE",
			   .help = "Trust these authorities, and not the system's" },
	[SHIP_RETRY_FOR] = { "retry-for", 0, KIND_TEXT, "TIME",
			     .help = "When to give up on the server (default: 1m; inf with "
				     "--follow)" },
};

static void show(const struct call *call, const json_t *result)
{
	const long long sent = member_number(result, "rows_sent");
	const long long present = member_number(result, "rows_present");
	const char *chunk = member_text(result, "chunk");
	AUTO_BUFFER struct buffer rest = { 0 };

	(void)call;
	if (json_object_get(result, "deleted")) {
		say("Deleted %s", member_text(result, "deleted"));
		return;
	}
	if (present)
		buffer_printf(&rest, "; %lld %s there already", present,
			      present == 1 ? "was" : "were");
	say("Shipped %lld row%s%s%s to %s%s", sent, sent == 1 ? "" : "s", *chunk ? " of " : "",
	    chunk, member_text(result, "table"), rest.data ?: "");
}

const struct command ship_command = {
	.name = "ship",
	.summary = "Load traces into ClickHouse",
	.example = "ship --clickhouse=http://localhost:8123 ./trace",
	PARAMETERS(parameters),
	.run = ship_run,
	.show = show,
};
