/* Turns a description into requests. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"
#include "control/network.h"
#include "control/saved.h"
#include "control/saved_names.h"

struct job {
	const struct saved_loader *loader;
	const json_t *session;
	const char *name;
	json_t *warnings; /* Null drops them. */
	/* It only finds out whether the daemon would take the session, and records nothing. */
	bool rehearsal;
	/* The description is the daemon's, so the environment adds nothing to it. */
	bool as_it_was;
	/* The part of the description that is being made. */
	const json_t *place;
	struct error *error;
};

/* Takes the reference to `arguments`. */
static bool send_object(const struct job *job, const char *command, json_t *arguments)
{
	AUTO_JSON json_t *request = arguments;

	if (json_object_set_new(request, "session", json_string_nocheck(job->name)))
		return fail_memory(job->error);

	AUTO_JSON json_t *reply =
		job->loader->send(job->loader->context, command, request, job->error);
	json_t *warnings = json_object_get(reply, "warnings");
	if (job->warnings && warnings && json_array_extend(job->warnings, warnings))
		return fail_memory(job->error);
	return reply;
}

static bool request(const struct job *job, const char *command, const char *format, ...)
{
	va_list members;

	va_start(members, format);
	json_t *arguments = json_vpack_ex(NULL, 0, format, members);
	va_end(members);
	return send_object(job, command, arguments);
}

/* For steps whose warnings would speak of what the user never asked for. */
static struct job quietly(const struct job *job, struct error *error)
{
	struct job quiet = *job;

	quiet.warnings = NULL;
	quiet.error = error;
	return quiet;
}

/* A member, or null if it is missing or does not apply. */
static json_t *given(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

/* An agent's channel is known by its name alone. */
static const char *domain_of_channel(const json_t *channel)
{
	return control_is_kernel(channel) ? "kernel" : NULL;
}

static bool enable_rule(const struct job *job, const char *channel, const json_t *rule)
{
	json_t *exclusions = given(rule, "exclusions");

	return request(job, "enable-event", "{ss sO* sO sO* sO* sO* sO* sO* sO* sO*}", "channel",
		       channel, "domain", given(rule, "domain"), "pattern", given(rule, "pattern"),
		       "exclusions", json_array_size(exclusions) ? exclusions : NULL, "filter",
		       given(rule, "filter"), "level", given(rule, "level"), "level_only",
		       given(rule, "level") ? given(rule, "level_only") : NULL, "type",
		       given(rule, "type"), "location", given(rule, "location"), "syscall_site",
		       given(rule, "syscall_site"));
}

struct rule_key {
	char text[1024];
};

static struct rule_key key_of(const json_t *rule)
{
	struct rule_key key;

	snprintf(key.text, sizeof(key.text), "%s %s", member_text(rule, "type"),
		 member_text(rule, "pattern"));
	return key;
}

/*
 * Disabling takes all rules with one type and pattern, so those of them that should be on are
 * enabled once more. That keeps the rules in their order.
 */
static bool make_rules(struct job *job, const json_t *owner)
{
	const struct job quiet = quietly(job, job->error);
	const char *channel = member_text(owner, "name");
	AUTO_JSON json_t *disabled = json_object();
	const json_t *rules = given(owner, "rules"), *rule;
	size_t i;

	json_array_foreach(rules, i, rule) {
		job->place = rule;
		if (!enable_rule(member_flag(rule, "enabled") ? job : &quiet, channel, rule))
			return false;
	}
	json_array_foreach(rules, i, rule) {
		const struct rule_key key = key_of(rule);

		job->place = rule;
		if (member_flag(rule, "enabled") || json_object_get(disabled, key.text))
			continue;
		if (json_object_set_new_nocheck(disabled, key.text, json_true()))
			return fail_memory(job->error);
		if (!request(&quiet, "disable-event", "{ss ss* sO* sO}", "channel", channel,
			     "domain", domain_of_channel(owner), "type", given(rule, "type"),
			     "pattern", given(rule, "pattern")))
			return false;
	}
	json_array_foreach(rules, i, rule) {
		job->place = rule;
		if (member_flag(rule, "enabled") && json_object_get(disabled, key_of(rule).text) &&
		    !enable_rule(&quiet, channel, rule))
			return false;
	}
	return true;
}

static bool make_channel(struct job *job, const json_t *channel)
{
	static const char *const settings[] = {
		"overwrite",	  "buffers",	     "subbuf_size",	"num_subbuf",
		"switch_timer",	  "read_timer",	     "monitor_timer",	"blocking_timeout",
		"tracefile_size", "tracefile_count", "syscall_buffers",
	};
	const struct job quiet = quietly(job, job->error);
	const char *name = member_text(channel, "name"), *domain = domain_of_channel(channel);
	json_t *contexts = given(channel, "contexts");
	/* In a rehearsal, the session that is to be replaced still holds its memory. */
	AUTO_JSON json_t *arguments = json_pack("{ss ss* sb}", "channel", name, "domain", domain,
						"shrink", job->rehearsal);

	job->place = channel;
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if (given(channel, settings[i]) &&
		    json_object_set(arguments, settings[i], given(channel, settings[i])))
			return fail_memory(job->error);
	if (domain)
		json_object_del(arguments, "buffers");
	return send_object(job, "enable-channel", TAKE(arguments, NULL)) &&
	       (!json_array_size(contexts) ||
		request(job, "add-context", "{ss ss* sO}", "channel", name, "domain", domain,
			"contexts", contexts)) &&
	       make_rules(job, channel) &&
	       (member_flag(channel, "enabled") ||
		request(&quiet, "disable-channel", "{ss ss*}", "channel", name, "domain", domain));
}

static bool make_trackers(const struct job *job, const char *member, const char *domain)
{
	const struct job quiet = quietly(job, job->error);
	const char *attribute;
	json_t *values;

	json_object_foreach(given(job->session, member), attribute, values) {
		const bool children = domain && strstr(attribute, "pid") &&
				      member_flag(job->session, "kernel_children");

		if (!json_is_array(values))
			continue;
		if (!request(&quiet, "untrack", "{ss* ss sb}", "domain", domain, "attribute",
			     attribute, "all", true) ||
		    (json_array_size(values) &&
		     !request(job, "track", "{ss* ss sO so*}", "domain", domain, "attribute",
			      attribute, "values", values, "children",
			      children ? json_true() : NULL)))
			return false;
	}
	return true;
}

static bool make_schedule(const struct job *job, const char *kind)
{
	const json_int_t value = member_number(given(job->session, "rotation"), kind);

	return !value || request(job, "enable-rotation", "{sI}", kind, value);
}

static bool add_destination(const struct job *job, json_t *network, json_t *arguments)
{
	const char *key;
	json_t *value;

	json_object_foreach(network, key, value)
		if ((saved_is_network_setting(key) || !strcmp(key, "url") ||
		     !strcmp(key, "data_url") || !strcmp(key, "live")) &&
		    !json_is_null(value) &&
		    (!json_is_integer(value) || json_integer_value(value)) &&
		    json_object_set(arguments, key, value))
			return fail_memory(job->error);
	if (!job->as_it_was && !network_add_default_key(arguments, job->error))
		return false;
	return !member_flag(network, "needs_tls") || json_object_size(given(arguments, "tls")) ||
	       fail(job->error, "usage",
		    "its relay is reached with TLS, but the file names no key; set FURROW_TLS_KEY");
}

/* Takes the reference to `members`, and adds the destination that `owner` may have. */
static bool send_with_network(const struct job *job, const char *command, const json_t *owner,
			      json_t *members)
{
	AUTO_JSON json_t *arguments = members;

	return add_destination(job, network_of(owner), arguments) &&
	       send_object(job, command, TAKE(arguments, NULL));
}

static bool furnish(struct job *job)
{
	const json_t *output = given(job->session, "snapshot_output"), *channel;
	size_t i;

	if ((given(output, "path") || network_of(output)) &&
	    !send_with_network(job, "snapshot-add-output", output,
			       json_pack("{sO* sO* sO*}", "output", given(output, "path"), "name",
					 given(output, "name"), "max_size",
					 given(output, "max_size"))))
		return false;
	json_array_foreach(given(job->session, "channels"), i, channel)
		if (!make_channel(job, channel))
			return false;
	job->place = job->session;
	if (!make_trackers(job, "tracked", NULL) ||
	    !make_trackers(job, "kernel_trackers", "kernel") || !make_schedule(job, "timer") ||
	    !make_schedule(job, "size"))
		return false;
	return job->rehearsal || !member_flag(job->session, "active") ||
	       request(job, "start", "{}");
}

static bool make(struct job *job)
{
	const bool snapshot = member_flag(job->session, "snapshot");
	struct error ignored;

	job->place = job->session;
	if (given(job->session, "live") && (snapshot || !network_of(job->session)))
		return fail(
			job->error, "usage",
			"a live session needs a relay as its output, and cannot take snapshots");
	if (!send_with_network(job, "create", snapshot ? NULL : job->session,
			       json_pack("{sb sO* sO* sO*}", "snapshot", snapshot, "shm_path",
					 given(job->session, "shm_path"), "live",
					 given(job->session, "live"), "output",
					 snapshot ? NULL : given(job->session, "output"))))
		return false;

	const bool made = furnish(job);
	if (!made || job->rehearsal) {
		const struct job quiet = quietly(job, &ignored);

		request(&quiet, "destroy", "{}");
	}
	return made;
}

/* Its last warnings may tell of lost events, and must not pass for the new session's. */
static bool end_old(const struct job *job)
{
	AUTO_JSON json_t *warnings = json_array();
	struct job ending = *job;
	const json_t *warning;
	size_t i;

	ending.warnings = warnings;
	if (!warnings)
		return fail_memory(job->error);
	if (!request(&ending, "destroy", "{}"))
		return false;
	json_array_foreach(warnings, i, warning)
		if (json_is_string(warning))
			json_array_append_new(
				job->warnings,
				json_sprintf("About the session that was replaced: %s",
					     json_string_value(warning)));
	return true;
}

static bool replace(struct job *job, const json_t *old)
{
	struct job trial = quietly(job, job->error);
	char name[32];
	struct error ignored;

	snprintf(name, sizeof(name), "loading-%016" PRIx64, os_unique_id());
	trial.name = name;
	trial.rehearsal = true;
	if (!make(&trial)) {
		job->place = trial.place;
		return false;
	}
	if (!end_old(job))
		return false;
	if (make(job))
		return true;

	/* Only a lack of room, or an output that cannot be started, gets this far. */
	struct job rescue = quietly(job, &ignored);
	const struct error cause = *job->error;
	rescue.session = old;
	rescue.as_it_was = true;
	fail(job->error, cause.code, "%s; the session that it was to replace %s", cause.message,
	     make(&rescue) ? "was ended, and is set up again" : "is gone");
	return false;
}

/* Says where in the file the error lies. Returns false. */
static bool locate(const struct job *job, const char *code, const char *message)
{
	struct error located;

	fail(&located, code, "%s:%lld: cannot load the session %s: %s",
	     member_text(job->session, "file"), member_number(job->place, "line"), job->name,
	     message);
	*job->error = located;
	return false;
}

static bool check_refusal(struct job *job, const char *kind)
{
	job->place = given(job->session, kind);
	return !job->place ||
	       locate(job,
		      strcmp(member_text(job->place, "code"), "usage") ? "unsupported" : "usage",
		      member_text(job->place, "message"));
}

bool saved_load(const struct saved_loader *loader, const json_t *session, struct error *error)
{
	AUTO_JSON json_t *warnings = json_array();
	struct job job = { loader, session, member_text(session, "name"), warnings,
			   .error = error };
	const json_t *other, *old = NULL, *current = NULL;
	struct error ignored;
	size_t i;

	if (!warnings)
		return fail_memory(error);
	if (!check_refusal(&job, "refusal") || !check_refusal(&job, "output_refusal"))
		return false;

	AUTO_JSON json_t *listing = loader->send(loader->context, "list", NULL, error);
	if (!listing)
		return false;
	json_array_foreach(given(listing, "sessions"), i, other) {
		if (!strcmp(member_text(other, "name"), job.name))
			old = other;
		if (member_flag(other, "current"))
			current = other;
	}
	job.place = session;
	if (old && !loader->force)
		return locate(&job, "session-exists", "it already exists; --force replaces it");

	const bool loaded = old ? replace(&job, old) : make(&job);
	if (current) {
		struct job back = quietly(&job, &ignored);

		back.name = member_text(current, "name");
		request(&back, "set-session", "{}");
	}
	if (!loaded)
		return locate(&job, error->code, error->message);
	return !json_array_extend(loader->warnings, warnings) || fail_memory(error);
}
