/* Finds a program's libraries in the dynamic loader's order, without running anything. */
#pragma once

#include "cli/elf_file.h"

struct library {
	struct library *next;
	const struct library *parent; /* Which needs it. Null for the program. */
	const char *name;
	char *path; /* Null if the loader would not find it. */
	struct elf_file elf;
};

/*
 * Appends all that the program needs, directly or not, to its list. With `privileged`, the loader
 * passes over LD_LIBRARY_PATH. False if memory ran out.
 */
bool libraries_resolve(struct library *program, bool privileged);

/* Frees what the program holds, and the rest of its list. */
void libraries_free(struct library *program);
