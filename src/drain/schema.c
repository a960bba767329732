#include "drain/schema.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"

enum {
	MAX_STREAM_CLASSES_PER_CHANNEL = 64
};

static void name_process_folder(struct schema *schema)
{
	const time_t now = time(NULL);
	char name[sizeof(schema->key.process_name)], date[20] = "";
	struct tm local;

	/* The process chose its name, and could choose "../". */
	memcpy(name, schema->key.process_name, sizeof(name));
	for (char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && (c == name || !strchr(".+-", *c)))
			*c = '_';
	if (localtime_r(&now, &local))
		strftime(date, sizeof(date), "%Y%m%d-%H%M%S", &local);
	snprintf(schema->subpath, sizeof(schema->subpath), "pid/%s-%d-%s", name, schema->key.pid,
		 date);
}

struct schema *schema_new(const struct ctf_origin *origin, const struct schema_key *key,
			  struct ctf_folder *chunk)
{
	AUTO_FREE struct schema *schema = calloc(1, sizeof(*schema));
	struct ctf_owner owner = {
		.uid = key->uid, .pid = key->pid, .token = key->token, .kernel = key->kernel
	};

	if (!schema)
		return NULL;
	schema->key = *key;
	if (key->token)
		name_process_folder(schema);
	else if (!key->kernel)
		snprintf(schema->subpath, sizeof(schema->subpath), "uid/%u/64-bit", key->uid);
	/* Rings may be rescued on another kernel than the one that filled them. */
	if (key->kernel && !strcmp(origin->boot_id, os_boot_id().text))
		uname(&owner.system);
	memcpy(owner.process_name, key->process_name, sizeof(owner.process_name));
	ctf_metadata_init(&schema->metadata, origin, owner);
	if (!ctf_trace_init(&schema->output, &schema->metadata, chunk, schema->subpath))
		return NULL;
	return TAKE(schema, NULL);
}

void schema_free(struct schema *schema)
{
	while (schema->stream_classes)
		free(TAKE(schema->stream_classes, schema->stream_classes->next));
	ctf_trace_free(&schema->output);
	ctf_metadata_free(&schema->metadata);
	free(schema);
}

static struct stream_class *stream_class_for(struct schema *schema,
					     const struct recorded_channel *channel,
					     const char *contexts)
{
	uint32_t ordinal = 0;

	LIST_FOR_EACH(class, schema->stream_classes) {
		if (class->channel != channel)
			continue;
		if (!strcmp(class->contexts, contexts))
			return class;
		ordinal++;
	}

	const size_t size = strlen(contexts) + 1;
	AUTO_FREE struct stream_class *class = calloc(1, sizeof(*class) + size);
	if (!class || ordinal == MAX_STREAM_CLASSES_PER_CHANNEL ||
	    !ctf_metadata_add_stream(&schema->metadata, contexts, &class->id))
		return NULL;
	class->channel = channel;
	/* An earlier daemon's files have lower ones. */
	class->ordinal = schema->metadata.inherited_stream_classes + ordinal;
	memcpy(class->contexts, contexts, size);
	class->next = TAKE(schema->stream_classes, class);
	return TAKE(class, NULL);
}

struct stream_class *schema_any_stream_class(struct schema *schema,
					     const struct recorded_channel *channel)
{
	LIST_FOR_EACH(class, schema->stream_classes)
		if (class->channel == channel)
			return class;
	return stream_class_for(schema, channel, "");
}

static bool declare(struct schema *schema, const struct recorded_channel *channel,
		    const struct class_description *described, struct event_class *class)
{
	AUTO_BUFFER struct buffer contexts = { 0 };

	ctf_declare_fields(&contexts, described->fields, described->context_count);
	if (!contexts.failed)
		class->stream_class =
			stream_class_for(schema, channel, contexts.data ? contexts.data : "");
	if (!class->stream_class)
		return false;

	class->id = class->stream_class->event_count;
	const struct ctf_event_class declaration = {
		.stream_class = class->stream_class->id,
		.id = class->id,
		.name = described->name,
		.model_uri = described->model_uri,
		.level = described->level,
		.fields = described->fields + described->context_count,
		.field_count = described->field_count - described->context_count,
	};
	if (!ctf_metadata_add_event(&schema->metadata, &declaration))
		return false;
	class->stream_class->event_count++;
	return true;
}

struct event_class *schema_add_class(struct schema *schema, const struct recorded_channel *channel,
				     char **description, size_t size)
{
	__attribute__((cleanup(class_description_free))) struct class_description described;

	if (!class_decode(&described, *description, size))
		return NULL;

	const size_t name_size = strlen(described.name) + 1;
	struct event_class *class = calloc(1, sizeof(*class) + name_size);
	if (!class || !codec_init(&class->codec, &described) ||
	    !declare(schema, channel, &described, class)) {
		event_class_free(class);
		return NULL;
	}
	memcpy(class->name, described.name, name_size);
	class->describes_process = class_describes_process(class->name);
	if (schema->keep_descriptions) {
		class->described = TAKE(described, (struct class_description){ 0 });
		class->description = TAKE(*description, NULL);
	}
	return class;
}

void event_class_free(struct event_class *class)
{
	if (!class)
		return;
	codec_free(&class->codec);
	class_description_free(&class->described);
	free(class->description);
	free(class);
}
