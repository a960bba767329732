/* What the dynamic loader would learn from an ELF file. The file is untrusted, and is only read. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"

enum elf_trait {
	ELF_HOLDS_FURROW = 1,	/* The code of libfurrow is in it. */
	ELF_OPENS_LTTNG = 2,	/* It was compiled with the real LTTng's headers. */
	ELF_CALLS_PROFILER = 4, /* As -finstrument-functions makes it. */
};

struct elf_file {
	struct stat status;
	bool wide;
	uint16_t machine;
	bool has_interpreter;
	bool uses_musl; /* As its interpreter, which is also its C library. */
	unsigned traits;
	struct buffer needed; /* Terminated names, one after another. */
	struct buffer rpath;
	struct buffer runpath;
};

/* Opens a regular file only, and never waits. */
int elf_file_open(const char *path, struct error *error);

/* Fills a zeroed `elf`, which must be freed even after a failure. */
bool elf_file_read(struct elf_file *elf, int fd, struct error *error);
void elf_file_free(struct elf_file *elf);

/* The same without `traits`, for which the whole file is searched. */
bool elf_file_skim(struct elf_file *elf, int fd, struct error *error);

/* Whether it has the word size of this program. */
bool elf_file_is_native(const struct elf_file *elf);

/* Visits the dynamic symbols of a native file. False if they cannot be read. */
typedef void elf_file_visitor(void *context, const char *name, bool defined);
bool elf_file_symbols(const struct elf_file *elf, int fd, elf_file_visitor *visit, void *context);
