#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>

#include "base/os.h"
#include "shm/class.h"

static const struct furrow_label labels[] = { { "off", 0, 0, 0 }, { "on", 1, 9, 0 }, { 0 } };

static const struct furrow_field plain_fields[] = {
	{ "id", FURROW_SHAPE_SCALAR, FURROW_TYPE_SIGNED, 8, 0, 0, NULL },
	{ 0 },
};

static const struct furrow_field rich_fields[] = {
	{ "id", FURROW_SHAPE_SCALAR, FURROW_TYPE_SIGNED, 4, 0, 0, NULL },
	{ "net", FURROW_SHAPE_SCALAR, FURROW_TYPE_UNSIGNED, 2, FURROW_FLAG_BIG_ENDIAN, 0, NULL },
	{ "ratio", FURROW_SHAPE_SCALAR, FURROW_TYPE_FLOAT, 8, 0, 0, NULL },
	{ "state", FURROW_SHAPE_SCALAR, FURROW_TYPE_UNSIGNED, 1, 0, 0, labels },
	{ "name", FURROW_SHAPE_STRING, FURROW_TYPE_UNSIGNED, 1, 0, 0, NULL },
	{ "pair", FURROW_SHAPE_ARRAY, FURROW_TYPE_SIGNED, 2, 0, 2, NULL },
	{ "_list_length", FURROW_SHAPE_SCALAR, FURROW_TYPE_UNSIGNED, 1, 0, 0, NULL },
	{ "list", FURROW_SHAPE_SEQUENCE, FURROW_TYPE_SIGNED, 2, 0, 0, NULL },
	{ "code", FURROW_SHAPE_ARRAY, FURROW_TYPE_UNSIGNED, 1, FURROW_FLAG_TEXT, 4, NULL },
	{ 0 },
};

const struct furrow_event fuzz_plain_event = { .name = "app:plain", .fields = plain_fields };
const struct furrow_event fuzz_rich_event = { .name = "app:rich",
					      .fields = rich_fields,
					      .model_uri = "urn:rich" };

char fuzz_folder[PATH_MAX];
static int seeds = -1;

void fuzz_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
	abort();
}

void *fuzz_copy(const void *data, size_t size)
{
	void *copy = malloc(LARGER(size, 1));

	REQUIRE(copy);
	return memcpy(copy, data, size);
}

int fuzz_file(const char *path, const void *data, size_t size)
{
	const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	REQUIRE(fd >= 0 && os_write_at(fd, data, size, 0) && !ftruncate(fd, (off_t)size));
	return fd;
}

void fuzz_describe(struct buffer *description, const struct furrow_event *event)
{
	char bytes[1024];
	const size_t size =
		class_encode(event, &(struct class_contexts){ 0 }, bytes, sizeof(bytes));

	REQUIRE(size <= sizeof(bytes));
	buffer_append(description, bytes, size);
	REQUIRE(!description->failed);
}

void fuzz_seed(const void *data, size_t size)
{
	static unsigned count;
	AUTO_FREE char *seed = fuzz_copy(data, size);
	char name[24];

	snprintf(name, sizeof(name), "seed-%u", count++);
	REQUIRE(seeds < 0 || os_replace_file(seeds, name, data, size, 0644));
	REQUIRE(fuzz_one(seed, size));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

void fuzz_remove(const char *path)
{
	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void remove_folder(void)
{
	fuzz_remove(fuzz_folder);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *seed_folder = getenv("FURROW_FUZZ_SEEDS");

	(void)argc, (void)argv;
	REQUIRE(!seed_folder || (seeds = os_open_path(seed_folder)) >= 0);
	snprintf(fuzz_folder, sizeof(fuzz_folder), "%s/furrow-fuzz-XXXXXX",
		 getenv("TMPDIR") ?: "/tmp");
	REQUIRE(*fuzz_folder == '/' && mkdtemp(fuzz_folder) && !chdir(fuzz_folder));
	REQUIRE(!atexit(remove_folder));
	fuzz_prepare();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_one((const char *)data, size);
	return 0;
}
