/* Finds what an event class means, once, from its name and its fields. */
#include "analysis/activity/state.h"

/* An event needs its first `needed` numbers. */
static const struct meaning {
	const char *event;
	enum activity_action action;
	enum activity_kind kind;
	unsigned needed;
	const char *numbers[3], *texts[2];
} meanings[] = {
/* clang-format off */
#define SLICE(event, action, kind, needed, ...) \
	{ event, ACTIVITY_##action, ACTIVITY_##kind, needed, { __VA_ARGS__ }, { NULL } }
#define STATE(event, action, needed, text, ...) \
	{ event, ACTIVITY_##action, ACTIVITY_KINDS, needed, { __VA_ARGS__ }, { text } }
	/* The numbers of a slice are its address, its call site and its result. */
	SLICE("lttng_ust_cyg_profile:func_entry", ENTER, FUNCTION, 1, "addr", "call_site"),
	SLICE("lttng_ust_cyg_profile:func_exit", LEAVE, FUNCTION, 1, "addr"),
	SLICE("lttng_ust_cyg_profile_fast:func_entry", ENTER, FUNCTION, 1, "addr"),
	SLICE("lttng_ust_cyg_profile_fast:func_exit", LEAVE, FUNCTION, 0, NULL),
	SLICE("lttng_ust_pthread:pthread_mutex_lock_req", ENTER, LOCK, 1, "mutex"),
	SLICE("lttng_ust_pthread:pthread_mutex_lock_acq", LEAVE, LOCK, 1, "mutex", NULL, "status"),
	STATE("lttng_ust_statedump:start", DUMP_START, 0, NULL, NULL),
	STATE("lttng_ust_statedump:end", DUMP_END, 0, NULL, NULL),
	STATE("lttng_ust_statedump:procname", PROCNAME, 0, "procname", NULL),
	STATE("lttng_ust_statedump:bin_info", LOAD, 2, "path", "baddr", "memsz", "is_pic"),
	STATE("lttng_ust_statedump:build_id", BUILD_ID, 2, NULL, "baddr", "build_id"),
	STATE("lttng_ust_lib:load", LOAD, 2, "path", "baddr", "memsz"),
	STATE("lttng_ust_lib:build_id", BUILD_ID, 2, NULL, "baddr", "build_id"),
	STATE("lttng_ust_lib:unload", UNLOAD, 1, NULL, "baddr"),
	/* A dlclose() need not unload, so its event tells nothing. */
	STATE("lttng_ust_dl:dlopen", LOAD, 2, "path", "baddr", "memsz"),
	STATE("lttng_ust_dl:dlmopen", LOAD, 2, "path", "baddr", "memsz"),
	STATE("lttng_ust_dl:build_id", BUILD_ID, 2, NULL, "baddr", "build_id"),
	STATE("lttng_statedump_process_state", TASK, 1, "name", "tid", "pid"),
	STATE("sched_process_fork", FORK, 1, "child_comm", "child_tid", "child_pid"),
	STATE("sched_process_exit", EXIT, 1, "comm", "tid"),
	{ "sched_switch", ACTIVITY_SWITCH, ACTIVITY_KINDS, 3,
	  { "prev_tid", "next_tid", "prev_state" }, { "prev_comm", "next_comm" } },
	/* clang-format on */
};

static const struct ctf_field *context(const struct tsdl_class *event, const char *name)
{
	const struct ctf_field *field = ctf_find_member(event->scopes[TSDL_STREAM_CONTEXT], name);

	return field ? field : ctf_find_member(event->scopes[TSDL_EVENT_CONTEXT], name);
}

static const struct ctf_field *payload(const struct tsdl_class *event, const char *name)
{
	return name ? ctf_find_member(event->scopes[TSDL_PAYLOAD], name) : NULL;
}

static const struct ctf_field *if_integer(const struct ctf_field *field)
{
	return field && field->step <= CTF_STEP_NUMBER ? field : NULL;
}

static const struct ctf_field *if_text(const struct ctf_field *field)
{
	return field && field->is_text ? field : NULL;
}

static const struct ctf_field *if_bytes(const struct ctf_field *field)
{
	return field && field->step == CTF_STEP_PACKED && field->type->element->bits == 8 ? field
											  : NULL;
}

static void find_contexts(struct activity_class *class, const struct tsdl_class *event)
{
	/* The kernel's own events name threads by their ids outside any namespace. */
	if (class->domain == ACTIVITY_KERNEL) {
		class->pid = if_integer(context(event, "pid"));
		class->tid = if_integer(context(event, "tid"));
	}
	if (!class->tid && !class->pid) {
		class->pid = if_integer(context(event, "vpid"));
		class->tid = if_integer(context(event, "vtid"));
		class->pid_ns = if_integer(context(event, "pid_ns"));
	}
	class->procname = if_text(context(event, "procname"));
	class->ip = if_integer(context(event, "ip"));
}

static void take_meaning(struct activity_class *class, const struct tsdl_class *event,
			 const struct meaning *meaning)
{
	for (unsigned i = 0; i < COUNT_OF(class->numbers); i++) {
		const struct ctf_field *field = payload(event, meaning->numbers[i]);

		class->numbers[i] = meaning->action == ACTIVITY_BUILD_ID && i == 1
					    ? if_bytes(field)
					    : if_integer(field);
		if (i < meaning->needed && !class->numbers[i])
			return;
	}
	for (unsigned i = 0; i < COUNT_OF(class->texts); i++)
		class->texts[i] = if_text(payload(event, meaning->texts[i]));
	class->action = meaning->action;
	class->kind = meaning->kind;
}

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

static void take_syscall(struct activity *activity, struct activity_class *class,
			 const struct tsdl_class *event)
{
	static const char *const endless[] = { "exit", "exit_group", "rt_sigreturn", NULL };
	static const char *const forking[] = { "clone", "clone3", "fork", "vfork", NULL };
	const char *compat = after(event->name, "compat_");
	const char *entry = after(compat ? compat : event->name, "syscall_entry_");
	const char *name = entry ? entry : after(compat ? compat : event->name, "syscall_exit_");

	if (!name || is_among(name, endless))
		return;
	class->action = entry ? ACTIVITY_ENTER : ACTIVITY_LEAVE;
	class->kind = ACTIVITY_SYSCALL;
	class->name = activity_intern(activity, class->kind, NULL, 0, name, strlen(name));
	class->numbers[2] = entry ? NULL : if_integer(payload(event, "ret"));
	class->is_forked = is_among(name, forking);
}

static bool is_declared(const struct tsdl *schema, const char *stem, size_t length,
			const char *suffix)
{
	LIST_FOR_EACH(other, schema->classes)
		if (other->name && !strncmp(other->name, stem, length) &&
		    !strcmp(other->name + length, suffix))
			return true;
	return false;
}

/* An event that has no counterpart is no half of a span, whatever its name. */
static void take_span(struct activity *activity, struct activity_class *class,
		      const struct tsdl *schema, const char *name)
{
	const char *suffix = strrchr(name, '_');

	if (!suffix)
		return;

	const size_t length = (size_t)(suffix - name);

	if (!strcmp(suffix, "_begin") && is_declared(schema, name, length, "_end"))
		class->action = ACTIVITY_ENTER;
	else if (!strcmp(suffix, "_end") && is_declared(schema, name, length, "_begin"))
		class->action = ACTIVITY_LEAVE;
	else
		return;
	class->kind = ACTIVITY_SPAN;
	class->name = activity_intern(activity, class->kind, NULL, 0, name, length);
}

static void describe_input(struct activity_input *input, const struct tsdl *schema)
{
	const struct tsdl_value *domain = tsdl_environment(schema, "domain");
	const struct tsdl_value *pid = tsdl_environment(schema, "vpid");
	const struct tsdl_value *name = tsdl_environment(schema, "procname");

	if (domain && domain->text && !strcmp(domain->text, "kernel"))
		input->domain = ACTIVITY_KERNEL;
	input->pid = pid && !pid->text ? (int64_t)pid->number : 0;
	input->procname = name ? name->text : NULL;
}

static uint32_t number_host(struct activity *activity, const struct tsdl *schema)
{
	const struct tsdl_value *host = tsdl_environment(schema, "hostname");
	const char *text = host && host->text ? host->text : "";
	const uint32_t name =
		activity_intern(activity, ACTIVITY_FUNCTION, NULL, 0, text, strlen(text));
	const uintptr_t known = activity_table_find(&activity->hosts, 0, name)->number;
	const uintptr_t number = known ? known - 1 : activity->hosts.count;

	activity_put(activity, &activity->hosts, 0, name, number + 1);
	return (uint32_t)number;
}

struct activity_input *activity_describe(struct activity *activity, const struct ctf_input *source)
{
	struct activity_input *inputs = activity_grow(activity->inputs, &activity->input_capacity,
						      source->number, sizeof(*inputs));

	if (!activity_check(activity, inputs))
		return NULL;
	activity->inputs = inputs;
	describe_input(&inputs[source->number], source->schema);
	inputs[source->number].host = number_host(activity, source->schema);
	return &inputs[source->number];
}

const struct activity_class *activity_classify(struct activity *activity,
					       const struct ctf_item *item)
{
	const struct tsdl_class *event = item->cursor->event;
	struct activity_input *input = &activity->inputs[item->input->number];
	struct activity_class *classes =
		activity_grow(input->classes, &input->capacity, event->number, sizeof(*classes));

	if (!activity_check(activity, classes))
		return NULL;
	input->classes = classes;

	struct activity_class *class = &classes[event->number];

	class->action = ACTIVITY_NOTHING;
	class->domain = input->domain;
	class->host = input->host;
	find_contexts(class, event);
	if (!event->name)
		return class;
	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if (!strcmp(event->name, meanings[i].event))
			take_meaning(class, event, &meanings[i]);
	if (class->domain == ACTIVITY_KERNEL)
		take_syscall(activity, class, event);
	else
		take_span(activity, class, item->input->schema, event->name);
	return activity->failed ? NULL : class;
}
