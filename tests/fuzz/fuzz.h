/* What the fuzz targets share. A target defines the first two functions. One thread. */
#pragma once

#include <furrow/abi.h>
#include <string.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/util.h"

/* Sets the target up, and gives its seeds to fuzz_seed(). */
void fuzz_prepare(void);

/* Returns whether the input got past the parser's checks. */
bool fuzz_one(const char *data, size_t size);

/* Requires that the target accepts the seed, and saves it in $FURROW_FUZZ_SEEDS if that is set. */
void fuzz_seed(const void *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* A private directory, which is the current one and goes at exit. */
extern char fuzz_folder[];

/* Writes a file, and returns a descriptor for it. */
int fuzz_file(const char *path, const void *data, size_t size);

/* Removes a tree, following no links. */
void fuzz_remove(const char *path);

/* At its exact size, for the sanitizer to guard. */
void *fuzz_copy(const void *data, size_t size);

/* The first has only scalars. The second has a field of each shape. */
extern const struct furrow_event fuzz_plain_event, fuzz_rich_event;

/* Appends the description of a class. */
void fuzz_describe(struct buffer *description, const struct furrow_event *event);
