#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/os.h"
#include "relay/send/spool.h"

#include "unit.h"

enum {
	BOUND = 64 << 10,
	LARGEST = 3000,
};

#define METADATA_SIZE(text) (CHANGE_HEADER_SIZE + strlen("a/b") + (text))

static char path[64];
static int folder;
static struct spool *spool;
static struct buffer model; /* All that the spool has taken. */
static struct error error;

static int set_up(void **state)
{
	(void)state;
	strcpy(path, "/tmp/furrow-spool-XXXXXX");
	folder = mkdtemp(path) ? os_open_path(path) : -1;
	spool = spool_open(folder, path, BOUND, true, &error);
	return !spool;
}

static int tear_down(void **state)
{
	(void)state;
	spool_close(spool);
	buffer_free(&model);
	close(folder);
	os_remove_tree(AT_FDCWD, path);
	return 0;
}

static bool append(enum change_kind kind, size_t size, bool urgent)
{
	static uint8_t data[2 * BOUND];
	const struct change change = { kind, 0, kind == CHANGE_END ? "" : "a/b", data, size };
	uint8_t header[CHANGE_HEADER_SIZE];

	for (size_t i = 0; i < size; i++)
		data[i] = random_below(256);
	if (!spool_append(spool, &change, urgent, &error))
		return false;
	change_encode_header(&change, header);
	buffer_append(&model, header, sizeof(header));
	buffer_append(&model, change.path, strlen(change.path));
	buffer_append(&model, data, size);
	return true;
}

static void reopen(void)
{
	spool_close(spool);
	spool = spool_open(folder, path, BOUND, false, &error);
	assert_non_null(spool);
}

static void check_contents(void)
{
	const struct spool_positions positions = spool_positions(spool);
	char part[LARGEST];

	assert_int_equal(positions.committed, model.size);
	for (uint64_t at = positions.oldest; at < model.size;) {
		const ssize_t size = spool_read(spool, at, part, 1 + random_below(LARGEST), &error);

		assert_in_range(size, 1, model.size - at);
		assert_memory_equal(part, model.data + at, size);
		at += (uint64_t)size;
	}
}

static bool add_size(void *total, const char *name)
{
	struct stat status;

	assert_int_equal(fstatat(folder, name, &status, 0), 0);
	*(uint64_t *)total += (uint64_t)status.st_size;
	return true;
}

static uint64_t size_on_disk(void)
{
	uint64_t total = 0;

	assert_true(os_list_directory(folder, add_size, &total));
	return total;
}

static void a_cut_at_any_byte_leaves_the_whole_changes_before_it(void **state)
{
	(void)state;
	for (int round = 0; round < 300; round++) {
		const uint64_t committed = model.size;
		uint64_t ends[5] = { committed }, size;
		AUTO_FREE char *file = strdup(spool_end(spool, &size));

		for (size_t i = 1; i < COUNT_OF(ends); i++) {
			assert_true(append(CHANGE_PACKETS, random_below(round % 2 ? 8 : LARGEST),
					   false));
			ends[i] = model.size;
		}
		assert_int_equal(spool_positions(spool).committed, committed);

		const uint64_t kept = random_below(model.size - committed + 1);
		assert_int_equal(truncate(file, (off_t)(size + kept)), 0);
		for (size_t i = 0; i < COUNT_OF(ends) && ends[i] <= committed + kept; i++)
			model.size = ends[i];
		reopen();
		spool_commit(spool);
		check_contents();

		const uint64_t acknowledged = model.size - random_below(model.size % 9000 + 1);
		const uint64_t oldest = spool_positions(spool).oldest;
		spool_trim(spool, acknowledged);
		assert_true(spool_positions(spool).oldest <= LARGER(acknowledged, oldest));
		assert_int_equal(size_on_disk(), model.size - spool_positions(spool).oldest);
	}
	assert_true(model.size > 4 * BOUND);
}

static void nothing_after_a_hole_is_kept(void **state)
{
	uint64_t size;

	(void)state;
	assert_true(append(CHANGE_PACKETS, 100, false));

	const size_t whole = model.size;
	AUTO_FREE char *first = strdup(spool_end(spool, &size));
	for (int i = 0; i < 10; i++) {
		assert_true(append(CHANGE_PACKETS, LARGEST, false));
		spool_commit(spool);
	}
	assert_int_equal(truncate(first, (off_t)whole + 50), 0);
	model.size = whole;
	reopen();
	check_contents();
	assert_int_equal(size_on_disk(), whole);
}

static void the_bound_refuses_only_packets_and_only_until_an_acknowledgement(void **state)
{
	(void)state;
	while (append(CHANGE_PACKETS, LARGEST, false))
		spool_commit(spool);
	assert_string_equal(error.code, "spool-full");
	assert_in_range(size_on_disk(), BOUND - 2 * LARGEST, BOUND);
	assert_true(append(CHANGE_METADATA, LARGEST, false));
	assert_true(append(CHANGE_PACKETS, LARGEST, true));
	spool_commit(spool);
	assert_true(spool_positions(spool).crowded);
	check_contents();

	spool_trim(spool, model.size);
	assert_int_equal(size_on_disk(), METADATA_SIZE(LARGEST));
	assert_true(append(CHANGE_PACKETS, 2 * BOUND, false));
	assert_false(append(CHANGE_PACKETS, 1, false));
}

static bool collect(void *buffer, const void *data, size_t size, struct error *unused)
{
	(void)unused;
	buffer_append(buffer, data, size);
	return true;
}

static void trim_all(void)
{
	assert_true(append(CHANGE_PACKETS, BOUND / 2, false));
	spool_commit(spool);
	spool_trim(spool, model.size);
}

static void the_latest_metadata_outlasts_its_segment_until_the_trace_ends(void **state)
{
	AUTO_BUFFER struct buffer sent = { 0 };

	(void)state;
	assert_true(append(CHANGE_METADATA, 10, false));
	trim_all();
	assert_true(append(CHANGE_METADATA, 20, false));

	const size_t latest = model.size;
	assert_true(append(CHANGE_METADATA, 30, false));
	trim_all();
	assert_int_equal(size_on_disk(), METADATA_SIZE(30));
	reopen();
	assert_true(preamble_send(spool_preamble(spool), collect, &sent, &error));
	assert_int_equal(sent.size, METADATA_SIZE(30));
	assert_memory_equal(sent.data, model.data + latest, sent.size);

	assert_true(append(CHANGE_SEAL, 0, false));
	trim_all();
	assert_int_equal(size_on_disk(), 0);
}

static void a_failed_write_leaves_no_part_of_its_change(void **state)
{
	struct rlimit before;

	(void)state;
	signal(SIGXFSZ, SIG_IGN);
	assert_true(append(CHANGE_PACKETS, 500, false));
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1000, before.rlim_max });
	const bool appended = append(CHANGE_PACKETS, 800, false);
	setrlimit(RLIMIT_FSIZE, &before);

	assert_false(appended);
	assert_string_equal(error.code, "spool-full");
	assert_int_equal(size_on_disk(), model.size);
	spool_commit(spool);
	spool_trim(spool, model.size);
	assert_int_equal(size_on_disk(), 0);
	assert_true(append(CHANGE_PACKETS, 800, false));
	spool_commit(spool);
	check_contents();
}

static void the_end_is_last_and_is_found_again(void **state)
{
	(void)state;
	assert_true(append(CHANGE_PACKETS, BOUND / 2, false));
	assert_true(append(CHANGE_END, 0, false));
	spool_commit(spool);
	spool_trim(spool, model.size);
	reopen();
	assert_true(spool_positions(spool).ended);
	assert_false(append(CHANGE_METADATA, 1, true));
	check_contents();
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_cut_at_any_byte_leaves_the_whole_changes_before_it),
		TEST(nothing_after_a_hole_is_kept),
		TEST(the_bound_refuses_only_packets_and_only_until_an_acknowledgement),
		TEST(the_latest_metadata_outlasts_its_segment_until_the_trace_ends),
		TEST(a_failed_write_leaves_no_part_of_its_change),
		TEST(the_end_is_last_and_is_found_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
