/* Turns what a file says, in LTTng's terms, into descriptions. */
#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "control/network.h"
#include "control/saved.h"
#include "control/saved_kernel.h"
#include "control/saved_names.h"
#include "control/saved_schema.h"
#include "control/trackers.h"

struct translation {
	json_t *session;
	bool out_of_memory;
};

static json_t *get(const json_t *object, const char *key)
{
	return json_object_get(object, key);
}

static bool is(const json_t *object, const char *key, const char *word)
{
	return !strcasecmp(member_text(object, key), word);
}

static bool is_enabled(const json_t *object)
{
	return !json_is_false(get(object, "enabled"));
}

/* Both take the reference to the value, which is null if it could not be made. */
static void set(struct translation *work, json_t *object, const char *key, json_t *value)
{
	work->out_of_memory |= json_object_set_new(object, key, value) != 0;
}

static void add(struct translation *work, json_t *array, json_t *value)
{
	work->out_of_memory |= json_array_append_new(array, value) != 0;
}

/* Keeps the first reason of each kind why the session cannot be loaded. */
__attribute__((format(printf, 5, 6))) static void object_to(struct translation *work,
							    const char *kind, const json_t *place,
							    const char *code, const char *format,
							    ...)
{
	char text[600];
	va_list arguments;

	if (get(work->session, kind))
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	set(work, work->session, kind,
	    json_pack("{ss so sO}", "code", code, "message", json_string_nocheck(text), "line",
		      get(place, "line")));
}

#define REFUSE(work, place, ...) object_to(work, "refusal", place, "unsupported", __VA_ARGS__)
#define REJECT(work, place, ...) object_to(work, "refusal", place, "usage", __VA_ARGS__)

/* As requests name it. Null for user space. */
static json_t *domain_name(struct translation *work, const json_t *domain)
{
	char name[32];

	if (is(domain, "type", "UST"))
		return NULL;
	snprintf(name, sizeof(name), "%s", member_text(domain, "type"));
	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);

	json_t *text = json_string(name);
	work->out_of_memory |= !text;
	return text;
}

static json_t *translate_rule(struct translation *work, const json_t *domain, const json_t *event)
{
	const bool user_space = is(domain, "type", "UST");
	const bool leveled = get(event, "loglevel_type") && !is(event, "loglevel_type", "ALL");
	const char *pattern = member_text(event, "name");

	if (is(event, "type", "ALL") && !*pattern)
		pattern = "*";
	if (get(event, "attributes") ||
	    (get(event, "type") && !is(event, "type", "TRACEPOINT") && !is(event, "type", "ALL")))
		REFUSE(work, event,
		       "outside the kernel furrow records only tracepoints, and '%.255s' is a "
		       "%.40s event",
		       pattern, get(event, "type") ? member_text(event, "type") : "probe");
	if (!*pattern)
		REJECT(work, event, "<event> lacks <name>");
	if (leveled &&
	    (!get(event, "loglevel") || (user_space && member_number(event, "loglevel") < 0)))
		REJECT(work, event, "the <loglevel_type> %s needs a <loglevel>%s",
		       member_text(event, "loglevel_type"), user_space ? " from 0 to 14" : "");
	return json_pack("{ss sb sO* sO* sO* sb sO so*}", "pattern", pattern, "enabled",
			 is_enabled(event), "exclusions", get(event, "exclusions"), "filter",
			 *member_text(event, "filter") ? get(event, "filter") : NULL, "level",
			 leveled ? get(event, "loglevel") : NULL, "level_only",
			 is(event, "loglevel_type", "SINGLE"), "line", get(event, "line"), "domain",
			 domain_name(work, domain));
}

static json_t *translate_kernel_rule(struct translation *work, const json_t *event)
{
	const char *name = member_text(event, "name");
	json_t *rule =
		json_pack("{ss ss sb sO* sO* sO}", "domain", "kernel", "pattern",
			  *name ? name : "*", "enabled", is_enabled(event), "filter",
			  *member_text(event, "filter") ? get(event, "filter") : NULL, "exclusions",
			  get(event, "exclusions"), "line", get(event, "line"));
	struct error error;

	if (!*name && !is(event, "type", "ALL") && !is(event, "type", "SYSCALL"))
		REJECT(work, event, "<event> lacks <name>");
	if (rule && !saved_kernel_rule(event, rule, &error))
		REJECT(work, event, "%s", error.message);
	return rule;
}

static void add_kernel_rules(struct translation *work, json_t *rules, const json_t *event)
{
	add(work, rules, translate_kernel_rule(work, event));
	if (!is(event, "type", "ALL"))
		return;

	json_t *calls = translate_kernel_rule(work, event);
	set(work, calls, "type", json_string("syscall"));
	add(work, rules, calls);
}

static json_t *translate_context(struct translation *work, const json_t *context)
{
	const json_t *perf = get(context, "perf"), *app = get(context, "app");

	if (!!perf + !!app + !!get(context, "type") != 1)
		REJECT(work, context, "<context> must hold one of <type>, <perf> and <app>");
	if (app && !is(app, "provider_name", SAVED_PROVIDER))
		REFUSE(work, context,
		       "furrow has no application contexts, such as $app.%.99s:%.99s",
		       member_text(app, "provider_name"), member_text(app, "ctx_name"));
	if (app)
		return json_incref(get(app, "ctx_name"));
	return json_string_nocheck(
		perf ? saved_context_of_perf_field(member_text(perf, "name")).text
		     : saved_context_of_type(member_text(context, "type")).text);
}

static json_t *translate_channel(struct translation *work, const json_t *domain,
				 const json_t *channel)
{
	static const char *const settings[][2] = {
		{ "subbuffer_size", "subbuf_size" },
		{ "subbuffer_count", "num_subbuf" },
		{ "switch_timer_interval", "switch_timer" },
		{ "read_timer_interval", "read_timer" },
		{ "monitor_timer_interval", "monitor_timer" },
		{ "blocking_timeout", "blocking_timeout" },
		{ "tracefile_size", "tracefile_size" },
		{ "tracefile_count", "tracefile_count" },
	};
	json_t *result = json_pack("{sO sb ss s[] s[] sO}", "name", get(channel, "name"), "enabled",
				   is_enabled(channel), "buffers",
				   is(domain, "buffer_type", "PER_PID") ? "pid" : "uid", "rules",
				   "contexts", "line", get(channel, "line"));
	const bool kernel = is(domain, "type", "KERNEL");
	json_t *syscall_buffers = get(get(channel, SAVED_KERNEL), "syscall_buffers");
	const json_t *item;
	size_t i;

	if (kernel)
		set(work, result, "domain", json_string("kernel"));
	if (syscall_buffers)
		set(work, result, "syscall_buffers", json_incref(syscall_buffers));
	if (!kernel && is(channel, "output_type", "SPLICE"))
		REJECT(work, channel, "the <output_type> SPLICE is for kernel channels only");
	if (get(channel, "overwrite_mode"))
		set(work, result, "overwrite",
		    json_boolean(is(channel, "overwrite_mode", "OVERWRITE")));
	for (i = 0; i < COUNT_OF(settings); i++)
		if (get(channel, settings[i][0]))
			set(work, result, settings[i][1],
			    json_incref(get(channel, settings[i][0])));
	json_array_foreach(get(channel, "events"), i, item) {
		if (kernel)
			add_kernel_rules(work, get(result, "rules"), item);
		else
			add(work, get(result, "rules"), translate_rule(work, domain, item));
	}
	json_array_foreach(get(channel, "contexts"), i, item)
		add(work, get(result, "contexts"), translate_context(work, item));
	return result;
}

static json_t *translate_id(struct translation *work, const char *attribute, const json_t *value)
{
	const char *name = member_text(value, "name");
	const bool group = strstr(attribute, "gid");

	if (get(value, "id") || get(value, "pid"))
		return json_incref(get(value, get(value, "id") ? "id" : "pid"));

	const struct group *found_group = group ? getgrnam(name) : NULL;
	const struct passwd *found_user = group ? NULL : getpwnam(name);
	if (!found_group && !found_user)
		REJECT(work, value, "there is no %s '%.255s' to track", group ? "group" : "user",
		       name);
	return json_integer(found_group	 ? found_group->gr_gid
			    : found_user ? found_user->pw_uid
					 : 0);
}

static void translate_tracker(struct translation *work, json_t *tracked, const char *attribute,
			      const json_t *tracker, const char *list)
{
	const json_t *value;
	size_t i;

	if (!tracker)
		return;
	if (!get(tracked, attribute))
		set(work, tracked, attribute, json_array());
	json_array_foreach(get(tracker, list), i, value)
		add(work, get(tracked, attribute), translate_id(work, attribute, value));
}

static void translate_tracer(struct translation *work, const json_t *domain, bool kernel)
{
	const json_t *trackers = get(domain, "process_attr_trackers"), *channel;
	json_t *tracked = get(work->session, kernel ? "kernel_trackers" : "tracked");
	char name[64];
	size_t i;

	if (!kernel && is(domain, "buffer_type", "GLOBAL"))
		REJECT(work, domain, "the <buffer_type> GLOBAL is for the kernel domain only");
	if (kernel && get(domain, "buffer_type") && !is(domain, "buffer_type", "GLOBAL"))
		REJECT(work, domain, "the <buffer_type> of the kernel domain is GLOBAL");
	json_array_foreach(get(domain, "channels"), i, channel)
		/* LTTng keeps its metadata in a channel. furrow needs none. */
		if (strcmp(member_text(channel, "name"), "metadata") != 0 ||
		    json_array_size(get(channel, "events")))
			add(work, get(work->session, "channels"),
			    translate_channel(work, domain, channel));
	if (kernel && member_flag(get(domain, SAVED_KERNEL), "kernel_children"))
		set(work, work->session, "kernel_children", json_true());
	for (i = 0; i < TRACKER_ATTRIBUTES; i++) {
		/* In user space, `pid` and its like are other names for the rows after them. */
		const size_t row = i + (!kernel && !tracker_attributes[i].in_user_space);

		snprintf(name, sizeof(name), "%s_process_attr_tracker", tracker_attributes[i].name);
		translate_tracker(work, tracked, tracker_attributes[row].name, get(trackers, name),
				  "process_attr_values");
	}
	translate_tracker(work, tracked, kernel ? "pid" : "vpid",
			  get(get(domain, "trackers"), "pid_tracker"), "targets");
}

static void translate_domain(struct translation *work, const json_t *domain)
{
	const json_t *channel;
	size_t i;

	if (is(domain, "type", "UST") || is(domain, "type", "KERNEL")) {
		translate_tracer(work, domain, is(domain, "type", "KERNEL"));
		return;
	}

	AUTO_JSON json_t *name = domain_name(work, domain);
	char own[64];
	snprintf(own, sizeof(own), "lttng_%s_channel", json_string_value(name) ?: "");
	json_array_foreach(get(domain, "channels"), i, channel) {
		const bool has_rules = json_array_size(get(channel, "events"));

		if (is(domain, "type", "LOG4J2") && has_rules)
			REFUSE(work, domain, "furrow cannot trace the LOG4J2 agent domain");
		else if (!strcmp(member_text(channel, "name"), own))
			add(work, get(work->session, "channels"),
			    translate_channel(work, domain, channel));
		else if (has_rules)
			REJECT(work, domain, "the channel of the %s domain must be named %s",
			       member_text(domain, "type"), own);
	}
}

static bool names_tls(const char *uri)
{
	return !strncasecmp(uri, SAVED_TLS_SCHEME, strlen(SAVED_TLS_SCHEME));
}

static json_t *translate_uri(const char *uri)
{
	return names_tls(uri) ? json_sprintf("tcp%s", uri + strlen(SAVED_TLS_SCHEME))
			      : json_string(uri);
}

/* Gives `owner`, a session or a snapshot output, the `network` that `parent` has, if any. */
static void translate_network(struct translation *work, const json_t *parent, json_t *owner)
{
	const json_t *consumer = get(parent, "consumer_output");
	const json_t *saved = get(get(consumer, "destination"), "net_output");
	const char *key, *control = member_text(saved, "control_uri");
	json_t *value;

	if (!saved || !is_enabled(consumer))
		return;

	json_t *network = json_pack("{so sb}", "url", translate_uri(control), "needs_tls",
				    names_tls(control));
	if (get(saved, "data_uri"))
		set(work, network, "data_url", translate_uri(member_text(saved, "data_uri")));
	json_object_foreach(get(saved, SAVED_NETWORK), key, value) {
		if (saved_is_network_setting(key))
			set(work, network, key, json_incref(value));
		else
			REFUSE(work, saved, "furrow has no network setting '%.100s'", key);
	}
	if (get(get(consumer, "destination"), "path"))
		REJECT(work, saved, "<destination> must hold one of <path> and <net_output>");
	set(work, owner, "network", network);
}

/* Null stands for no local output. */
static json_t *translate_destination(struct translation *work, const json_t *parent)
{
	const json_t *consumer = get(parent, "consumer_output");
	const json_t *destination = get(consumer, "destination");
	const char *path = member_text(destination, "path");

	if (!is_enabled(consumer))
		return json_null();
	if (!strncmp(path, "file://", strlen("file://")))
		path += strlen("file://");
	if (*path && *path != '/')
		object_to(work, "output_refusal", destination, "usage",
			  "the <path> '%.255s' must be absolute", path);
	return *path ? json_string(path) : json_null();
}

static void translate_output(struct translation *work, const json_t *output)
{
	const json_t *outputs = get(output, "snapshot_outputs");
	const json_t *chosen = json_array_size(outputs) ? json_array_get(outputs, 0) : output;
	json_t *path = translate_destination(work, chosen);

	if (json_array_size(outputs) + !!get(output, "consumer_output") > 1)
		REJECT(work, output, "a session can have only one output");
	if (member_flag(work->session, "snapshot")) {
		set(work, work->session, "snapshot_output",
		    json_pack("{sO* sI so}", "name",
			      *member_text(chosen, "name") ? get(chosen, "name") : NULL, "max_size",
			      LARGER(member_number(chosen, "max_size"), 0), "path", path));
		translate_network(work, chosen, get(work->session, "snapshot_output"));
		return;
	}
	if (json_array_size(outputs))
		REJECT(work, output, "<snapshot_outputs> needs <snapshot_mode>");
	set(work, work->session, "output", path);
	translate_network(work, chosen, work->session);
}

static json_t *translate_session(const char *path, const json_t *saved)
{
	const json_t *attributes = get(saved, "attributes"), *domain;
	const json_t *schedules = get(attributes, "rotation_schedules");
	AUTO_JSON json_t *session = json_pack(
		"{sO so sO sb sb s[] s{} s{} s{sI sI}}", "name", get(saved, "name"), "file",
		json_string_nocheck(path), "line", get(saved, "line"), "active",
		member_flag(saved, "started"), "snapshot", member_flag(attributes, "snapshot_mode"),
		"channels", "tracked", "kernel_trackers", "rotation", "timer",
		member_number(get(schedules, "periodic"), "time_us"), "size",
		member_number(get(schedules, "size_threshold"), "bytes"));
	struct translation work = { session, !session };
	size_t i;

	if (member_number(attributes, "live_timer_interval"))
		set(&work, session, "live", json_incref(get(attributes, "live_timer_interval")));
	if (*member_text(saved, "shared_memory_path"))
		set(&work, session, "shm_path",
		    json_string(member_text(saved, "shared_memory_path")));
	json_array_foreach(get(saved, "domains"), i, domain)
		translate_domain(&work, domain);
	translate_output(&work, get(saved, "output"));
	return work.out_of_memory ? NULL : TAKE(session, NULL);
}

json_t *saved_read(const char *path, struct error *error)
{
	AUTO_JSON json_t *sessions = saved_xml_read(path, &saved_schema, error);
	const json_t *saved;
	size_t i;

	json_array_foreach(sessions, i, saved) {
		if (json_array_set_new(sessions, i, translate_session(path, saved))) {
			fail_memory(error);
			return NULL;
		}
	}
	return TAKE(sessions, NULL);
}

/* Another relay is reached as the saved one was, so that TLS is never dropped unasked. */
static bool override_relay(json_t *owner, const char *url)
{
	if (!network_of(owner) && json_object_set_new(owner, "network", json_object()))
		return false;
	json_object_del(network_of(owner), "data_url");
	return !json_object_set_new(network_of(owner), "url", json_string_nocheck(url));
}

bool saved_override(json_t *session, const char *name, const char *output, struct error *error)
{
	const bool snapshot = member_flag(session, "snapshot");
	json_t *owner = snapshot ? get(session, "snapshot_output") : session;
	const char *key = snapshot ? "path" : "output";

	if (name && json_object_set_new(session, "name", json_string_nocheck(name)))
		return fail_memory(error);
	if (!output)
		return true;
	json_object_del(session, "output_refusal");
	json_object_del(owner, network_is_url(output) ? key : "network");
	return (network_is_url(output)
			? override_relay(owner, output)
			: !json_object_set_new(owner, key, json_string_nocheck(output))) ||
	       fail_memory(error);
}
