/* The modules that were asked about, and their strings. */
#include "symbols/module.h"

#include <ctype.h>
#include <search.h>
#include <string.h>

#include "base/util.h"

static void add_folders(struct buffer *folders, const char *list)
{
	while (list && *list) {
		const size_t length = strcspn(list, ":");

		if (length) {
			buffer_append(folders, list, length);
			buffer_append(folders, "", 1);
		}
		list += length + !!list[length];
	}
}

struct symbols *symbols_new(const char *folders, struct error *error)
{
	struct symbols *symbols = calloc(1, sizeof(*symbols));

	elf_version(EV_CURRENT);
	if (symbols) {
		add_folders(&symbols->folders, folders);
		add_folders(&symbols->folders, secure_getenv("FURROW_DEBUG_PATH"));
		if (!symbols->folders.failed)
			return symbols;
	}
	symbols_free(symbols);
	fail_memory(error);
	return NULL;
}

static void free_module(struct symbols_module *module)
{
	symbols_forget_source(module);
	dwarf_cfi_end(module->cfi);
	symbols_file_close(&module->image);
	symbols_file_close(&module->debug);
	symbols_file_close(&module->shared);
	buffer_free(&module->names);
	free(module->path);
	free(module);
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	while (symbols->modules)
		free_module(TAKE(symbols->modules, symbols->modules->next));
	tdestroy(symbols->strings, free);
	buffer_free(&symbols->folders);
	buffer_free(&symbols->catalog);
	free(symbols);
}

struct symbols_module *symbols_add_module(struct symbols *symbols, const char *path,
					  const char *build_id)
{
	AUTO_FREE struct symbols_module *module = calloc(1, sizeof(*module));

	if (!module)
		return NULL;
	module->path = strdup(path);
	if (!module->path)
		return NULL;
	for (size_t i = 0; build_id[i] && i < SYMBOLS_ID_SIZE - 1; i++)
		module->build_id[i] = (char)tolower((unsigned char)build_id[i]);
	module->symbols = symbols;
	module->next = symbols->modules;
	symbols->modules = module;
	return TAKE(module, NULL);
}

struct symbols_module *symbols_module(struct symbols *symbols, const char *path,
				      const char *build_id)
{
	build_id = build_id ?: "";
	LIST_FOR_EACH(module, symbols->modules)
		if (!strcmp(module->path, path) &&
		    !strncasecmp(module->build_id, build_id, SYMBOLS_ID_SIZE - 1))
			return module;
	return symbols_add_module(symbols, path, build_id);
}

const char *symbols_module_path(const struct symbols_module *module)
{
	return module->path;
}

const char *symbols_module_build_id(const struct symbols_module *module)
{
	return module->build_id;
}

const char *symbols_module_problem(struct symbols_module *module)
{
	symbols_search(module);
	return *module->problem ? module->problem : NULL;
}

static int compare_strings(const void *left, const void *right)
{
	return strcmp(left, right);
}

const char *symbols_keep(struct symbols *symbols, char *text)
{
	char **kept = text ? tsearch(text, &symbols->strings, compare_strings) : NULL;

	if (!kept || *kept != text)
		free(text);
	return kept ? *kept : NULL;
}

int symbols_compare_ranges(const void *left, const void *right)
{
	const struct symbols_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void *symbols_find_range(const struct buffer *table, size_t row_size, uint64_t address)
{
	struct symbols_range *last = NULL;

	for (size_t low = 0, high = table->size / row_size; low < high;) {
		const size_t middle = low + (high - low) / 2;
		struct symbols_range *row = (void *)(table->data + middle * row_size);

		if (row->start <= address) {
			last = row;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return last && address < last->end ? last : NULL;
}
