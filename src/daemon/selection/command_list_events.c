/* The events that running programs have. */
#include "base/util.h"
#include "daemon/commands.h"
#include "daemon/diagnosis/manifest.h"
#include "daemon/kernel/listing.h"
#include "shm/process_file.h"

enum {
	/* Keeps a reply to some tens of megabytes. */
	MAX_LISTED = 100000
};

struct listing {
	size_t listed;
	size_t cut_short; /* Processes. */
	json_t *processes;
	json_t *tables; /* By their hashes: processes with the same table share its events. */
	json_t *events;
	bool failed;
};

static const char *type_name(const struct furrow_field *field)
{
	if (field->shape == FURROW_SHAPE_SCALAR)
		return field->labels			  ? "enum"
		       : field->type == FURROW_TYPE_FLOAT ? "float"
							  : "integer";
	if (field->shape == FURROW_SHAPE_STRING || field->flags & FURROW_FLAG_TEXT)
		return "string";
	return field->shape == FURROW_SHAPE_ARRAY ? "array" : "sequence";
}

static void list_class(void *context, const struct class_description *class)
{
	struct listing *listing = context;

	if (json_array_size(listing->events) == MAX_LISTED)
		return;

	AUTO_JSON json_t *fields = json_array();

	for (const struct furrow_field *field = class->fields; field->name; field++)
		listing->failed |= json_array_append_new(
			fields, json_pack("{so ss sb}", "name", json_text(field->name), "type",
					  type_name(field), "hidden",
					  !!(field->flags & FURROW_FLAG_HIDDEN)));
	listing->failed |= json_array_append_new(
		listing->events, json_pack("{so si sO}", "name", json_text(class->name), "level",
					   class->level, "fields", fields));
}

static json_t *events_of(struct listing *listing, struct manifest_reader *reader)
{
	const struct id_name key = id_name(reader->hash);

	listing->events = json_object_get(listing->tables, key.text);
	if (listing->events)
		return listing->events;
	listing->events = json_array();
	if (json_object_set_new(listing->tables, key.text, listing->events))
		return NULL;
	manifest_for_each_class(reader, list_class, listing);
	return listing->events;
}

static void list_app(void *context, const struct app *app)
{
	struct listing *listing = context;

	if (!app->alive)
		return;

	AUTO_JSON json_t *events = json_array();
	struct manifest_reader reader = manifest_begin(app);
	while (listing->listed < MAX_LISTED && manifest_next(&reader))
		if (reader.loaded)
			listing->failed |= json_array_extend(events, events_of(listing, &reader));
	listing->listed += json_array_size(events);
	listing->cut_short += !manifest_was_whole(&reader);
	listing->failed |= json_array_append_new(
		listing->processes,
		json_pack("{si sI so sO}", "pid", app->header.pid, "uid", (json_int_t)app->uid,
			  "name", json_text(app->header.name), "events", events));
}

bool command_list_events(struct request *request, struct error *error)
{
	AUTO_JSON json_t *processes = json_array();
	AUTO_JSON json_t *tables = json_object();
	struct listing listing = { .processes = processes, .tables = tables };
	const struct domain *domain;

	if (!request_domain(request, &domain, error))
		return false;
	if (request_is_kernel(request))
		return kernel_request_list(request, error);
	if (domain)
		return domain_provider.list(request, domain, error);
	UNLOCKED(request->daemon, apps_for_each(request->daemon->processes, list_app, &listing));
	if (listing.cut_short)
		warn_user(request->warnings, "Events are missing for %zu of the processes: %s.",
			  listing.cut_short,
			  listing.listed >= MAX_LISTED
				  ? "the list is too long; 'furrow doctor PID' shows one process"
				  : "they could not list them all, as under a small 'ulimit -f'");
	return listing.failed ? fail_memory(error)
			      : request_answer(request, "processes", json_incref(processes), error);
}
