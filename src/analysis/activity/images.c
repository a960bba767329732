/* The programs and libraries of each process, and the names of addresses in them. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/activity/state.h"
#include "symbols/symbols.h"

enum {
	MAX_IMAGES = 8192,
	MAX_CACHED = 1 << 19,
	MAX_BUILD_ID = 64,
};

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static struct activity_image *image_at(struct activity_process *process, uint64_t address)
{
	for (uint32_t i = 0; i < process->image_count; i++)
		if (address - process->images[i].base < process->images[i].size)
			return &process->images[i];
	return NULL;
}

static void drop_image(struct activity *activity, struct activity_process *process, uint32_t index)
{
	process->images[index] = process->images[--process->image_count];
	process->layout = ++activity->layouts;
}

static void load(struct activity *activity, struct activity_process *process,
		 const struct activity_class *class, const struct ctf_item *item)
{
	struct activity_image image = { .base = activity_number(item, class->numbers[0]),
					.size = activity_number(item, class->numbers[1]),
					.dump = process->dump };
	size_t length;

	if (!class->texts[0] || !image.size)
		return;

	const char *path = ctf_text(item->cursor, class->texts[0], &length);

	image.path = activity_intern(activity, ACTIVITY_FUNCTION, NULL, 0, path, length);
	if (!class->numbers[2] || activity_number(item, class->numbers[2]))
		image.bias = image.base;
	for (uint32_t i = process->image_count; i--;) {
		struct activity_image *old = &process->images[i];

		if (old->base == image.base && old->size == image.size && old->path == image.path) {
			old->dump = image.dump;
			/* Only the dump knows that a program is not position-independent. */
			old->bias = SMALLER(old->bias, image.bias);
			return;
		}
		if (old->base - image.base < image.size || image.base - old->base < old->size)
			drop_image(activity, process, i);
	}
	if (process->image_count == MAX_IMAGES) {
		activity_note(activity, "Libraries beyond %d in a process have no names.",
			      MAX_IMAGES);
		return;
	}

	struct activity_image *images = activity_grow(process->images, &process->image_capacity,
						      process->image_count, sizeof(*images));

	if (!activity_check(activity, images))
		return;
	process->images = images;
	images[process->image_count++] = image;
	if (TAKE(process->has_unknown_address, false))
		process->layout = ++activity->layouts;
}

static void identify(struct activity *activity, struct activity_process *process,
		     const struct activity_class *class, const struct ctf_item *item)
{
	static const char digits[] = "0123456789abcdef";
	struct activity_image *image = image_at(process, activity_number(item, class->numbers[0]));
	const struct ctf_value *value = &item->cursor->values[class->numbers[1]->slot];
	const uint8_t *bytes = item->cursor->data + value->position / 8;
	char text[2 * MAX_BUILD_ID + 1] = "";

	if (!image || value->number > MAX_BUILD_ID)
		return;
	for (size_t i = 0; i < value->number; i++) {
		text[2 * i] = digits[bytes[i] >> 4];
		text[2 * i + 1] = digits[bytes[i] & 15];
	}

	const uint32_t id =
		activity_intern(activity, ACTIVITY_FUNCTION, NULL, 0, text, strlen(text));

	if (id != image->build_id)
		process->layout = ++activity->layouts;
	image->build_id = id;
}

/* A process may be dumped many times. It was an exec if its program is no longer where it was. */
static bool end_dump(struct activity *activity, struct activity_process *process)
{
	const struct activity_image before = process->program;
	const struct activity_image *now = image_at(process, before.base);
	const bool has_changed =
		before.size && (!now || now->dump != process->dump || now->path != before.path);

	/* Without ids, the dumps of all processes come here. */
	if (!process->pid || (before.size && !has_changed))
		return false;
	process->program.size = 0;
	for (uint32_t i = process->image_count; i--;) {
		const struct activity_image *image = &process->images[i];

		if (image->dump != process->dump) {
			if (has_changed)
				drop_image(activity, process, i);
		} else if (!strstr(base_name(activity_name(activity, image->path)), ".so")) {
			process->program = *image;
		}
	}
	return has_changed;
}

bool activity_map(struct activity *activity, struct activity_process *process,
		  const struct activity_class *class, const struct ctf_item *item)
{
	const struct activity_image *image;

	switch (class->action) {
	case ACTIVITY_DUMP_START:
		process->dump++;
		return false;
	case ACTIVITY_DUMP_END:
		return end_dump(activity, process);
	case ACTIVITY_LOAD:
		load(activity, process, class, item);
		return false;
	case ACTIVITY_BUILD_ID:
		identify(activity, process, class, item);
		return false;
	default:
		image = image_at(process, activity_number(item, class->numbers[0]));
		if (image)
			drop_image(activity, process, (uint32_t)(image - process->images));
		return false;
	}
}

/* A process with no dump of its own is taken for a fork of the newest that has the address. */
static const struct activity_image *inherited_image(struct activity *activity, uint32_t host,
						    uint64_t address)
{
	const struct activity_image *found = NULL;
	uint32_t newest = 0;

	for (size_t i = 0; i < activity->processes.capacity; i++) {
		struct activity_process *other = activity->processes.entries[i].pointer;
		const struct activity_image *image =
			other && other->host == host && other->space > newest
				? image_at(other, address)
				: NULL;

		if (image) {
			found = image;
			newest = other->space;
		}
	}
	return found;
}

static struct symbols_module *module_of(struct activity *activity,
					const struct activity_image *image)
{
	struct error error;

	if (!activity->symbols && !activity->lacks_symbols) {
		activity->symbols = symbols_new(NULL, &error);
		activity->lacks_symbols = !activity->symbols;
		if (activity->lacks_symbols)
			activity_note(activity, "Functions have no names: %s.", error.message);
	}
	if (!activity->symbols)
		return NULL;
	return activity_check(activity, symbols_module(activity->symbols,
						       activity_name(activity, image->path),
						       activity_name(activity, image->build_id)));
}

static void describe_site(struct buffer *text, struct symbols_module *module, uint64_t offset,
			  const char *function)
{
	struct symbols_frame frames[SYMBOLS_MAX_INLINED];

	symbols_resolve(module, offset, frames);
	buffer_printf(text, "%s", frames[0].function ? frames[0].function : function);
	if (frames[0].file)
		buffer_printf(text, " (%s:%u)", base_name(frames[0].file), frames[0].line);
}

static uint32_t name_in_image(struct activity *activity, const struct activity_image *image,
			      enum activity_naming naming, uint64_t address)
{
	const enum activity_kind kind =
		naming == ACTIVITY_AS_LOCKER ? ACTIVITY_LOCK : ACTIVITY_FUNCTION;
	const char *path = activity_name(activity, image->path);
	const uint64_t offset = address - image->bias;
	const uint64_t byte = offset - (naming != ACTIVITY_AS_FUNCTION);
	struct symbols_module *module = module_of(activity, image);
	uint64_t within = 0, start = 0;
	const char *function = module ? symbols_name(module, byte, &within) : NULL;
	AUTO_BUFFER struct buffer text = { 0 };

	if (!function && naming == ACTIVITY_AS_CALLER)
		return ACTIVITY_FIRST_NAME;
	if (!function) {
		const char *problem = module ? symbols_module_problem(module) : NULL;

		if (problem)
			activity_note(activity, "Some addresses in %s have no names: %s.", path,
				      problem);
		buffer_printf(&text, "%s+0x%" PRIx64, base_name(path), offset);
	} else if (naming == ACTIVITY_AS_SITE) {
		describe_site(&text, module, byte, function);
	} else {
		buffer_printf(&text, "%s", function);
		start = byte - within;
	}
	if (!activity_check(activity, text.failed ? NULL : text.data))
		return 0;

	const uint32_t name = activity_intern(activity, kind, module, start, text.data, text.size);

	if (name >= ACTIVITY_FIRST_NAME + ACTIVITY_KINDS)
		activity->labels[name].totals.module = path;
	return name;
}

static uint32_t name_outside(struct activity *activity, enum activity_naming naming,
			     uint64_t address)
{
	char text[32] = "pthread_mutex_lock";

	if (naming == ACTIVITY_AS_CALLER)
		return ACTIVITY_FIRST_NAME;
	if (address || naming != ACTIVITY_AS_LOCKER) {
		snprintf(text, sizeof(text), "0x%" PRIx64, address);
		activity_note(activity,
			      "Some addresses are in no known file. For their names, record "
			      "lttng_ust_statedump:* and lttng_ust_lib:* with the context vpid.");
	}
	return activity_intern(activity,
			       naming == ACTIVITY_AS_LOCKER ? ACTIVITY_LOCK : ACTIVITY_FUNCTION,
			       NULL, 0, text, strlen(text));
}

uint32_t activity_resolve(struct activity *activity, struct activity_process *process,
			  enum activity_naming naming, uint64_t address)
{
	const struct activity_image *image = image_at(process, address);

	process->has_unknown_address |= !image;
	if (!image && !process->dump)
		image = inherited_image(activity, process->host, address);

	const uint32_t name = image ? name_in_image(activity, image, naming, address)
				    : name_outside(activity, naming, address);

	if (activity->by_address.count >= MAX_CACHED)
		activity_table_clear(&activity->by_address);
	if (name)
		activity_put(activity, &activity->by_address,
			     process->layout * ACTIVITY_NAMINGS + naming, address, name);
	return name;
}

static struct activity_process *process_of(const struct activity_thread *thread)
{
	return ((const struct activity_task *)thread)->process;
}

uint32_t activity_function(struct activity *activity, const struct activity_thread *thread,
			   uint64_t address)
{
	return activity_lookup(activity, process_of(thread), ACTIVITY_AS_FUNCTION, address);
}

uint32_t activity_site(struct activity *activity, const struct activity_thread *thread,
		       uint64_t return_address)
{
	return activity_lookup(activity, process_of(thread), ACTIVITY_AS_SITE, return_address);
}

uint32_t activity_space(const struct activity_thread *thread)
{
	return process_of(thread)->space;
}
