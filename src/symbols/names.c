/* Function names from symbol tables. */
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/util.h"
#include "symbols/module.h"

enum {
	MAX_MANGLED = 4096, /* Its nesting takes up stack. */
	MAX_DEMANGLED = 16384,
};

struct row {
	struct symbols_range range;
	const char *symbol;
	const char *shown; /* Null until it is asked for. */
	bool sized;
	bool local;
};

/* A mangled name refers back to its own parts, so a short one can stand for gigabytes. */
struct demangling {
	jmp_buf full;
	size_t length;
	char text[MAX_DEMANGLED + sizeof("...")];
};

static void add_piece(const char *piece, size_t length, void *data)
{
	struct demangling *name = data;
	const size_t kept = SMALLER(length, MAX_DEMANGLED - name->length);

	memcpy(name->text + name->length, piece, kept);
	name->length += kept;
	stpcpy(name->text + name->length, kept < length ? "..." : "");
	if (kept < length)
		longjmp(name->full, 1);
}

static bool demangle(struct demangling *result, const char *name, int options,
		     __typeof__(rust_demangle_callback) *language)
{
	result->length = 0;
	if (setjmp(result->full))
		return true;
	return language(name, options, add_piece, result) && result->length;
}

const char *symbols_demangle(struct symbols *symbols, const char *name)
{
	const int options = DMGL_PARAMS | DMGL_ANSI;
	struct demangling result;

	/* Rust's older names are valid in C++ too. Unaided, libiberty refuses over 1 KiB of C++. */
	if (!demangle(&result, name, options, rust_demangle_callback) &&
	    !(strlen(name) <= MAX_MANGLED &&
	      demangle(&result, name, options | DMGL_NO_RECURSE_LIMIT, cplus_demangle_v3_callback)))
		return name;
	return symbols_keep(symbols, strdup(result.text)) ?: name;
}

/* Of several names for one address, the one that a programmer would have called comes first. */
static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return symbols_compare_ranges(a, b)
		       ?: b->sized - a->sized
		       ?: a->local - b->local
		       ?: (int)strspn(a->symbol, "_") - (int)strspn(b->symbol, "_")
		       ?: !!strchr(a->symbol, '@') - !!strchr(b->symbol, '@')
		       ?: (int)strlen(a->symbol) - (int)strlen(b->symbol)
		       ?: strcmp(a->symbol, b->symbol);
}

static void add_symbol(struct buffer *rows, Elf *elf, const GElf_Sym *symbol, const char *name)
{
	const int type = GELF_ST_TYPE(symbol->st_info);
	struct row row = { { symbol->st_value, symbol->st_value + symbol->st_size },
			   name,
			   .sized = symbol->st_size,
			   .local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL };
	GElf_Shdr section;

	if (!name || !*name || symbol->st_shndx == SHN_UNDEF)
		return;
	/* Assembly often gives neither a type nor a size. Its local labels are not functions. */
	if (type != STT_FUNC && type != STT_GNU_IFUNC && (type != STT_NOTYPE || row.local))
		return;
	if (!row.sized || type == STT_NOTYPE) {
		if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
		    !(section.sh_flags & SHF_EXECINSTR))
			return;
		if (!row.sized)
			row.range.end = section.sh_addr + section.sh_size;
	}
	buffer_append(rows, &row, sizeof(row));
}

static bool read_table(struct buffer *rows, Elf *elf, GElf_Word type)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		Elf_Data *data = header.sh_type == type ? elf_getdata(section, NULL) : NULL;

		/* In a stripped file, a symbol with no size would claim its nameless neighbours. */
		for (int i = 0; gelf_getsym(data, i, &symbol); i++)
			if (symbol.st_size || type == SHT_SYMTAB)
				add_symbol(rows, elf, &symbol,
					   elf_strptr(elf, header.sh_link, symbol.st_name));
	}
	return rows->size;
}

static void read_names(struct symbols_module *module)
{
	struct buffer *names = &module->names;
	size_t kept = 1;

	symbols_search(module);
	if (!read_table(names, module->debug.elf, SHT_SYMTAB) &&
	    !read_table(names, module->image.elf, SHT_SYMTAB) &&
	    !read_table(names, module->image.elf ?: module->debug.elf, SHT_DYNSYM))
		return;

	struct row *rows = (void *)names->data;
	const size_t count = names->size / sizeof(*rows);
	qsort(rows, count, sizeof(*rows), compare_rows);
	for (size_t i = 1; i < count; i++) {
		const struct row *last = &rows[kept - 1];

		if (rows[i].range.start != last->range.start &&
		    !(last->sized && rows[i].range.end <= last->range.end) &&
		    !(last->sized && !rows[i].sized && rows[i].range.start < last->range.end))
			rows[kept++] = rows[i];
	}
	names->size = kept * sizeof(*rows);
}

static struct row *find_row(struct symbols_module *module, uint64_t offset)
{
	if (!module)
		return NULL;
	if (!TAKE(module->read_names, true))
		read_names(module);
	return symbols_find_range(&module->names, sizeof(struct row), offset);
}

static const char *show(struct symbols *symbols, const char *symbol, size_t length)
{
	const char *name = symbol[length] ? symbols_keep(symbols, strndup(symbol, length)) : symbol;

	return symbols_demangle(symbols, name ?: symbol);
}

const char *symbols_name(struct symbols_module *module, uint64_t offset, uint64_t *within)
{
	struct row *row = find_row(module, offset);

	if (!row)
		return NULL;
	if (within)
		*within = offset - row->range.start;
	if (!row->shown)
		row->shown = show(module->symbols, row->symbol, strcspn(row->symbol, "@"));
	return row->shown;
}

const char *symbols_source_name(struct symbols_module *module, uint64_t offset)
{
	static const char *const suffixes[] = { "@",	  ".cold",  ".constprop.", ".isra.",
						".llvm.", ".part.", ".lto_priv.",  ".localalias" };
	const struct row *row = find_row(module, offset);

	if (!row)
		return NULL;

	size_t length = strlen(row->symbol);
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		const char *at = strstr(row->symbol + 1, suffixes[i]);

		/* Rust writes "::" as two dots. */
		if (at && at[-1] != '.')
			length = SMALLER(length, (size_t)(at - row->symbol));
	}
	return show(module->symbols, row->symbol, length);
}
