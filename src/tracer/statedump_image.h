/*
 * Finds the executable and the libraries of this process. It asks the kernel and not the dynamic
 * linker, whose locks another thread may hold, or may have held at a fork. It allocates nothing,
 * and touches no memory that dlclose() could take away.
 *
 * One thread at a time: the buffers are static, to spare small stacks. Changes errno.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A part of a file that is mapped as code. An image may have several. */
struct code_mapping {
	uintptr_t start;
	uint64_t offset;
	uint64_t inode;
	uintptr_t file_start; /* Where the file's first byte is mapped. */
	const char *path;
	bool deleted; /* The path no longer leads to it. */
};

struct image {
	uintptr_t base;
	uint64_t size;
	const char *path; /* The mapping's. */
	bool is_pic;
	uint8_t build_id[64];
	size_t build_id_size;
	char debug_file[NAME_MAX + 1]; /* Empty without a debug link. */
	uint32_t debug_crc;
};

/* In the order of addresses. False if the list could not be read to its end. */
bool code_mappings_visit(void (*visit)(const struct code_mapping *mapping, void *data), void *data);

/* False if the mapping is not part of an ELF image. */
bool image_read(const struct code_mapping *mapping, struct image *image);
