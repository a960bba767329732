#include "tracer/contexts.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "tracer/callstack.h"
#include "tracer/counters.h"
#include "tracer/heap.h"

static const char *const namespace_links[CONTEXT_NAMESPACES] = {
	"/proc/thread-self/ns/cgroup", "/proc/thread-self/ns/ipc", "/proc/thread-self/ns/mnt",
	"/proc/thread-self/ns/net",    "/proc/thread-self/ns/pid", "/proc/thread-self/ns/time",
	"/proc/thread-self/ns/user",   "/proc/thread-self/ns/uts",
};

static void describe(struct context_plan *plan, struct furrow_field field, uint32_t place)
{
	plan->fields[plan->field_count] = field;
	plan->places[plan->field_count++] = place;
}

static void lay_out(struct context_plan *plan)
{
	static const struct furrow_field depth = { .name = "_callstack_length",
						   .size = sizeof(uint32_t) };
	const bool has_ip = plan->sources & context_bit(CONTEXT_IP);
	uint32_t end = plan->identity_size + (has_ip ? sizeof(uint64_t) : 0);

	plan->field_count = 0;
	for (uint32_t i = 0; i < plan->count; i++) {
		struct context_step *step = &plan->steps[i];
		const bool is_stack = step->type.source == CONTEXT_CALLSTACK;
		struct furrow_field field = step->type.field;

		if (step->type.source == CONTEXT_IDENTITY) {
			step->place = step->type.offset;
		} else if (step->type.source == CONTEXT_IP) {
			step->place = plan->identity_size;
		} else {
			step->place = end;
			end += is_stack ? depth.size : field.size;
		}
		if (is_stack)
			describe(plan, depth, step->place);
		field.name = plan->names[i];
		describe(plan, field, is_stack ? PLACE_PIECE : step->place);
	}
	plan->size = (uint32_t)round_up(end, sizeof(uint64_t));
}

bool context_plan_add(struct context_plan **link, const char *name)
{
	char field_name[CONTEXT_NAME_SIZE] = "";
	struct context_type type;

	if (!context_parse(name, &type))
		return false;
	if (!*link)
		*link = context_plan_share(heap_alloc(sizeof(**link)));

	struct context_plan *plan = *link;
	if (!plan)
		return false;
	memcpy(field_name, type.field.name, strlen(type.field.name));
	for (char *c = field_name; (c = strpbrk(c, ":-"));)
		*c = '_';
	for (uint32_t i = 0; i < plan->count; i++)
		if (!strcmp(plan->names[i], field_name))
			return true;
	if (plan->count == MAX_CONTEXTS)
		return false;

	memcpy(plan->names[plan->count], field_name, sizeof(field_name));
	/* A raw counter's name lies in a state, which routes may outlive. */
	if (!context_find(name))
		type.field.name = plan->names[plan->count];
	plan->steps[plan->count++].type = type;
	plan->sources |= context_bit(type.source);
	if (type.source == CONTEXT_IDENTITY) {
		const uint32_t end = type.offset + type.field.size * LARGER(type.field.count, 1);

		plan->identity_size = LARGER(plan->identity_size, (uint32_t)round_up(end, 8));
	}
	lay_out(plan);
	return true;
}

struct context_plan *context_plan_share(struct context_plan *plan)
{
	if (plan)
		plan->references++;
	return plan;
}

void context_plan_release(struct context_plan *plan)
{
	if (plan && !--plan->references)
		heap_free(plan);
}

struct class_contexts context_plan_describe(const struct context_plan *plan)
{
	if (!plan)
		return (struct class_contexts){ 0 };
	return (struct class_contexts){ plan->fields, plan->places, plan->field_count, plan->size };
}

/* The link reads "net:[4026531840]". Zero if it cannot be read. */
static uint64_t namespace_inode(uint32_t index)
{
	char link[48];
	const ssize_t length = readlink(namespace_links[index], link, sizeof(link));
	uint64_t inode = 0;

	for (ssize_t i = 0; i < length; i++)
		if (link[i] >= '0' && link[i] <= '9')
			inode = 10 * inode + (uint64_t)(link[i] - '0');
	return inode;
}

void context_plan_probe(const struct context_plan *plan, const struct presence *presence)
{
	for (uint32_t i = 0; plan && i < plan->count; i++) {
		const struct context_type *type = &plan->steps[i].type;

		if (type->source == CONTEXT_COUNTER)
			counter_probe(type, presence);
		else if (type->source == CONTEXT_CALLSTACK && !callstack_supported())
			presence_report(presence, "cannot unwind on this platform, so its call "
						  "stacks hold the call site only");
		else if (type->source >= CONTEXT_FIRST_NAMESPACE &&
			 type->source < CONTEXT_COUNTER &&
			 !namespace_inode(type->source - CONTEXT_FIRST_NAMESPACE))
			presence_report(presence, "records %s as 0, since it cannot read /proc: %s",
					type->field.name, strerrordesc_np(errno));
	}
}

/* Nothing tells the library of setuid or unshare, so no copy of these could be trusted. */
static __attribute__((noinline)) void ask_kernel(uint32_t sources, struct context_values *values)
{
	const int saved = errno;

	if (sources & context_bit(CONTEXT_CPU))
		values->cpu = sched_getcpu();
	if (sources & context_bit(CONTEXT_UIDS))
		getresuid(&values->uids[0], &values->uids[1], &values->uids[2]);
	if (sources & context_bit(CONTEXT_GIDS))
		getresgid(&values->gids[0], &values->gids[1], &values->gids[2]);
	for (uint32_t i = 0; i < CONTEXT_NAMESPACES; i++)
		if (sources & context_bit(CONTEXT_FIRST_NAMESPACE + i))
			values->namespaces[i] = namespace_inode(i);
	errno = saved;
}

void contexts_gather(struct thread *self, uint32_t sources, const void *ip,
		     struct context_values *values)
{
	if (sources & context_bit(CONTEXT_IDENTITY))
		values->identity = *thread_identity(self);
	values->ip = (uintptr_t)ip;
	if (sources & context_bit(CONTEXT_PTHREAD))
		values->pthread_id = (uintptr_t)pthread_self();
	if (sources >= context_bit(CONTEXT_CPU))
		ask_kernel(sources, values);
}

void contexts_write(struct thread *self, const struct context_plan *plan,
		    const struct presence *presence, const void *ip, uint32_t depth, char *to)
{
	struct context_values values;

	contexts_gather(self, plan->sources, ip, &values);
	memset(to + plan->size - sizeof(uint64_t), 0, sizeof(uint64_t));
	if (plan->identity_size)
		memcpy(to, &values.identity, sizeof(values.identity));

	for (const struct context_step *step = plan->steps; step != plan->steps + plan->count;
	     step++) {
		const char *value = (const char *)&values + step->type.offset;

		if (step->type.source == CONTEXT_IDENTITY)
			continue;
		if (step->type.source == CONTEXT_CALLSTACK) {
			memcpy(to + step->place, &depth, sizeof(depth));
		} else if (step->type.source == CONTEXT_COUNTER) {
			const uint64_t count = counter_read(self, &step->type, presence);

			memcpy(to + step->place, &count, sizeof(count));
		} else if (step->type.field.size == sizeof(uint64_t)) {
			memcpy(to + step->place, value, sizeof(uint64_t));
		} else {
			memcpy(to + step->place, value, sizeof(uint32_t));
		}
	}
}
