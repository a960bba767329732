/* What the store's tests share: a scratch output, a sender's changes, and a strict reader. */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/os.h"
#include "ctf/packet.h"
#include "relay/store/store.h"
#include "store_faults.h"
#include "unit.h"

#define HEADER_SIZE sizeof(struct ctf_packet_header)

static char scratch[PATH_MAX];
static struct error error;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static void remove_tree(const char *path)
{
	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static int enter_scratch(void **state)
{
	(void)state;
	snprintf(scratch, sizeof(scratch), "/dev/shm/furrow-test-store-XXXXXX");
	faults_plan(FAULT_KILL, 0);
	return !mkdtemp(scratch) || chdir(scratch);
}

static int leave_scratch(void **state)
{
	(void)state;
	remove_tree(scratch);
	return chdir("/");
}

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

static struct session_identity identity_of(unsigned secret, const char *base_path)
{
	struct session_identity identity = { .hostname = "host",
					     .name = "s",
					     .folder = "s-20260101-120000" };

	memcpy(identity.secret, &secret, sizeof(secret));
	snprintf(identity.base_path, sizeof(identity.base_path), "%s", base_path);
	return identity;
}

/* Its `cpu` says which revision of the metadata it needs. */
static void add_packet(struct buffer *packets, size_t size, uint32_t revision)
{
	const struct ctf_packet_header header = { .magic = CTF_MAGIC,
						  .begin = random_below(UINT32_MAX),
						  .content_bits = (uint32_t)size * 8,
						  .packet_bits = (uint32_t)size * 8,
						  .cpu = revision };

	assert_true(buffer_reserve(packets, size));
	buffer_append(packets, &header, HEADER_SIZE);
	memset(packets->data + packets->size, (int)random_below(256), size - HEADER_SIZE);
	packets->size += size - HEADER_SIZE;
}

static struct buffer read_file(const char *path)
{
	struct buffer contents = { 0 };
	struct stat status;
	AUTO_CLOSE int fd = open(path, O_RDONLY);

	assert_return_code(fstat(fd, &status), errno);
	assert_true(buffer_reserve(&contents, (size_t)status.st_size + 1));
	assert_int_equal(read(fd, contents.data, (size_t)status.st_size), status.st_size);
	contents.size = (size_t)status.st_size;
	contents.data[contents.size] = '\0';
	return contents;
}

static int check_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	struct ctf_packet_header header;
	char metadata[PATH_MAX], revision[32];

	(void)status;
	if (path[walk->base] == '.')
		return FTW_SKIP_SUBTREE;
	snprintf(metadata, sizeof(metadata), "%.*smetadata", walk->base, path);
	if (type != FTW_F || !strcmp(path, metadata) ||
	    !os_read_text(metadata, revision, sizeof(revision)))
		return FTW_CONTINUE;

	AUTO_BUFFER struct buffer file = read_file(path);
	for (size_t at = 0; at < file.size; at += header.packet_bits / 8) {
		assert_true(at + HEADER_SIZE <= file.size);
		memcpy(&header, file.data + at, HEADER_SIZE);
		assert_int_equal(header.magic, CTF_MAGIC);
		assert_in_range(header.packet_bits / 8, HEADER_SIZE, file.size - at);
		assert_in_range(header.cpu, 0, strtoul(revision, NULL, 10));
	}
	return FTW_CONTINUE;
}

/* Each stream of each trace is whole packets, with the metadata that they need. */
static void assert_output_reads(void)
{
	nftw("out", check_entry, 16, FTW_PHYS | FTW_ACTIONRETVAL);
}
