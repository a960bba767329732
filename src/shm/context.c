#include "shm/context.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/nearest.h"
#include "base/util.h"

#define COUNTER_PREFIX "perf:thread:"
#define RAW_PREFIX COUNTER_PREFIX "raw:"

// clang-format off
#define VALUE(text, sign, style, from, member) \
	{ .field = { .name = (text), .type = FURROW_TYPE_##sign, .flags = (style), \
		     .size = sizeof(((struct context_values *)0)->member) }, \
	  .source = (from), .offset = offsetof(struct context_values, member) }
#define NAMESPACE(text, index) \
	VALUE(text, UNSIGNED, 0, CONTEXT_FIRST_NAMESPACE + (index), namespaces[index])
#define COUNTER(text, type, config) \
	{ .field = { .name = COUNTER_PREFIX text, .size = sizeof(uint64_t) }, \
	  .source = CONTEXT_COUNTER, .counter = { type, config } }
#define HARDWARE(text, what) COUNTER(text, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##what)
#define SOFTWARE(text, what) COUNTER(text, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##what)
#define CACHE(text, cache, operation, result) \
	COUNTER(text, PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | \
		PERF_COUNT_HW_CACHE_OP_##operation << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define CACHE_LOADS(text, cache) \
	CACHE(text "-loads", cache, READ, ACCESS), CACHE(text "-load-misses", cache, READ, MISS)
#define CACHE_ALL(text, cache) \
	CACHE_LOADS(text, cache), \
	CACHE(text "-stores", cache, WRITE, ACCESS), \
	CACHE(text "-store-misses", cache, WRITE, MISS), \
	CACHE(text "-prefetches", cache, PREFETCH, ACCESS), \
	CACHE(text "-prefetch-misses", cache, PREFETCH, MISS)
// clang-format on

const struct context_type context_types[] = {
	VALUE("vpid", SIGNED, 0, CONTEXT_IDENTITY, identity.pid),
	VALUE("vtid", SIGNED, 0, CONTEXT_IDENTITY, identity.tid),
	{ .field = { "procname", FURROW_SHAPE_ARRAY, FURROW_TYPE_SIGNED, 1, FURROW_FLAG_TEXT, 16,
		     NULL },
	  .source = CONTEXT_IDENTITY,
	  .offset = offsetof(struct context_values, identity.name) },
	VALUE("ip", UNSIGNED, FURROW_FLAG_HEX, CONTEXT_IP, ip),
	VALUE("pthread_id", UNSIGNED, 0, CONTEXT_PTHREAD, pthread_id),
	VALUE("cpu_id", SIGNED, 0, CONTEXT_CPU, cpu),
	{ .field = { "callstack", FURROW_SHAPE_SEQUENCE, FURROW_TYPE_UNSIGNED, sizeof(uintptr_t),
		     FURROW_FLAG_HEX, 0, NULL },
	  .source = CONTEXT_CALLSTACK },
	VALUE("vuid", UNSIGNED, 0, CONTEXT_UIDS, uids[0]),
	VALUE("veuid", UNSIGNED, 0, CONTEXT_UIDS, uids[1]),
	VALUE("vsuid", UNSIGNED, 0, CONTEXT_UIDS, uids[2]),
	VALUE("vgid", UNSIGNED, 0, CONTEXT_GIDS, gids[0]),
	VALUE("vegid", UNSIGNED, 0, CONTEXT_GIDS, gids[1]),
	VALUE("vsgid", UNSIGNED, 0, CONTEXT_GIDS, gids[2]),
	NAMESPACE("cgroup_ns", 0),
	NAMESPACE("ipc_ns", 1),
	NAMESPACE("mnt_ns", 2),
	NAMESPACE("net_ns", 3),
	NAMESPACE("pid_ns", 4),
	NAMESPACE("time_ns", 5),
	NAMESPACE("user_ns", 6),
	NAMESPACE("uts_ns", 7),
	HARDWARE("cpu-cycles", CPU_CYCLES),
	HARDWARE("cycles", CPU_CYCLES),
	HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("idle-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
	HARDWARE("idle-cycles-backend", STALLED_CYCLES_BACKEND),
	HARDWARE("instructions", INSTRUCTIONS),
	HARDWARE("cache-references", CACHE_REFERENCES),
	HARDWARE("cache-misses", CACHE_MISSES),
	HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
	HARDWARE("branches", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-misses", BRANCH_MISSES),
	HARDWARE("bus-cycles", BUS_CYCLES),
	CACHE_ALL("L1-dcache", L1D),
	CACHE_ALL("L1-icache", L1I),
	CACHE_ALL("LLC", LL),
	CACHE_ALL("dTLB", DTLB),
	CACHE_LOADS("iTLB", ITLB),
	CACHE_LOADS("branch", BPU),
	SOFTWARE("cpu-clock", CPU_CLOCK),
	SOFTWARE("task-clock", TASK_CLOCK),
	SOFTWARE("page-fault", PAGE_FAULTS),
	SOFTWARE("faults", PAGE_FAULTS),
	SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
	SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
	SOFTWARE("context-switches", CONTEXT_SWITCHES),
	SOFTWARE("cs", CONTEXT_SWITCHES),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
	SOFTWARE("migrations", CPU_MIGRATIONS),
	SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
	SOFTWARE("emulation-faults", EMULATION_FAULTS),
	{ .field = { 0 } },
};

/* LTTng has these for the kernel only. */
static const struct {
	const char *name, *instead;
} kernel_contexts[] = {
	{ "pid", "vpid" },	 { "tid", "vtid" },	      { "uid", "vuid" },
	{ "euid", "veuid" },	 { "suid", "vsuid" },	      { "gid", "vgid" },
	{ "egid", "vegid" },	 { "sgid", "vsgid" },	      { "callstack-kernel", "callstack" },
	{ "ppid", NULL },	 { "vppid", NULL },	      { "prio", NULL },
	{ "nice", NULL },	 { "hostname", NULL },	      { "interruptible", NULL },
	{ "preemptible", NULL }, { "need_reschedule", NULL }, { "migratable", NULL },
};

static const char *after(const char *prefix, const char *name)
{
	return strncasecmp(name, prefix, strlen(prefix)) ? NULL : name + strlen(prefix);
}

const struct context_type *context_find(const char *name)
{
	if (!strcasecmp(name, "callstack-user"))
		name = "callstack";
	for (const struct context_type *type = context_types; type->field.name; type++)
		if (!strcasecmp(type->field.name, name))
			return type;
	return NULL;
}

static bool parse_raw(const char *name, struct context_type *type)
{
	static const char word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				   "0123456789_-";
	const char *mask = after(RAW_PREFIX "r", name);
	const size_t digits = mask ? strspn(mask, "0123456789abcdefABCDEF") : 0;

	if (!digits || digits > 16 || mask[digits] != ':' || strlen(name) >= CONTEXT_NAME_SIZE)
		return false;

	const char *label = mask + digits + 1;
	*type = (struct context_type){ .field = { .name = name, .size = sizeof(uint64_t) },
				       .source = CONTEXT_COUNTER,
				       .counter = { PERF_TYPE_RAW, strtoull(mask, NULL, 16) } };
	return *label && !label[strspn(label, word)];
}

bool context_parse(const char *name, struct context_type *type)
{
	const struct context_type *row = context_find(name);

	if (row)
		*type = *row;
	return row || parse_raw(name, type);
}

static bool refuse_kernel_context(const char *name, const char *instead, struct error *error)
{
	if (instead)
		return fail(error, "no-context",
			    "the context '%s' is the kernel's; for applications use '%s'", name,
			    instead);
	return fail(error, "no-context", "the context '%s' is the kernel's; applications lack it",
		    name);
}

bool context_check(const char *name, struct error *error)
{
	struct nearest nearest = { .word = name };
	struct context_type parsed;

	if (context_parse(name, &parsed))
		return true;
	if (after("$app.", name))
		return fail(error, "no-context",
			    "furrow has no application contexts such as '%s'; "
			    "make the value a field of the event",
			    name);
	if (after(RAW_PREFIX, name))
		return fail(error, "no-context",
			    "'%s' is no raw counter: write " RAW_PREFIX "rMASK:NAME, with up to 16 "
			    "hex digits, a name of letters, digits, - and _, and %d bytes in all",
			    name, CONTEXT_NAME_SIZE - 1);
	if (after("perf:cpu:", name))
		return fail(error, "no-context",
			    "the context '%s' is the kernel's; for applications use '%s%s'", name,
			    COUNTER_PREFIX, after("perf:cpu:", name));
	for (size_t i = 0; i < COUNT_OF(kernel_contexts); i++)
		if (!strcasecmp(name, kernel_contexts[i].name))
			return refuse_kernel_context(name, kernel_contexts[i].instead, error);

	for (const struct context_type *type = context_types; type->field.name; type++)
		nearest_consider(&nearest, type->field.name);
	if (nearest.name)
		return fail(error, "no-context", "there is no context '%s'; did you mean '%s'?",
			    name, nearest.name);
	return fail(error, "no-context",
		    "there is no context '%s'; `furrow add-context --list` names them all", name);
}

bool context_filter_field(const char *name, struct furrow_field *field)
{
	const struct context_type *type = context_find(name);

	if (!type || type->source >= CONTEXT_COUNTER)
		return false;
	*field = type->field;
	return true;
}
