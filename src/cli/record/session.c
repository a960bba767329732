#include "cli/record/session.h"

#include <string.h>

#include "cli/call.h"
#include "cli/record/helpers.h"

#define SESSION "record"
#define MAIN_CHANNEL "channel0"
#define DEFAULT_SUBBUF_SIZE (4 * MIB)
#define DEFAULT_NUM_SUBBUF 16

/* Apart, so that no flood of other events costs the names of all addresses. */
#define SYMBOLS_CHANNEL "symbols"
#define SYMBOLS_SUBBUF_SIZE (256 * KIB)
#define SYMBOLS_NUM_SUBBUF 8
#define SYMBOL_PATTERNS "lttng_ust_statedump:*", "lttng_ust_lib:*"
#define DL_PATTERN "lttng_ust_dl:*"

/* The kernel's memory cannot be swapped, so a machine with many CPUs gets smaller rings. */
#define KERNEL_NUM_SUBBUF 8
#define KERNEL_TOTAL_SIZE (512 * MIB)
#define KERNEL_SMALLEST_SUBBUF_SIZE (256 * KIB)

static const struct kernel_choice {
	const char *type, *pattern;
	bool system_wide; /* It says nothing of one command. */
} kernel_choices[] = {
	{ "tracepoint", "sched_switch", false },
	{ "tracepoint", "sched_waking", false },
	{ "tracepoint", "sched_wakeup", false },
	{ "tracepoint", "sched_wakeup_new", false },
	{ "tracepoint", "sched_migrate_task", false },
	{ "tracepoint", "sched_process_*", false },
	{ "tracepoint", "lttng_statedump_start", false },
	{ "tracepoint", "lttng_statedump_process_state", false },
	{ "tracepoint", "lttng_statedump_file_descriptor", false },
	{ "tracepoint", "lttng_statedump_end", false },
	{ "tracepoint", "lttng_statedump_*", true },
	/* Last, because each later rule would go through its hundreds of events again. */
	{ "syscall", "*", false },
};

static json_int_t number_or(const json_t *value, json_int_t otherwise)
{
	return value ? json_integer_value(value) : otherwise;
}

/* Drops a reply that says no more than that the request succeeded. */
static bool succeeded(json_t *reply)
{
	json_decref(reply);
	return reply;
}

static bool add_channel(struct call *call, const char *name, json_int_t size, json_int_t count,
			bool shrink, struct error *error)
{
	return succeeded(call_ask(call, error, "enable-channel", "{ss sb sI sI sb}", "channel",
				  name, "overwrite", false, "subbuf_size", size, "num_subbuf",
				  count, "shrink", shrink));
}

static bool add_symbols(struct call *call, struct error *error)
{
	static const char *const patterns[] = { SYMBOL_PATTERNS };

	if (!add_channel(call, SYMBOLS_CHANNEL, SYMBOLS_SUBBUF_SIZE, SYMBOLS_NUM_SUBBUF, true,
			 error))
		return false;
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (!succeeded(call_ask(call, error, "enable-event", "{ss ss}", "channel",
					SYMBOLS_CHANNEL, "pattern", patterns[i])))
			return false;
	return true;
}

/* Takes the reference to `pattern`. */
static bool add_rule(struct call *call, const struct session_plan *plan, json_t *pattern,
		     struct error *error)
{
	const bool is_all = pattern && !strcmp(json_string_value(pattern), "*");
	AUTO_JSON json_t *exclusions = plan->helpers
					       ? json_pack("[sss]", SYMBOL_PATTERNS, DL_PATTERN)
					       : json_pack("[ss]", SYMBOL_PATTERNS);

	if (!exclusions) {
		json_decref(pattern);
		return fail_memory(error);
	}
	return succeeded(call_ask(
		       call, error, "enable-event", "{ss so sO* sO*}", "channel", MAIN_CHANNEL,
		       "pattern", pattern, "filter", plan->filter, "exclusions",
		       is_all && (plan->helpers || !plan->patterns) ? exclusions : NULL)) ||
	       !strcmp(error->code, "rule-exists");
}

static bool names_provider(const json_t *patterns, const char *provider)
{
	const json_t *pattern;
	size_t i;

	json_array_foreach(patterns, i, pattern)
		if (!strncmp(json_string_value(pattern), provider, strlen(provider)))
			return true;
	return false;
}

static bool add_rules(struct call *call, const struct session_plan *plan, struct error *error)
{
	json_t *pattern;
	size_t i;

	if (!plan->patterns)
		return add_rule(call, plan, json_string("*"), error);
	json_array_foreach(plan->patterns, i, pattern)
		if (!add_rule(call, plan, json_incref(pattern), error))
			return false;
	for (int id = 0; id < HELPER_COUNT; id++)
		if (plan->helpers & HELPER_BIT(id) &&
		    !names_provider(plan->patterns, helpers[id].provider) &&
		    !add_rule(call, plan, json_sprintf("%s*", helpers[id].provider), error))
			return false;
	return true;
}

static json_int_t kernel_subbuf_size(void)
{
	const uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_CONF);
	uint64_t size = DEFAULT_SUBBUF_SIZE;

	while (size > KERNEL_SMALLEST_SUBBUF_SIZE &&
	       size * KERNEL_NUM_SUBBUF * cpus > KERNEL_TOTAL_SIZE)
		size /= 2;
	return (json_int_t)size;
}

static bool add_kernel(struct call *call, const struct session_plan *plan, struct error *error)
{
	if (!succeeded(call_ask(call, error, "enable-channel", "{ss ss sb sI sI sb}", "domain",
				"kernel", "channel", MAIN_CHANNEL, "overwrite", false,
				"subbuf_size", number_or(plan->subbuf_size, kernel_subbuf_size()),
				"num_subbuf", number_or(plan->num_subbuf, KERNEL_NUM_SUBBUF),
				"shrink", !plan->subbuf_size && !plan->num_subbuf))) {
		/* The daemon would point to root's daemon, which a recording never uses. */
		if (geteuid() && !strcmp(error->code, "permission"))
			fail(error, "permission",
			     "--kernel needs root (CAP_SYS_ADMIN) or write access to tracefs; use "
			     "'sudo furrow record'");
		return false;
	}

	/* A name would double the size of a small event, and scheduling events have it. */
	if (!succeeded(call_ask(call, error, "add-context", "{ss s[ss]}", "domain", "kernel",
				"contexts", "pid", "tid")))
		return false;
	for (size_t i = 0; i < COUNT_OF(kernel_choices); i++) {
		const struct kernel_choice *choice = &kernel_choices[i];

		if ((plan->system_wide || !choice->system_wide) &&
		    !succeeded(call_ask(call, error, "enable-event", "{ss ss ss ss}", "domain",
					"kernel", "channel", MAIN_CHANNEL, "type", choice->type,
					"pattern", choice->pattern)))
			return false;
	}
	return true;
}

bool session_create(struct call *call, const struct session_plan *plan, struct error *error)
{
	return succeeded(call_ask(call, error, "create", "{ss so sb}", "session", SESSION, "output",
				  json_string_nocheck(plan->output), "snapshot", false)) &&
	       (!plan->helpers || add_symbols(call, error)) &&
	       add_channel(call, MAIN_CHANNEL, number_or(plan->subbuf_size, DEFAULT_SUBBUF_SIZE),
			   number_or(plan->num_subbuf, DEFAULT_NUM_SUBBUF),
			   !plan->subbuf_size && !plan->num_subbuf, error) &&
	       succeeded(call_ask(call, error, "add-context", "{s[ssss*]}", "contexts", "vpid",
				  "vtid", "procname", plan->helpers ? "ip" : NULL)) &&
	       add_rules(call, plan, error) && (!plan->kernel || add_kernel(call, plan, error));
}

bool session_start(struct call *call, const struct session_plan *plan, pid_t command,
		   struct error *error)
{
	if (plan->kernel && !plan->system_wide &&
	    !succeeded(call_ask(call, error, "track", "{ss ss s[i] sb}", "domain", "kernel",
				"attribute", "pid", "values", command, "children", true)))
		return false;
	return succeeded(call_ask(call, error, "start", "{}"));
}

json_t *session_destroy(struct call *call, const struct session_plan *plan, struct error *error)
{
	json_t *reply = call_ask(call, error, "destroy", "{ss}", "session", SESSION);
	json_t *warnings = call->control.warnings;

	/* Whoever asks only for the kernel's events does not miss a program's own. */
	if (plan->kernel && !plan->patterns && !plan->filter && !plan->helpers)
		for (size_t i = json_array_size(warnings); i-- > 0;)
			if (strstr(json_string_value(json_array_get(warnings, i)) ?: "",
				   "'*' of channel " MAIN_CHANNEL " matched nothing"))
				json_array_remove(warnings, i);
	return reply;
}

bool session_is_empty(const json_t *summary)
{
	const json_t *channel;
	size_t i;

	json_array_foreach(json_object_get(summary, "channels"), i, channel)
		if (!strcmp(member_text(channel, "name"), MAIN_CHANNEL) &&
		    strcmp(member_text(channel, "domain"), "kernel") != 0)
			return !member_number(channel, "recorded") &&
			       !member_number(channel, "lost");
	return true;
}
