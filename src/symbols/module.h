/* What the files of this folder share. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/buffer.h"
#include "symbols/symbols.h"

#define SYMBOLS_VDSO "[vdso]"

enum {
	SYMBOLS_MAX_ID = 64, /* Bytes. */
	SYMBOLS_ID_SIZE = 2 * SYMBOLS_MAX_ID + 1,
};

/* An ELF file in memory. It holds no descriptor. */
struct symbols_file {
	Elf *elf;
	char *path;
	void *copy; /* What `elf` reads, if it is not a mapped file. */
	char build_id[SYMBOLS_ID_SIZE];
	bool has_table;
	bool has_dwarf;
};

/* The first member of each row of a table that is searched by address. */
struct symbols_range {
	uint64_t start, end;
};

struct symbols_module {
	struct symbols_module *next;
	struct symbols *symbols;
	char *path;
	char build_id[SYMBOLS_ID_SIZE];

	bool searched;
	struct symbols_file image; /* What was loaded. */
	struct symbols_file debug;
	struct symbols_file shared; /* What dwz moved out of the debug data. */
	char problem[256];

	bool read_names;
	struct buffer names;

	bool read_dwarf;
	Dwarf *dwarf, *shared_dwarf;
	bool read_units;
	struct buffer units;
	void *functions; /* A tree with a table for each unit that was asked about. */

	bool read_cfi;
	Dwarf_CFI *cfi;
};

struct symbols {
	struct symbols_module *modules;
	struct buffer folders; /* The user's, terminated, one after another. */
	bool scanned;
	struct buffer catalog; /* The ELF files in them: pairs of a build id and a path. */
	void *strings;	       /* A tree. */
};

/* file.c */
bool symbols_file_open(struct symbols_file *file, const char *path);
bool symbols_file_adopt(struct symbols_file *file, void *copy, size_t size);
void symbols_file_close(struct symbols_file *file);
Dwarf *symbols_file_dwarf(struct symbols_file *file);
void symbols_spell_id(char text[SYMBOLS_ID_SIZE], const void *id, ssize_t size);

/* module.c */
struct symbols_module *symbols_add_module(struct symbols *symbols, const char *path,
					  const char *build_id);
/* Takes an allocated string or null, and gives an equal one that lives as long as `symbols`. */
const char *symbols_keep(struct symbols *symbols, char *text);
int symbols_compare_ranges(const void *left, const void *right);
/* The row of a sorted table that holds `address`, or null. */
void *symbols_find_range(const struct buffer *table, size_t row_size, uint64_t address);

/* search.c */
void symbols_search(struct symbols_module *module);
/* Fills `shared`. `name` may be relative to the file `from`. */
bool symbols_search_shared(struct symbols_module *module, const char *from, const char *name,
			   const char *build_id);

/* names.c */
const char *symbols_demangle(struct symbols *symbols, const char *name);
/* Like symbols_name(), but without what a compiler appends to a part or a copy of a function. */
const char *symbols_source_name(struct symbols_module *module, uint64_t offset);

/* source.c */
Dwarf *symbols_dwarf(struct symbols_module *module);
void symbols_forget_source(struct symbols_module *module);

/* process.c */
ssize_t symbols_read_memory(const struct symbols_process *process, uint64_t address, void *data,
			    size_t size);
bool symbols_is_code(const struct symbols_process *process, uint64_t address);
