#include "analysis/report/allocations.h"

#include <inttypes.h>

#include "analysis/report/findings.h"
#include "base/util.h"

enum {
	MAX_BLOCKS = 3 << 19,
	MAX_SITES = 3 << 16,
};

/* The key is the address and the address space. */
struct block {
	struct report_key key;
	uint64_t size, serial;
	uint32_t site, site_space;
};

/* The key is the name, which is zero if it is unknown, and the address space. */
struct site {
	struct report_key key;
	uint64_t allocations, blocks, bytes;
	int64_t pid;
	char process[ACTIVITY_NAME_SIZE];
};

/* The name of the site that takes all those beyond the limit. */
#define OTHER_SITES UINT32_MAX

static const struct allocator_function {
	const char *event;
	const char *given, *taken;
} functions[] = {
	{ "lttng_ust_libc:malloc", "ptr", NULL },
	{ "lttng_ust_libc:calloc", "ptr", NULL },
	{ "lttng_ust_libc:realloc", "ptr", "in_ptr" },
	{ "lttng_ust_libc:memalign", "ptr", NULL },
	{ "lttng_ust_libc:posix_memalign", "out_ptr", NULL },
	{ "lttng_ust_libc:free", NULL, "ptr" },
};

static const struct ctf_field *integer(const struct tsdl_class *class, enum tsdl_scope scope,
				       const char *name)
{
	const struct ctf_field *field = name ? ctf_find_member(class->scopes[scope], name) : NULL;

	return field && field->type->kind == TSDL_INTEGER ? field : NULL;
}

bool report_allocator_event(const struct tsdl_class *class, struct report_allocator_event *event)
{
	for (size_t i = 0; class->name && i < COUNT_OF(functions); i++) {
		if (strcmp(class->name, functions[i].event) != 0)
			continue;
		*event = (struct report_allocator_event){
			.given = integer(class, TSDL_PAYLOAD, functions[i].given),
			.taken = integer(class, TSDL_PAYLOAD, functions[i].taken),
			.size = integer(class, TSDL_PAYLOAD, "size"),
			.count = integer(class, TSDL_PAYLOAD, "nmemb"),
			.result = integer(class, TSDL_PAYLOAD, "result"),
			.caller = integer(class, TSDL_STREAM_CONTEXT, "ip")
					  ?: integer(class, TSDL_EVENT_CONTEXT, "ip"),
		};
		return event->given || event->taken;
	}
	return false;
}

static bool release(struct report_allocations *heap, uint32_t space, uint64_t address)
{
	struct block *block = report_table_find(&heap->blocks, address, space);

	if (!block)
		return false;

	struct site *site = report_table_find(&heap->sites, block->site, block->site_space);
	site->blocks--;
	site->bytes -= block->size;
	report_table_remove(&heap->blocks, block);
	return true;
}

/* They stay counted as never freed, which is what the oldest most likely are. */
static void forget_the_oldest(struct report_allocations *heap)
{
	while (heap->blocks.count > MAX_BLOCKS - MAX_BLOCKS / 4) {
		heap->oldest += (heap->allocations - heap->oldest) / 2;
		for (size_t i = 0; i < heap->blocks.capacity; i++) {
			struct block *block;

			while ((block = report_table_row(&heap->blocks, i)) &&
			       block->serial < heap->oldest)
				report_table_remove(&heap->blocks, block);
		}
	}
}

static struct site *find_site(struct report_allocations *heap, const struct activity_thread *thread,
			      uint32_t name)
{
	const uint32_t space = activity_space(thread);
	struct site *site = report_table_find(&heap->sites, name, space);

	if (site)
		return site;
	if (heap->sites.count >= MAX_SITES - 1)
		return report_table_find(&heap->sites, OTHER_SITES, 0)
			       ?: report_table_add(&heap->sites, sizeof(*site), OTHER_SITES, 0);
	site = report_table_add(&heap->sites, sizeof(*site), name, space);
	if (site) {
		site->pid = thread->pid;
		memcpy(site->process, *thread->process_name ? thread->process_name : thread->name,
		       sizeof(site->process));
	}
	return site;
}

static bool allocate(struct report_allocations *heap, const struct activity_thread *thread,
		     uint32_t name, uint64_t address, uint64_t size)
{
	const uint32_t space = activity_space(thread);

	heap->reused += release(heap, space, address);
	if (heap->blocks.count >= MAX_BLOCKS)
		forget_the_oldest(heap);

	struct site *site = find_site(heap, thread, name);
	struct block *block =
		site ? report_table_add(&heap->blocks, sizeof(*block), address, space) : NULL;
	if (!block)
		return false;
	block->size = size;
	block->serial = heap->allocations++;
	block->site = (uint32_t)site->key.number;
	block->site_space = site->key.owner;
	site->allocations++;
	site->blocks++;
	site->bytes += size;
	heap->bytes += size;
	return true;
}

static uint64_t value(const struct ctf_cursor *cursor, const struct ctf_field *field,
		      uint64_t otherwise)
{
	return field ? ctf_number(cursor, field) : otherwise;
}

bool report_allocations_add(struct report_allocations *heap, struct activity *activity,
			    const struct activity_thread *thread,
			    const struct report_allocator_event *event,
			    const struct ctf_cursor *cursor)
{
	const uint64_t given = value(cursor, event->result, 0) ? 0 : value(cursor, event->given, 0);
	const uint64_t taken = value(cursor, event->taken, 0);
	const uint64_t size = value(cursor, event->size, 0) * value(cursor, event->count, 1);
	uint32_t name = 0;

	heap->has_events = true;
	heap->has_frees |= !event->given;
	heap->has_guessed_process |= !thread->pid;
	/* A realloc that fails keeps its block, and one to no bytes frees it. */
	if (taken && (given || !size)) {
		heap->frees++;
		if (!release(heap, activity_space(thread), taken) && heap->oldest)
			heap->late_frees++;
	}
	if (!given)
		return true;
	if (!event->caller)
		heap->lacks_callers = true;
	else if (!(name = activity_site(activity, thread, ctf_number(cursor, event->caller))))
		return false;
	return allocate(heap, thread, name, given, size);
}

static json_t *site_json(const struct site *site, const struct activity *activity)
{
	const uint32_t name = (uint32_t)site->key.number;
	const char *text = "(unknown)";

	if (name)
		text = name == OTHER_SITES ? "(other sites)" : activity_name(activity, name);
	return json_pack("{so sI so sI sI sI}", "site", findings_string(text), "pid",
			 (json_int_t)site->pid, "process", findings_string(site->process), "blocks",
			 findings_number(site->blocks), "bytes", findings_number(site->bytes),
			 "allocations", findings_number(site->allocations));
}

static void add_caveats(const struct report_allocations *heap, json_t **findings)
{
	if (heap->lacks_callers)
		findings_caveat(findings, "allocations",
				"Call sites are unknown without the context 'ip'.");
	if (heap->has_guessed_process)
		findings_caveat(findings, "allocations",
				"Without the context 'vpid', the blocks of different processes "
				"may be mistaken for each other.");
	if (!heap->has_frees)
		findings_caveat(findings, "allocations",
				"The trace has no free at all; perhaps none was recorded.");
	if (heap->reused)
		findings_caveat(findings, "allocations",
				"Blocks taken as freed because their address was given out "
				"again: %" PRIu64 ".",
				heap->reused);
	if (heap->late_frees)
		findings_caveat(findings, "allocations",
				"More than %d blocks were live, so the oldest were forgotten. Up "
				"to %" PRIu64 " of those that are listed were freed later.",
				MAX_BLOCKS, heap->late_frees);
}

void report_allocations_findings(const struct report_allocations *heap,
				 const struct activity *activity, json_t **findings)
{
	uint64_t blocks = 0, bytes = 0;

	if (!heap->has_events)
		return;

	json_t *sites = json_array();
	for (size_t i = 0; i < heap->sites.capacity; i++) {
		const struct site *site = report_table_row(&heap->sites, i);

		if (!site || !site->blocks)
			continue;
		blocks += site->blocks;
		bytes += site->bytes;
		findings_append(&sites, site_json(site, activity));
	}
	findings_set(findings, "allocations",
		     json_pack("{sI sI sI sI sI so}", "allocations",
			       findings_number(heap->allocations), "frees",
			       findings_number(heap->frees), "bytes", findings_number(heap->bytes),
			       "unfreed_blocks", findings_number(blocks), "unfreed_bytes",
			       findings_number(bytes), "sites",
			       findings_sort(sites, "bytes", "site")));
	add_caveats(heap, findings);
}

void report_allocations_free(struct report_allocations *heap)
{
	free(heap->blocks.rows);
	free(heap->sites.rows);
}
