#include "kernel/translator.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/util.h"
#include "kernel/dialect.h"
#include "kernel/format.h"
#include "kernel/syscalls.h"

enum {
	MAX_RECORD_SIZE = UINT16_MAX
};

struct compiler {
	const struct kernel_event *event;
	struct tep_event *source; /* The format of the records. */
	uint32_t syscall_buffers;
	struct kernel_translator *translator;
	struct furrow_field fields[KERNEL_MAX_FIELDS + 1];
	uint32_t field_count;
	struct kernel_step steps[KERNEL_MAX_FIELDS];
	struct buffer fetches;
	bool lacks_paths;
	struct error *error;
};

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static bool is_integer_size(int size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool refuse(const struct compiler *compiler, const char *why)
{
	return fail(compiler->error, "unsupported", "cannot record the kernel's event %s: %s",
		    compiler->event->name, why);
}

static bool has_field(const struct compiler *compiler, const char *name)
{
	for (uint32_t i = 0; i < compiler->field_count; i++)
		if (strcmp(compiler->fields[i].name, name) == 0)
			return true;
	return false;
}

/* Readers refuse a whole trace over one name that is no identifier, or is there twice. */
static bool add_field(struct compiler *compiler, const char *name, struct furrow_field field)
{
	char unique[KERNEL_NAME_SIZE];
	int length;

	if (compiler->field_count == KERNEL_MAX_FIELDS)
		return refuse(compiler, "it has too many fields");
	length = snprintf(unique, sizeof(unique), "%s%.200s",
			  isalpha((unsigned char)*name) || *name == '_' ? "" : "_", name);
	for (int i = 0; i < length; i++)
		if (!isalnum((unsigned char)unique[i]))
			unique[i] = '_';
	for (unsigned copy = 2; has_field(compiler, unique); copy++)
		snprintf(unique + length, sizeof(unique) - (size_t)length, "_%u", copy);
	field.name = strdup(unique);
	if (!field.name)
		return fail_memory(compiler->error);
	compiler->fields[compiler->field_count++] = field;
	if (field.shape == FURROW_SHAPE_SCALAR)
		compiler->translator->scalar_size += field.size;
	else
		compiler->translator->piece_count++;
	return true;
}

static enum kernel_extent extent_of(const struct tep_format_field *from)
{
	if (from->size == sizeof(uint32_t) && starts_with(from->type, "__data_loc"))
		return KERNEL_EXTENT_ABSOLUTE;
	if (from->size == sizeof(uint32_t) && starts_with(from->type, "__rel_loc"))
		return KERNEL_EXTENT_RELATIVE;
	return from->size ? KERNEL_EXTENT_FIXED : KERNEL_EXTENT_REST;
}

/* Adds a field, and the step that fills it from `from`. */
static bool add(struct compiler *compiler, const char *name, struct furrow_field field,
		enum kernel_operation operation, const struct tep_format_field *from)
{
	struct kernel_translator *translator = compiler->translator;

	if (!from || from->offset < 0 || from->size < 0 ||
	    from->offset > MAX_RECORD_SIZE - from->size ||
	    (operation < KERNEL_STEP_REQUEST_FLAGS && !is_integer_size(from->size)))
		return refuse(compiler, "its format is malformed");
	if (!add_field(compiler, name, field))
		return false;
	compiler->steps[translator->step_count++] = (struct kernel_step){
		.operation = operation,
		.extent = extent_of(from),
		.width = field.size,
		.offset = (uint32_t)from->offset,
		.size = (uint32_t)from->size,
		.limit = MAX_RECORD_SIZE,
	};
	translator->record_size =
		LARGER(translator->record_size, (uint32_t)(from->offset + from->size));
	return true;
}

static struct furrow_field integer(int size, bool is_signed, bool hex)
{
	return (struct furrow_field){
		.type = is_signed && !hex ? FURROW_TYPE_SIGNED : FURROW_TYPE_UNSIGNED,
		.size = (uint8_t)size,
		.flags = hex ? FURROW_FLAG_HEX : 0,
	};
}

static bool add_string(struct compiler *compiler, const char *name,
		       const struct tep_format_field *from)
{
	return add(compiler, name, (struct furrow_field){ .shape = FURROW_SHAPE_STRING, .size = 1 },
		   KERNEL_STEP_STRING, from);
}

static bool add_sequence(struct compiler *compiler, const char *name, struct furrow_field element,
			 const struct tep_format_field *from)
{
	char count[KERNEL_NAME_SIZE];

	snprintf(count, sizeof(count), "_%s_length", name);
	element.shape = FURROW_SHAPE_SEQUENCE;
	return add_field(compiler, count, integer(sizeof(uint16_t), false, false)) &&
	       add(compiler, name, element, KERNEL_STEP_SEQUENCE, from);
}

/* What is neither text nor a run of integers of a known size is given as bytes. */
static bool add_elements(struct compiler *compiler, const char *name,
			 const struct tep_format_field *from)
{
	const struct kernel_c_type *type = kernel_c_type_find(from->type);
	const bool fixed = extent_of(from) == KERNEL_EXTENT_FIXED;
	const bool pointers = strchr(from->type, '*');
	struct furrow_field element = integer(1, false, true);

	if (type && strcmp(type->name, "char") == 0)
		return add_string(compiler, name, from);
	if (type && (!fixed || from->size % type->size == 0))
		element = integer(type->size, type->is_signed, type->is_pointer);
	else if (fixed && from->size > 0 && from->arraylen && from->size % from->arraylen == 0 &&
		 is_integer_size((int)(from->size / from->arraylen)))
		element = integer((int)(from->size / from->arraylen),
				  from->flags & TEP_FIELD_IS_SIGNED, pointers);
	if (!fixed)
		return add_sequence(compiler, name, element, from);
	element.shape = FURROW_SHAPE_ARRAY;
	element.count = (uint32_t)from->size / element.size;
	return add(compiler, name, element, KERNEL_STEP_ARRAY, from);
}

static enum kernel_operation operation_for(enum kernel_change change)
{
	if (change == KERNEL_PRIORITY)
		return KERNEL_STEP_PRIORITY;
	return change == KERNEL_TASK_STATE ? KERNEL_STEP_TASK_STATE : KERNEL_STEP_INTEGER;
}

static bool add_tracepoint_field(struct compiler *compiler, const struct tep_format_field *from)
{
	const struct kernel_field_rule *rule =
		kernel_dialect_field(compiler->event->name, from->name);
	const char *name = rule->name ? rule->name : from->name;
	const struct furrow_field id = integer(sizeof(int32_t), true, false);

	if (rule->change == KERNEL_WITH_THREAD &&
	    !add(compiler, rule->extra, id, KERNEL_STEP_INTEGER,
		 tep_find_common_field(compiler->source, "common_pid")))
		return false;
	if (from->flags & TEP_FIELD_IS_ARRAY || extent_of(from) != KERNEL_EXTENT_FIXED ||
	    !is_integer_size(from->size)) {
		if (rule->change == KERNEL_REQUEST_FLAGS)
			return add(compiler, name, integer(sizeof(uint32_t), false, false),
				   KERNEL_STEP_REQUEST_FLAGS, from);
		return add_elements(compiler, name, from);
	}
	if (!add(compiler, name,
		 integer(from->size, from->flags & TEP_FIELD_IS_SIGNED,
			 rule->change == KERNEL_HEX || strchr(from->type, '*')),
		 operation_for(rule->change), from))
		return false;
	if (rule->change != KERNEL_WITH_PROCESS)
		return true;
	compiler->translator->needs_processes = true;
	return add(compiler, rule->extra, id, KERNEL_STEP_PROCESS, from);
}

static bool add_data(struct compiler *compiler, const char *argument,
		     const struct tep_format_field *copy)
{
	char name[KERNEL_NAME_SIZE];

	if (!copy)
		return strcmp(compiler->event->call, "write") != 0 ||
		       refuse(compiler, "this kernel does not give the data buffers of system "
					"calls (it has no syscall_user_buf_size)");
	snprintf(name, sizeof(name), "%s_data", argument);
	if (!add_sequence(compiler, name, integer(1, false, true), copy))
		return false;
	compiler->steps[compiler->translator->step_count - 1].limit =
		SMALLER(compiler->syscall_buffers, MAX_RECORD_SIZE);
	return true;
}

/* The kernel's copy of what an argument NAME points to is the field __NAME_val. */
static bool add_argument(struct compiler *compiler, const struct tep_format_field *declared)
{
	const struct kernel_event *event = compiler->event;
	const struct kernel_field_rule *rule = kernel_dialect_field(event->name, declared->name);
	const struct kernel_c_type *type =
		kernel_c_type_find(rule->change == KERNEL_INT ? "int" : declared->type);
	const enum kernel_argument kind =
		kernel_syscall_argument(event->call, declared->type, declared->name);
	const char *name = rule->name ? rule->name : declared->name;
	const bool hex = rule->change == KERNEL_HEX || strchr(declared->type, '*') ||
			 (type && type->is_pointer);
	const struct tep_format_field *copy;
	char copy_name[KERNEL_NAME_SIZE];

	if (strcmp(declared->name, "__syscall_nr") == 0 ||
	    extent_of(declared) != KERNEL_EXTENT_FIXED)
		return true;
	if (!is_integer_size(declared->size))
		return refuse(compiler, "its format is malformed");
	snprintf(copy_name, sizeof(copy_name), "__%s_val", declared->name);
	copy = tep_find_field(compiler->source, copy_name);
	if (kind == KERNEL_ARGUMENT_PATH) {
		buffer_printf(&compiler->fetches, " %s=+0($%s):ustring", copy_name, declared->name);
		if (copy)
			return add_string(compiler, name, copy);
		compiler->lacks_paths = true;
	} else {
		buffer_printf(&compiler->fetches, " %s=$%s:u64", declared->name, declared->name);
	}
	if (!add(compiler, name,
		 integer(type ? SMALLER(type->size, declared->size) : declared->size,
			 type && type->is_signed, hex),
		 KERNEL_STEP_INTEGER, tep_find_field(compiler->source, declared->name)))
		return false;
	return kind != KERNEL_ARGUMENT_DATA || !compiler->syscall_buffers ||
	       add_data(compiler, declared->name, copy);
}

static void *duplicate(const void *data, size_t size)
{
	void *copy = malloc(size + 1);

	return copy ? memcpy(copy, data, size) : NULL;
}

/* Hands the fields' names on to the translator. */
static bool finish(struct compiler *compiler, bool probed)
{
	struct kernel_translator *translator = compiler->translator;
	const bool fetch = compiler->lacks_paths && !probed;

	if (compiler->source->id < 0 || compiler->source->id > UINT16_MAX)
		return refuse(compiler, "its format is malformed");
	translator->id = (uint16_t)compiler->source->id;
	translator->event.level = FURROW_DEBUG;
	translator->event.fields = duplicate(compiler->fields, (compiler->field_count + 1) *
								       sizeof(*compiler->fields));
	if (!translator->event.fields || compiler->fetches.failed)
		return fail_memory(compiler->error);
	compiler->field_count = 0;
	translator->event.name = strdup(compiler->event->name);
	translator->steps =
		duplicate(compiler->steps, translator->step_count * sizeof(*compiler->steps));
	if (fetch)
		translator->path_fetches = strdup(compiler->fetches.data + 1);
	if (!translator->event.name || !translator->steps || (fetch && !translator->path_fetches))
		return fail_memory(compiler->error);
	return true;
}

static bool compile(struct compiler *compiler, const char *text, const char *probe_text)
{
	AUTO_KERNEL_FORMAT struct kernel_format format = { 0 };
	AUTO_KERNEL_FORMAT struct kernel_format probe = { 0 };

	if (!kernel_format_parse(&format, text) ||
	    (probe_text && !kernel_format_parse(&probe, probe_text)))
		return refuse(compiler, "libtraceevent cannot parse its format");
	compiler->source = probe_text ? probe.event : format.event;
	LIST_FOR_EACH(field, format.event->format.fields) {
		if (!field->name || !field->type)
			return refuse(compiler, "its format is malformed");
		if (!(compiler->event->call ? add_argument(compiler, field)
					    : add_tracepoint_field(compiler, field)))
			return false;
	}
	return finish(compiler, probe_text);
}

struct kernel_translator *kernel_translator_compile(const struct kernel_event *event,
						    const char *format, const char *probe_format,
						    uint32_t syscall_buffers, struct error *error)
{
	struct compiler compiler = {
		.event = event,
		.syscall_buffers = syscall_buffers,
		.translator = calloc(1, sizeof(*compiler.translator)),
		.error = error,
	};

	if (!compiler.translator) {
		fail_memory(error);
		return NULL;
	}
	if (!compile(&compiler, format, probe_format))
		kernel_translator_close(TAKE(compiler.translator, NULL));
	for (uint32_t i = 0; i < compiler.field_count; i++)
		free((char *)compiler.fields[i].name);
	buffer_free(&compiler.fetches);
	return compiler.translator;
}

void kernel_translator_close(struct kernel_translator *translator)
{
	if (!translator)
		return;
	for (const struct furrow_field *field = translator->event.fields; field && field->name;
	     field++)
		free((char *)field->name);
	free((void *)translator->event.fields);
	free((char *)translator->event.name);
	free(translator->path_fetches);
	free(translator->steps);
	free(translator);
}
