/*
 * Files, lines and inlined calls from DWARF. Units are found by their own ranges, because clang
 * writes no .debug_aranges, which is all that libdw would go by.
 */
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "symbols/module.h"

enum {
	MAX_NESTING = 256
};

struct row {
	struct symbols_range range;
	Dwarf_Die die;
};

struct functions {
	const void *unit;
	struct buffer rows;
};

static bool attach_shared(struct symbols_module *module, const struct symbols_file *file)
{
	char build_id[SYMBOLS_ID_SIZE];
	const char *name;
	const void *id;
	const ssize_t size = dwelf_dwarf_gnu_debugaltlink(module->dwarf, &name, &id);

	if (size <= 0)
		return true;
	symbols_spell_id(build_id, id, size);
	if (symbols_search_shared(module, file->path ?: module->path, name, build_id))
		module->shared_dwarf = symbols_file_dwarf(&module->shared);
	dwarf_setalt(module->dwarf, module->shared_dwarf);
	return module->shared_dwarf;
}

Dwarf *symbols_dwarf(struct symbols_module *module)
{
	if (TAKE(module->read_dwarf, true))
		return module->dwarf;
	symbols_search(module);

	struct symbols_file *file = module->debug.has_dwarf ? &module->debug : &module->image;
	if (!file->elf)
		return NULL;
	module->dwarf = symbols_file_dwarf(file);
	if (!module->dwarf && file->has_dwarf)
		snprintf(module->problem, sizeof(module->problem),
			 "its debug data cannot be read (%s)", dwarf_errmsg(-1));
	/* Left to itself, libdw would take any file of the right name. */
	if (module->dwarf && !attach_shared(module, file)) {
		dwarf_end(TAKE(module->dwarf, NULL));
		strcpy(module->problem, "the file that its .gnu_debugaltlink names was not found");
	}
	return module->dwarf;
}

static void add_ranges(struct buffer *rows, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	/* Linkers leave the code that they discard at zero. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			buffer_append(rows, &(struct row){ { start, end }, *die },
				      sizeof(struct row));
}

static void sort_rows(struct buffer *rows)
{
	if (rows->size)
		qsort(rows->data, rows->size / sizeof(struct row), sizeof(struct row),
		      symbols_compare_ranges);
}

static Dwarf_Die *find_die(const struct buffer *rows, uint64_t offset)
{
	struct row *row = symbols_find_range(rows, sizeof(*row), offset);

	return row ? &row->die : NULL;
}

static Dwarf_Die *find_unit(struct symbols_module *module, uint64_t offset)
{
	if (!TAKE(module->read_units, true) && symbols_dwarf(module)) {
		Dwarf_CU *unit = NULL;
		Dwarf_Die die;

		while (!dwarf_get_units(module->dwarf, unit, &unit, NULL, NULL, &die, NULL))
			if (die.addr)
				add_ranges(&module->units, &die);
		sort_rows(&module->units);
	}
	return find_die(&module->units, offset);
}

/* A function may be inside a namespace, a class or, as a lambda is, another function. */
static void add_functions(struct buffer *rows, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			add_ranges(rows, &die);
		add_functions(rows, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static int compare_units(const void *left, const void *right)
{
	const struct functions *a = left, *b = right;

	return (a->unit > b->unit) - (a->unit < b->unit);
}

static Dwarf_Die *find_function(struct symbols_module *module, Dwarf_Die *unit, uint64_t offset)
{
	AUTO_FREE struct functions *fresh = calloc(1, sizeof(*fresh));
	Dwarf_Die split = { 0 };

	if (!fresh)
		return NULL;
	fresh->unit = unit->cu;

	struct functions **found = tsearch(fresh, &module->functions, compare_units);
	if (!found)
		return NULL;
	if (*found == fresh) {
		fresh = NULL;
		/* With -gsplit-dwarf, the functions are in a .dwo file. */
		dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
		add_functions(&(*found)->rows, split.addr ? &split : unit, 0);
		sort_rows(&(*found)->rows);
	}
	return find_die(&(*found)->rows, offset);
}

static bool find_call(Dwarf_Die *scope, uint64_t offset, unsigned depth, Dwarf_Die *call)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(scope, &die))
		return false;
	do {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, offset) > 0) {
			*call = die;
			return true;
		}
		if (tag == DW_TAG_lexical_block && find_call(&die, offset, depth + 1, call))
			return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *name_of(struct symbols *symbols, Dwarf_Die *die)
{
	const char *linked =
		string_of(die, DW_AT_linkage_name) ?: string_of(die, DW_AT_MIPS_linkage_name);
	const char *demangled = linked ? symbols_demangle(symbols, linked) : NULL;

	return demangled != linked ? demangled : string_of(die, DW_AT_name) ?: linked;
}

static const char *complete_path(struct symbols *symbols, Dwarf_Die *unit, const char *file)
{
	const char *folder = string_of(unit, DW_AT_comp_dir);
	char *path;

	if (!file || *file == '/' || !folder || *folder != '/' ||
	    asprintf(&path, "%s/%s", folder, strncmp(file, "./", 2) ? file : file + 2) < 0)
		return file;
	return symbols_keep(symbols, path) ?: file;
}

static void place_call(Dwarf_Die *unit, Dwarf_Die *call, struct symbols_frame *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &index) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return;
	caller->file = dwarf_filesrc(files, index, NULL, NULL);
	caller->line = (unsigned)line;
}

size_t symbols_resolve(struct symbols_module *module, uint64_t offset,
		       struct symbols_frame frames[SYMBOLS_MAX_INLINED])
{
	struct symbols_frame outer = { 0 };
	Dwarf_Die calls[MAX_NESTING];
	size_t depth = 0, count = 0;
	int number = 0;

	outer.function = symbols_name(module, offset, &outer.offset);
	frames[0] = outer;

	Dwarf_Die *unit = module ? find_unit(module, offset) : NULL;
	if (!unit)
		return 1;

	Dwarf_Die *function = find_function(module, unit, offset);
	Dwarf_Addr entry;
	if (outer.function) {
		outer.function = symbols_source_name(module, offset);
	} else if (function) {
		outer.function = name_of(module->symbols, function);
		if (!dwarf_entrypc(function, &entry) && entry <= offset)
			outer.offset = offset - entry;
	}
	while (function && depth < MAX_NESTING &&
	       find_call(depth ? &calls[depth - 1] : function, offset, 0, &calls[depth]))
		depth++;

	Dwarf_Line *line = dwarf_getsrc_die(unit, offset);
	dwarf_lineno(line, &number);
	struct symbols_frame place = { .file = dwarf_linesrc(line, NULL, NULL),
				       .line = (unsigned)number };
	while (depth--) {
		place.function = name_of(module->symbols, &calls[depth]);
		place.inlined = true;
		if (count < SYMBOLS_MAX_INLINED - 1)
			frames[count++] = place;
		place = (struct symbols_frame){ 0 };
		place_call(unit, &calls[depth], &place);
	}
	place.function = outer.function;
	place.offset = outer.offset;
	frames[count++] = place;
	for (size_t i = 0; i < count; i++)
		frames[i].file = complete_path(module->symbols, unit, frames[i].file);
	return count;
}

static void free_functions(void *functions)
{
	buffer_free(&((struct functions *)functions)->rows);
	free(functions);
}

void symbols_forget_source(struct symbols_module *module)
{
	tdestroy(module->functions, free_functions);
	buffer_free(&module->units);
	dwarf_end(module->dwarf);
	dwarf_end(module->shared_dwarf);
}
