/*
 * Turns addresses into functions, files and lines, from local files only. A module is a program or
 * a library. An offset is an address as the module's file has it (the address in the process less
 * the load bias), which is what addr2line takes. For a return address, ask about the byte before.
 *
 * Modules and every string live until symbols_free(). Strings come from the files as they are, so
 * escape them for a terminal. One thread at a time.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Enough room for symbols_resolve(). */
#define SYMBOLS_MAX_INLINED 64

struct symbols;
struct symbols_module;
struct symbols_process;

struct symbols_frame {
	const char *function; /* Demangled. Null if unknown. */
	uint64_t offset;      /* Of the byte asked about, in the function. Zero if inlined. */
	const char *file;     /* Null if unknown. */
	unsigned line;
	bool inlined;
};

/*
 * Debug files are sought in `folders` (null, or separated by colons), in $FURROW_DEBUG_PATH, in
 * /usr/lib/debug and beside the module. Fails if furrow was built without libdw.
 */
struct symbols *symbols_new(const char *folders, struct error *error);
void symbols_free(struct symbols *symbols);

#define AUTO_SYMBOLS __attribute__((cleanup(symbols_cleanup)))

static inline void symbols_cleanup(struct symbols **symbols)
{
	symbols_free(*symbols);
}

/*
 * `build_id` is hexadecimal, and no file with another one is used. If it is null or empty, the file
 * at `path` is trusted. Files are opened when first needed. Null only if memory ran out.
 */
struct symbols_module *symbols_module(struct symbols *symbols, const char *path,
				      const char *build_id);
const char *symbols_module_path(const struct symbols_module *module);
const char *symbols_module_build_id(const struct symbols_module *module); /* Or empty. */

/* Why a module gives few names or none, as a clause for the user. Null if it has debug data. */
const char *symbols_module_problem(struct symbols_module *module);

/*
 * The function that holds `offset`, or null. It reads symbol tables alone, and costs a binary
 * search. `within`, unless null, gets the offset in the function.
 */
const char *symbols_name(struct symbols_module *module, uint64_t offset, uint64_t *within);

/*
 * Fills `frames`, innermost first, and returns how many: at least one, of which nothing may be
 * known. All but the last are inlined. `module` may be null.
 */
size_t symbols_resolve(struct symbols_module *module, uint64_t offset,
		       struct symbols_frame frames[SYMBOLS_MAX_INLINED]);

/* The modules that a live process has now. `pid` may be any of its live threads. */
struct symbols_process *symbols_process_open(struct symbols *symbols, pid_t pid,
					     struct error *error);
void symbols_process_close(struct symbols_process *process);

/* Null if no module holds the address. */
struct symbols_module *symbols_locate(struct symbols_process *process, uint64_t address,
				      uint64_t *offset);
