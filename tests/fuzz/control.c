/* Control requests, one on each line, against a daemon that starts each input with no session. */
#include "lone_daemon.h"

enum {
	MAX_REQUESTS = 16
};

/* No text keeps a slash, each path gets a place under "out", and buffers stay small. */
static void confine(const char *key, json_t *value)
{
	const char *member;
	json_t *inner;
	size_t index;

	json_object_foreach(value, member, inner)
		confine(member, inner);
	json_array_foreach(value, index, inner)
		confine(key, inner);
	if (!strcmp(key, "subbuf_size") && json_integer_value(value) > 65536)
		json_integer_set(value, 65536);
	if (!strcmp(key, "num_subbuf") && json_integer_value(value) > 8)
		json_integer_set(value, 8);
	if (!json_is_string(value))
		return;

	AUTO_BUFFER struct buffer text = { 0 };
	if (strstr(key, "output") || strstr(key, "path") || !strcmp(key, "home"))
		buffer_printf(&text, "%s/out/_", fuzz_folder);

	const size_t start = text.size;
	buffer_printf(&text, "%s", json_string_value(value));
	REQUIRE(!text.failed);
	for (size_t at = start; at < text.size; at++)
		if (text.data[at] == '/')
			text.data[at] = '_';
	REQUIRE(!json_string_set(value, text.data ?: ""));
}

static void remove_all(const char *list, const char *member, const char *command, const char *key)
{
	AUTO_JSON json_t *listing = lone_daemon_ask(json_pack("{ss}", "command", list));
	json_t *item;
	size_t index;

	REQUIRE(listing);
	json_array_foreach(json_object_get(listing, member), index, item) {
		AUTO_JSON json_t *removed = lone_daemon_ask(json_pack(
			"{ss sO sO*}", "command", command, key, json_object_get(item, "name"),
			"owner_uid", json_object_get(item, "owner_uid")));

		REQUIRE(removed);
	}
}

bool fuzz_one(const char *data, size_t size)
{
	const char *end = data + size;
	bool accepted = true;

	for (int count = 0; count < MAX_REQUESTS && data < end; count++) {
		const char *line_end = memchr(data, '\n', (size_t)(end - data)) ?: end;
		json_t *request =
			json_loadb(data, (size_t)(line_end - data), JSON_DECODE_ANY, NULL);

		confine("", request);

		AUTO_JSON json_t *reply = request ? lone_daemon_ask(request) : NULL;
		accepted = accepted && reply;
		data = line_end + (line_end < end);
	}
	remove_all("list-triggers", "triggers", "remove-trigger", "name");
	remove_all("list", "sessions", "destroy", "session");
	fuzz_remove("out");
	return accepted;
}

#define ASK(command, more) "{'command':'" command "'" more "}\n"
#define CREATE ASK("create", ",'session':'s','output':'a'")

void fuzz_prepare(void)
{
	/* clang-format off */
	static const char *const scripts[] = {
		ASK("version", ",'version':1,'home':'h'") ASK("list-events", ""),
		CREATE
		ASK("enable-channel", ",'channel':'c','buffers':'pid','subbuf_size':4096,"
		    "'num_subbuf':2,'switch_timer':0,'blocking_timeout':-1,'tracefile_size':8192")
		ASK("add-context", ",'contexts':['vpid','procname']")
		ASK("disable-channel", ",'channel':'c'"),
		CREATE
		ASK("enable-event", ",'pattern':'a:*','exclusions':['a:b'],'filter':'x>3','level':6")
		ASK("track", ",'attribute':'vpid','values':[17]")
		ASK("untrack", ",'attribute':'vpid','all':true")
		ASK("disable-event", ",'all':true") ASK("describe", ""),
		CREATE ASK("enable-event", ",'pattern':'*'") ASK("start", "")
		ASK("enable-rotation", ",'size':1048576") ASK("rotate", "") ASK("clear", "")
		ASK("regenerate", ",'what':'metadata'") ASK("stop", ",'wait':true"),
		ASK("create", ",'session':'s','snapshot':true,'shm_path':'m'")
		ASK("enable-event", ",'pattern':'*'") ASK("start", "")
		ASK("snapshot-add-output", ",'output':'b','name':'n','max_size':0")
		ASK("snapshot-record", "") ASK("snapshot-del-output", ",'name':'n'"),
		ASK("add-trigger", ",'name':'t','condition':{'type':'event-rule-matches',"
		    "'pattern':'a:*','captures':['x']},'actions':[{'type':'notify','every':2}]"),
		ASK("add-trigger", ",'condition':{'type':'channel-buffer-usage-ge','session':'s',"
		    "'channel':'c','threshold_ratio':0.5},'actions':[{'type':'snapshot-session',"
		    "'session':'s','output':'c'}]"),
	};
	/* clang-format on */

	lone_daemon_start();
	for (size_t i = 0; i < COUNT_OF(scripts); i++) {
		AUTO_FREE char *script = fuzz_copy(scripts[i], strlen(scripts[i]) + 1);

		for (char *quote = script; (quote = strchr(quote, '\''));)
			*quote = '"';
		fuzz_seed(script, strlen(script));
	}
}
