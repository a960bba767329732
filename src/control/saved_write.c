#include <ctype.h>
#include <libxml/xmlwriter.h>
#include <stdio.h>
#include <string.h>

#include "base/rundir.h"
#include "base/units.h"
#include "control/network.h"
#include "control/rule_types.h"
#include "control/saved.h"
#include "control/saved_kernel.h"
#include "control/saved_names.h"
#include "shm/context.h"

/* After a failure it writes no more, so that its users check once. */
struct writer {
	xmlTextWriter *xml;
	const char *session;
	struct error *error;
	bool failed;
};

static void check(struct writer *writer, int result)
{
	if (result < 0 && !writer->failed)
		writer->failed = !fail_memory(writer->error);
}

static void begin(struct writer *writer, const char *element)
{
	if (!writer->failed)
		check(writer, xmlTextWriterStartElement(writer->xml, BAD_CAST element));
}

static void end(struct writer *writer, int levels)
{
	while (levels-- && !writer->failed)
		check(writer, xmlTextWriterEndElement(writer->xml));
}

static bool xml_can_hold(const char *text)
{
	for (const char *c = text; *c; c++)
		if ((unsigned char)*c < ' ' && !strchr(SAVED_SPACE, *c))
			return false;
	return !strstr(text, "\uFFFE") && !strstr(text, "\uFFFF");
}

static void put_text(struct writer *writer, const char *element, const char *text)
{
	size_t length;

	if (writer->failed)
		return;
	saved_trim_layout(text, &length);
	/* A filter means the same without a line break at its end. */
	if (!xml_can_hold(text) || (length != strlen(text) && strcmp(element, "filter") != 0))
		writer->failed = !fail(writer->error, "usage",
				       "cannot save the session %s: the %s '%.300s' has a control "
				       "character that a saved file cannot hold",
				       writer->session, element, text);
	else
		check(writer,
		      xmlTextWriterWriteElement(writer->xml, BAD_CAST element, BAD_CAST text));
}

static void put_number(struct writer *writer, const char *element, json_int_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%lld", number);
	put_text(writer, element, text);
}

static void put_flag(struct writer *writer, const char *element, bool flag)
{
	put_text(writer, element, flag ? "true" : "false");
}

static const char *text_of(const json_t *value)
{
	return json_is_string(value) ? json_string_value(value) : "";
}

static void put_note(struct writer *writer, const char *name, const json_t *settings)
{
	AUTO_BUFFER struct buffer note = { 0 };

	if (writer->failed)
		return;

	/* A path must not end the instruction. */
	AUTO_FREE char *text = json_dumps(settings, JSON_ENSURE_ASCII);
	for (const char *c = text; c && *c; c++)
		buffer_printf(&note, *c == '>' ? "\\u%04x" : "%c", *c);
	check(writer, !text || note.failed ? -1
					   : xmlTextWriterWritePI(writer->xml, BAD_CAST name,
								  BAD_CAST note.data));
}

static void put_kernel_setting(struct writer *writer, const json_t *owner, const char *key)
{
	AUTO_JSON json_t *setting = json_pack("{sO}", key, json_object_get(owner, key));

	put_note(writer, SAVED_KERNEL, setting);
}

static void put_probe(struct writer *writer, const json_t *rule)
{
	AUTO_JSON json_t *attributes =
		writer->failed ? NULL : saved_kernel_attributes(rule, writer->error);
	const char *element, *child;
	json_t *children, *value;

	writer->failed |= !attributes;
	begin(writer, "attributes");
	json_object_foreach(attributes, element, children) {
		begin(writer, element);
		json_object_foreach(children, child, value)
			put_text(writer, child, text_of(value));
		end(writer, 1);
	}
	end(writer, 1);
}

static void put_rule(struct writer *writer, const json_t *rule)
{
	const json_t *exclusions = json_object_get(rule, "exclusions"), *exclusion;
	const json_t *level = json_object_get(rule, "level");
	const char *site = member_text(rule, "syscall_site");
	size_t i;

	begin(writer, "event");
	put_text(writer, "name", member_text(rule, "pattern"));
	put_flag(writer, "enabled", member_flag(rule, "enabled"));
	put_text(writer, "type", rule_types[rule_type_of(rule)].element);
	if (rule_type_of(rule) >= RULE_PROBE)
		put_probe(writer, rule);
	if (*site && strcmp(site, "entry+exit") != 0)
		put_kernel_setting(writer, rule, "syscall_site");
	if (json_is_integer(level)) {
		put_text(writer, "loglevel_type",
			 member_flag(rule, "level_only") ? "SINGLE" : "RANGE");
		put_number(writer, "loglevel", json_integer_value(level));
	} else if (!control_is_kernel(rule)) {
		put_text(writer, "loglevel_type", "ALL");
	}
	if (*member_text(rule, "filter"))
		put_text(writer, "filter", member_text(rule, "filter"));
	if (json_array_size(exclusions)) {
		begin(writer, "exclusions");
		json_array_foreach(exclusions, i, exclusion)
			put_text(writer, "exclusion", text_of(exclusion));
		end(writer, 1);
	}
	end(writer, 1);
}

static void put_context(struct writer *writer, const char *name)
{
	struct context_type type;
	char text[24];

	begin(writer, "context");
	if (saved_context_type(name)) {
		put_text(writer, "type", saved_context_type(name));
	} else if (context_parse(name, &type) && type.source == CONTEXT_COUNTER) {
		snprintf(text, sizeof(text), "%llu", (unsigned long long)type.counter.config);
		begin(writer, "perf");
		put_number(writer, "type", type.counter.type);
		put_text(writer, "config", text);
		put_text(writer, "name", saved_perf_field(name).text);
		end(writer, 1);
	} else {
		begin(writer, "app");
		put_text(writer, "provider_name", SAVED_PROVIDER);
		put_text(writer, "ctx_name", name);
		end(writer, 1);
	}
	end(writer, 1);
}

static void put_channel(struct writer *writer, const json_t *channel)
{
	const json_t *item;
	size_t i;

	begin(writer, "channel");
	put_text(writer, "name", member_text(channel, "name"));
	put_flag(writer, "enabled", member_flag(channel, "enabled"));
	put_text(writer, "overwrite_mode",
		 member_flag(channel, "overwrite") ? "OVERWRITE" : "DISCARD");
	put_number(writer, "subbuffer_size", member_number(channel, "subbuf_size"));
	put_number(writer, "subbuffer_count", member_number(channel, "num_subbuf"));
	put_number(writer, "switch_timer_interval", member_number(channel, "switch_timer"));
	put_number(writer, "read_timer_interval", member_number(channel, "read_timer"));
	put_text(writer, "output_type", "MMAP");
	put_number(writer, "blocking_timeout", member_number(channel, "blocking_timeout"));
	put_number(writer, "monitor_timer_interval", member_number(channel, "monitor_timer"));
	put_number(writer, "tracefile_size", member_number(channel, "tracefile_size"));
	put_number(writer, "tracefile_count", member_number(channel, "tracefile_count"));
	put_number(writer, "live_timer_interval", 0);
	if (member_number(channel, "syscall_buffers"))
		put_kernel_setting(writer, channel, "syscall_buffers");
	begin(writer, "events");
	json_array_foreach(json_object_get(channel, "rules"), i, item)
		put_rule(writer, item);
	end(writer, 1);
	begin(writer, "contexts");
	json_array_foreach(json_object_get(channel, "contexts"), i, item)
		put_context(writer, text_of(item));
	end(writer, 2);
}

static void put_trackers(struct writer *writer, json_t *tracked)
{
	const json_t *values, *value;
	const char *attribute;
	char element[64];
	size_t i;

	begin(writer, "process_attr_trackers");
	json_object_foreach(tracked, attribute, values) {
		if (!json_is_array(values))
			continue;
		snprintf(element, sizeof(element), "%s_process_attr_tracker", attribute);
		begin(writer, element);
		begin(writer, "process_attr_values");
		json_array_foreach(values, i, value) {
			begin(writer, attribute);
			put_number(writer, "id", json_integer_value(value));
			end(writer, 1);
		}
		end(writer, 2);
	}
	end(writer, 1);
}

static bool is_per_process(const json_t *channel)
{
	return !strcmp(member_text(channel, "buffers"), "pid");
}

static void begin_domain(struct writer *writer, const char *name, bool per_process)
{
	char type[32];

	snprintf(type, sizeof(type), "%s", name);
	for (char *c = type; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	begin(writer, "domain");
	put_text(writer, "type", type);
	put_text(writer, "buffer_type",
		 !strcmp(name, "kernel") ? "GLOBAL"
		 : per_process		 ? "PER_PID"
					 : "PER_UID");
	begin(writer, "channels");
}

static size_t next_in_user_space(const json_t *channels, size_t from)
{
	while (*member_text(json_array_get(channels, from), "domain"))
		from++;
	return from;
}

static bool limits_any(json_t *trackers)
{
	const char *attribute;
	json_t *values;

	json_object_foreach(trackers, attribute, values)
		if (json_is_array(values))
			return true;
	return false;
}

/* Returns whether the session has anything of the kernel's. */
static bool put_kernel(struct writer *writer, const json_t *session)
{
	const json_t *channels = json_object_get(session, "channels"), *channel;
	json_t *trackers = json_object_get(session, "kernel_trackers");
	bool used = limits_any(trackers);
	size_t i;

	json_array_foreach(channels, i, channel)
		used |= control_is_kernel(channel);
	if (!used)
		return false;
	begin_domain(writer, "kernel", false);
	json_array_foreach(channels, i, channel)
		if (control_is_kernel(channel))
			put_channel(writer, channel);
	end(writer, 1);
	put_trackers(writer, trackers);
	if (member_flag(session, "kernel_children"))
		put_kernel_setting(writer, session, "kernel_children");
	end(writer, 1);
	return true;
}

/* The format gives the kind of buffers to a domain, so each change of kind starts another. */
static void put_user_space(struct writer *writer, const json_t *session)
{
	const json_t *channels = json_object_get(session, "channels"), *channel;
	size_t next = next_in_user_space(channels, 0);
	bool first = true;

	do {
		const bool per_process = is_per_process(
			json_array_get(channels, next) ?: control_first_user_channel(session));

		begin_domain(writer, "ust", per_process);
		for (; (channel = json_array_get(channels, next)) &&
		       is_per_process(channel) == per_process;
		     next = next_in_user_space(channels, next + 1))
			put_channel(writer, channel);
		end(writer, 1);
		if (first)
			put_trackers(writer, json_object_get(session, "tracked"));
		end(writer, 1);
		first = false;
	} while (next < json_array_size(channels));
}

static void put_domains(struct writer *writer, const json_t *session)
{
	const json_t *channel;
	size_t i;

	begin(writer, "domains");
	if (!put_kernel(writer, session) || control_first_user_channel(session) ||
	    limits_any(json_object_get(session, "tracked")))
		put_user_space(writer, session);
	json_array_foreach(json_object_get(session, "channels"), i, channel) {
		if (!*member_text(channel, "domain") || control_is_kernel(channel))
			continue;
		begin_domain(writer, member_text(channel, "domain"), is_per_process(channel));
		put_channel(writer, channel);
		end(writer, 2);
	}
	end(writer, 1);
}

static void put_schedule(struct writer *writer, const char *kind, const char *unit,
			 json_int_t value)
{
	if (!value)
		return;
	begin(writer, kind);
	put_number(writer, unit, value);
	end(writer, 1);
}

static void put_attributes(struct writer *writer, const json_t *session)
{
	const json_t *rotation = json_object_get(session, "rotation");
	const json_int_t timer = member_number(rotation, "timer");
	const json_int_t size = member_number(rotation, "size");
	const json_int_t live = member_number(network_of(session), "live");

	if (!member_flag(session, "snapshot") && !live && !timer && !size)
		return;
	begin(writer, "attributes");
	if (member_flag(session, "snapshot"))
		put_flag(writer, "snapshot_mode", true);
	if (live)
		put_number(writer, "live_timer_interval", live);
	if (timer || size) {
		begin(writer, "rotation_schedules");
		put_schedule(writer, "periodic", "time_us", timer);
		put_schedule(writer, "size_threshold", "bytes", size);
		end(writer, 1);
	}
	end(writer, 1);
}

/* Defaults are left out, so that the file also serves another user. */
static bool is_default(const char *key, const json_t *value)
{
	char spool[PATH_MAX];

	snprintf(spool, sizeof(spool), "%s/.furrow/spool", rundir_home());
	return json_is_null(value) || json_is_false(value) ||
	       (!strcmp(key, "spool") && !strcmp(text_of(value), spool)) ||
	       (!strcmp(key, "spool_size") && json_integer_value(value) == (json_int_t)GIB);
}

static void put_network_settings(struct writer *writer, json_t *network)
{
	AUTO_JSON json_t *settings = json_object();
	const char *key;
	json_t *value;

	json_object_foreach(network, key, value)
		if (saved_is_network_setting(key) && !is_default(key, value))
			check(writer, json_object_set(settings, key, value));
	if (json_object_size(settings))
		put_note(writer, SAVED_NETWORK, settings);
}

static void put_uri(struct writer *writer, const char *element, struct network_text uri, bool tls)
{
	if (tls)
		memcpy(uri.text, SAVED_TLS_SCHEME, sizeof(SAVED_TLS_SCHEME) - 1);
	put_text(writer, element, uri.text);
}

static void put_destination(struct writer *writer, const char *path, json_t *network)
{
	const bool tls = json_is_object(json_object_get(network, "tls"));

	begin(writer, "consumer_output");
	put_flag(writer, "enabled", true);
	begin(writer, "destination");
	if (network) {
		begin(writer, "net_output");
		put_uri(writer, "control_uri", network_control_url(network), tls);
		put_uri(writer, "data_uri", network_data_url(network), tls);
		put_network_settings(writer, network);
		end(writer, 1);
	} else {
		put_text(writer, "path", path);
	}
	end(writer, 2);
}

static void put_output(struct writer *writer, const json_t *session)
{
	const json_t *output = json_object_get(session, "snapshot_output");

	/* For no output LTTng writes an empty path, which it then cannot load. */
	if (!member_flag(session, "snapshot") &&
	    (*member_text(session, "output") || network_of(session))) {
		begin(writer, "output");
		put_destination(writer, member_text(session, "output"), network_of(session));
		end(writer, 1);
	} else if (json_is_object(output)) {
		begin(writer, "output");
		begin(writer, "snapshot_outputs");
		begin(writer, "output");
		put_text(writer, "name", member_text(output, "name"));
		put_number(writer, "max_size", member_number(output, "max_size"));
		put_destination(writer, member_text(output, "path"), network_of(output));
		end(writer, 3);
	}
}

static int append(void *document, const char *text, int size)
{
	buffer_append(document, text, (size_t)size);
	return size;
}

bool saved_format(const json_t *session, struct buffer *document, struct error *error)
{
	xmlOutputBuffer *output = xmlOutputBufferCreateIO(append, NULL, document, NULL);
	struct writer writer = { .xml = output ? xmlNewTextWriter(output) : NULL,
				 .session = member_text(session, "name"),
				 .error = error };

	if (!writer.xml) {
		xmlOutputBufferClose(output);
		return fail_memory(error);
	}
	buffer_printf(document, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
				"<?" SAVED_MARK " " SAVED_VERSION "?>\n");
	check(&writer, xmlTextWriterSetIndent(writer.xml, 1));
	check(&writer, xmlTextWriterSetIndentString(writer.xml, BAD_CAST "\t"));
	begin(&writer, "sessions");
	begin(&writer, "session");
	put_text(&writer, "name", writer.session);
	if (*member_text(session, "shm_path"))
		put_text(&writer, "shared_memory_path", member_text(session, "shm_path"));
	put_domains(&writer, session);
	put_flag(&writer, "started", member_flag(session, "active"));
	put_attributes(&writer, session);
	put_output(&writer, session);
	end(&writer, 2);
	check(&writer, xmlTextWriterFlush(writer.xml));
	xmlFreeTextWriter(writer.xml);
	check(&writer, document->failed ? -1 : 0);
	return !writer.failed &&
	       (document->size <= SAVED_MAX_SIZE ||
		fail(error, "usage", "cannot save the session %s: its file would be over %s",
		     writer.session, size_text(SAVED_MAX_SIZE).text));
}
