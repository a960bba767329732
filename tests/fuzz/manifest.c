/* The tables of classes in a process file. */
#include "daemon/diagnosis/manifest.h"

#include "fuzz.h"

static void visit(void *names, const struct class_description *class)
{
	for (uint32_t i = 0; i < class->field_count; i++)
		buffer_printf(names, "%s.%s", class->name, class->fields[i].name);
}

bool fuzz_one(const char *data, size_t size)
{
	AUTO_BUFFER struct buffer file = { 0 }, names = { 0 };
	struct app app = { .deadline = UINT64_MAX, .file_size = sizeof(app.header) + size };
	bool whole = true;

	buffer_append(&file, &app.header, sizeof(app.header));
	buffer_append(&file, data, size);
	app.fd = fuzz_file("process", file.data, file.size);

	struct manifest_reader reader = manifest_begin(&app);
	while (manifest_next(&reader))
		whole &= manifest_for_each_class(&reader, visit, &names);
	close(app.fd);
	return whole && manifest_was_whole(&reader) && names.size;
}

static void add_table(struct buffer *manifest, const struct furrow_event *event)
{
	AUTO_BUFFER struct buffer description = { 0 };

	fuzz_describe(&description, event);

	const uint32_t size = (uint32_t)description.size;
	const struct shm_manifest_entry entry = { sizeof(size) + size, true };
	buffer_append(manifest, &entry, sizeof(entry));
	buffer_append(manifest, &size, sizeof(size));
	buffer_append(manifest, description.data, size);
}

void fuzz_prepare(void)
{
	AUTO_BUFFER struct buffer manifest = { 0 };

	add_table(&manifest, &fuzz_plain_event);
	add_table(&manifest, &fuzz_rich_event);
	fuzz_seed(manifest.data, manifest.size);
}
