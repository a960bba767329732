#include "analysis/report/allocations.h"

#include <inttypes.h>

#include "analysis/report/findings.h"
#include "base/util.h"

enum {
	MAX_BLOCKS = 3 << 19,
	MAX_SITES = 3 << 16,
	SITE_BITS = 18,
};

/* The key is the address and the address space. */
struct block {
	struct report_key key;
	uint64_t size;
	uint64_t serial : 64 - SITE_BITS, site : SITE_BITS;
};

struct report_site {
	uint32_t name; /* Zero if it is unknown. */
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

static void uncount(struct report_allocations *heap, const struct block *block)
{
	heap->sites[block->site].blocks--;
	heap->sites[block->site].bytes -= block->size;
}

static bool release(struct report_allocations *heap, uint32_t space, uint64_t address)
{
	struct block *block = report_table_find(&heap->blocks, address, space);

	if (!block)
		return false;
	uncount(heap, block);
	report_table_remove(&heap->blocks, block);
	return true;
}

/* They stay counted as never freed, which is what the oldest most likely are. */
static __attribute__((noinline)) void forget_the_oldest(struct report_allocations *heap)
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

static __attribute__((noinline)) struct report_site *
add_site(struct report_allocations *heap, const struct activity_thread *thread, uint32_t name)
{
	if (heap->site_count == MAX_SITES)
		return &heap->sites[MAX_SITES - 1];

	struct report_site *sites =
		activity_grow(heap->sites, &heap->site_capacity, heap->site_count, sizeof(*sites));

	if (!sites)
		return NULL;
	heap->sites = sites;

	struct report_site *site = &sites[heap->site_count++];

	if (heap->site_count == MAX_SITES) {
		site->name = OTHER_SITES;
		return site;
	}
	site->name = name;
	site->pid = thread->pid;
	memcpy(site->process, *thread->process_name ? thread->process_name : thread->name,
	       sizeof(site->process));
	return activity_table_put(&heap->site_numbers, activity_space(thread), name,
				  heap->site_count)
		       ? site
		       : NULL;
}

static bool allocate(struct report_allocations *heap, const struct report_heap_change *change)
{
	struct report_site *site = &heap->sites[change->site];

	if (UNLIKELY(heap->blocks.count >= MAX_BLOCKS))
		forget_the_oldest(heap);

	const size_t count = heap->blocks.count;
	struct block *block =
		report_table_get(&heap->blocks, sizeof(*block), change->given, change->space);

	if (!block)
		return false;
	if (UNLIKELY(heap->blocks.count == count)) {
		heap->reused++;
		uncount(heap, block);
	}
	block->size = change->size;
	block->serial = heap->allocations++;
	block->site = change->site;
	site->allocations++;
	site->blocks++;
	site->bytes += change->size;
	heap->bytes += change->size;
	return true;
}

/* Makes the change that has waited longest, and gives its place to `next`. */
static inline __attribute__((always_inline)) bool take_turn(struct report_allocations *heap,
							    struct report_heap_change next)
{
	struct report_heap_change *change = &heap->waiting[heap->turn++ % COUNT_OF(heap->waiting)];

	if (change->taken) {
		heap->frees++;
		if (!release(heap, change->space, change->taken) && heap->oldest)
			heap->late_frees++;
	}
	if (change->given && !allocate(heap, change))
		return false;
	*change = next;
	report_table_prefetch(&heap->blocks, next.taken ?: next.given, next.space);
	return true;
}

static inline bool find_site(struct report_allocations *heap, const struct activity_thread *thread,
			     uint32_t name, struct report_heap_change *change)
{
	const uintptr_t known =
		activity_table_find(&heap->site_numbers, change->space, name)->number;
	const struct report_site *site =
		known ? &heap->sites[known - 1] : add_site(heap, thread, name);

	if (site)
		change->site = (uint32_t)(site - heap->sites);
	return site;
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
	struct report_heap_change change = { .taken = given || !size ? taken : 0,
					     .given = given,
					     .size = size,
					     .space = activity_space(thread) };

	if (!given)
		return take_turn(heap, change);
	if (!event->caller)
		heap->lacks_callers = true;
	else if (!(name = activity_site(activity, thread, ctf_number(cursor, event->caller))))
		return false;
	return find_site(heap, thread, name, &change) && take_turn(heap, change);
}

static json_t *site_json(const struct report_site *site, const struct activity *activity)
{
	const uint32_t name = site->name;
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

void report_allocations_findings(struct report_allocations *heap, const struct activity *activity,
				 json_t **findings)
{
	uint64_t blocks = 0, bytes = 0;

	if (!heap->has_events)
		return;
	for (size_t i = 0; i < COUNT_OF(heap->waiting); i++)
		if (!take_turn(heap, (struct report_heap_change){ 0 })) {
			json_decref(TAKE(*findings, NULL));
			return;
		}

	json_t *sites = json_array();
	for (size_t i = 0; i < heap->site_count; i++) {
		const struct report_site *site = &heap->sites[i];

		if (!site->blocks)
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
	free(heap->sites);
	activity_table_clear(&heap->site_numbers);
}
