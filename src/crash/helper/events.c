#include "crash/helper/events.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/uio.h>

#include "analysis/print.h"
#include "analysis/print_value.h"
#include "base/hash.h"
#include "base/os.h"
#include "base/util.h"
#include "ctf/metadata.h"
#include "drain/channel.h"
#include "drain/codec.h"
#include "shm/layout.h"

/* One call stamps each channel's record anew, and its thread may be preempted in between. */
#define SAME_CALL_NS (250 * NS_PER_MS)

enum {
	MAX_FIELDS_TEXT = 1000
};

struct candidate {
	struct crash_recent_event event;
	size_t channel;
};

/* Null unless it is all there. */
static void *fetch(pid_t pid, uint64_t address, size_t size)
{
	AUTO_FREE void *data = malloc(size + 1);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const struct iovec here = { data, size }, there = { (void *)(uintptr_t)address, size };

	if (!data || process_vm_readv(pid, &here, 1, &there, 1, 0) != (ssize_t)size)
		return NULL;
	return TAKE(data, NULL);
}

static char *fetch_description(pid_t pid, uint64_t address, size_t *size)
{
	AUTO_FREE struct shm_catalogue_entry *entry = fetch(pid, address, sizeof(*entry));

	if (!entry || entry->size > CLASS_MAX_DESCRIPTION)
		return NULL;

	AUTO_FREE char *description = fetch(pid, address + sizeof(*entry), entry->size);
	*size = entry->size;
	return description && hash_bytes(description, *size) == entry->hash
		       ? TAKE(description, NULL)
		       : NULL;
}

/* A writer that laps a record begins with its header, so that is read last. */
static char *fetch_body(pid_t pid, const struct crash_recent_event *event)
{
	const size_t skip = sizeof(struct shm_record);

	if (event->size < skip || event->size > RECORD_MAX_SIZE)
		return NULL;

	AUTO_FREE char *body = fetch(pid, event->record + skip, event->size - skip);
	AUTO_FREE struct shm_record *header = fetch(pid, event->record, skip);
	return header && header->size == event->size && header->time == event->time
		       ? TAKE(body, NULL)
		       : NULL;
}

/* Declares the class as the only one of a trace. */
static bool declare(struct tsdl *schema, const struct class_description *class)
{
	static const struct ctf_origin origin;
	__attribute__((cleanup(ctf_metadata_free))) struct ctf_metadata metadata;
	struct ctf_event_class declaration = { .name = "event",
					       .model_uri = "",
					       .fields = class->fields,
					       .field_count = class->field_count };
	AUTO_BUFFER struct buffer text = { 0 };
	struct error error;

	ctf_metadata_init(&metadata, &origin, (struct ctf_owner){ 0 });
	if (!ctf_metadata_add_stream(&metadata, "", &declaration.stream_class) ||
	    !ctf_metadata_add_event(&metadata, &declaration))
		return false;
	ctf_metadata_render(&metadata, &text);
	return !text.failed && tsdl_replace(schema, text.data, text.size, &error);
}

static char *clipped(const char *text, size_t length)
{
	size_t kept = MAX_FIELDS_TEXT;
	char *result;

	if (length <= kept)
		return strndup(text, length);
	while (kept && (text[kept] & 0xc0) == 0x80)
		kept--;
	return asprintf(&result, "%.*s ... (%zu more bytes)", (int)kept, text, length - kept) < 0
		       ? NULL
		       : result;
}

static char *print_fields(const struct class_description *class, const char *data, size_t size)
{
	AUTO_TSDL struct tsdl schema = { 0 };
	AUTO_CURSOR struct ctf_cursor cursor = { .schema = &schema };
	AUTO_PRINT_CACHE struct print_cache cache = { 0 };
	AUTO_BUFFER struct buffer line = { 0 };
	struct printer printer = { .for_terminal = true };

	if (!declare(&schema, class) || !ctf_cursor_reserve(&cursor) ||
	    !ctf_read_event(&cursor, &(struct ctf_loose_event){ .data = data, .size = size }) ||
	    !print_event(&printer, &cache, &cursor, &line))
		return NULL;

	/* The fields follow the time, the name and the CPU. */
	const char *fields = strstr(line.data, "}, {");
	return fields ? clipped(fields + 3, strlen(fields + 3) - 1) : strdup("{ }");
}

static char *fields_of(const struct class_description *whole, const char *body, size_t size)
{
	__attribute__((cleanup(codec_free))) struct codec codec = { 0 };
	AUTO_FREE struct codec_scratch *scratch = malloc(sizeof(*scratch));
	struct class_description class = *whole;
	size_t event_size;

	/* Contexts differ between channels, and the report says which process this is. */
	class.fields += class.context_count;
	class.places += class.context_count;
	class.field_count -= TAKE(class.context_count, 0);
	if (!scratch || !codec_init(&codec, &class) ||
	    !codec_check(&codec, body, size, scratch, &event_size))
		return NULL;

	AUTO_FREE char *data = calloc(1, event_size + sizeof(uint64_t));
	if (!data)
		return NULL;
	codec_write(&codec, scratch, data);
	return print_fields(&class, data, event_size);
}

static void event_free(struct crash_event *event)
{
	free(event->name);
	free(event->fields);
}

static bool describe(struct crash_event *event, pid_t pid, const struct crash_recent_event *found)
{
	__attribute__((cleanup(class_description_free))) struct class_description class = { 0 };
	char name[MAX_EVENT_NAME * PRINT_MAX_ESCAPE + 1];
	size_t size = 0;
	AUTO_FREE char *description = fetch_description(pid, found->class, &size);
	AUTO_FREE char *body = fetch_body(pid, found);

	if (!description || !body || !class_decode(&class, description, size))
		return false;
	*print_name(name, class.name, strnlen(class.name, MAX_EVENT_NAME), true) = '\0';
	*event = (struct crash_event){ found->age_ns, strdup(name),
				       fields_of(&class, body,
						 found->size - sizeof(struct shm_record)) };
	if (event->name && event->fields)
		return true;
	event_free(event);
	return false;
}

static int newest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return (a->event.age_ns > b->event.age_ns) - (a->event.age_ns < b->event.age_ns);
}

/* The newest event that reads the same, and that this channel has not yet given; or the count. */
static size_t find_double(const struct crash_events *events, const uint64_t *channels,
			  const struct crash_event *event, uint64_t channel)
{
	size_t i = 0;

	for (const struct crash_event *other = events->events; i < events->count; i++, other++)
		if (!(channels[i] & channel) && event->age_ns - other->age_ns < SAME_CALL_NS &&
		    !strcmp(other->name, event->name) && !strcmp(other->fields, event->fields))
			break;
	return i;
}

/* Leaves the newest first. */
static void choose(struct crash_events *events, pid_t pid, const struct candidate *candidates,
		   size_t count)
{
	uint64_t channels[CRASH_RECENT_EVENTS] = { 0 };
	bool certain[CRASH_RECENT_EVENTS] = { 0 };

	for (size_t i = 0; i < count && events->count < CRASH_RECENT_EVENTS; i++) {
		const uint64_t channel = UINT64_C(1) << candidates[i].channel;
		struct crash_event event;

		if (!describe(&event, pid, &candidates[i].event))
			continue;

		const size_t place = find_double(events, channels, &event, channel);
		if (place == events->count)
			events->events[events->count++] = event;
		else
			event_free(&event);
		channels[place] |= channel;
		certain[place] |= !candidates[i].event.unknown;
	}
	for (size_t i = 0; i < events->count; i++)
		events->mixed |= !certain[i];
}

void crash_events_read(struct crash_events *events, pid_t pid, uint64_t address)
{
	AUTO_FREE struct crash_recent *recent =
		address ? fetch(pid, address, sizeof(*recent)) : NULL;
	AUTO_FREE struct candidate *candidates =
		calloc((size_t)CRASH_RECENT_CHANNELS * CRASH_RECENT_EVENTS, sizeof(*candidates));
	size_t count = 0;

	*events = (struct crash_events){ 0 };
	if (!recent || !candidates)
		return;
	for (size_t channel = 0; channel < SMALLER(recent->channel_count, CRASH_RECENT_CHANNELS);
	     channel++)
		for (size_t i = 0; i < CRASH_RECENT_EVENTS; i++)
			if (recent->events[channel][i].size)
				candidates[count++] =
					(struct candidate){ recent->events[channel][i], channel };
	qsort(candidates, count, sizeof(*candidates), newest_first);
	choose(events, pid, candidates, count);
	for (size_t i = 0; i < events->count / 2; i++) {
		struct crash_event *mirror = &events->events[events->count - 1 - i];

		events->events[i] = TAKE(*mirror, events->events[i]);
	}
}

void crash_events_free(struct crash_events *events)
{
	while (events->count)
		event_free(&events->events[--events->count]);
}
