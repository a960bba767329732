#include <pthread.h>
#include <semaphore.h>

#include "store_scene.h"

#define FOLDER "out/host/s-20260101-120000"

static unsigned warnings;

static void count_warning(const char *message)
{
	(void)message;
	warnings++;
}

static struct store *open_store(struct store_options options)
{
	options.output = "out";
	options.warn = count_warning;
	warnings = 0;

	struct store *store = store_open(&options, &error);
	assert_non_null(store);
	return store;
}

static struct stored_session *join(struct store *store, struct session_identity identity)
{
	uint64_t position;

	return store_join(store, &identity, 0, NULL, NULL, &position, &error);
}

static bool apply(struct stored_session *session, enum change_kind kind, const char *path,
		  const char *text)
{
	return store_apply(session, &(struct change){ kind, 0, path, text, strlen(text) }, &error);
}

static bool append(struct stored_session *session, const char *path, uint64_t offset, size_t size)
{
	AUTO_BUFFER struct buffer packet = { 0 };

	add_packet(&packet, size, 1);
	return store_apply(session,
			   &(struct change){ CHANGE_PACKETS, offset, path, packet.data, size },
			   &error);
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static off_t size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? -1 : status.st_size;
}

static void assert_lands_in(struct store *store, struct session_identity identity, bool end,
			    const char *folder)
{
	struct stored_session *session = join(store, identity);
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "out/%s/ust/metadata", folder);
	assert_false(exists(path));
	assert_true(apply(session, CHANGE_METADATA, "ust", "1"));
	assert_true(!end || apply(session, CHANGE_END, "", ""));
	store_leave(session);
	assert_true(exists(path));
}

static void test_sessions_get_lttngs_folders_and_never_each_others(void **state)
{
	struct store *store = open_store((struct store_options){ 0 });
	struct session_identity unnamed = identity_of(20, "");

	(void)state;
	assert_lands_in(store, identity_of(1, ""), false, "host/s-20260101-120000");
	assert_lands_in(store, identity_of(2, ""), false, "host/s-20260101-120000.1");
	assert_lands_in(store, identity_of(3, "a/b"), true, "host/a/b");
	assert_lands_in(store, identity_of(4, "a/c"), false, "host/a/c");
	assert_lands_in(store, identity_of(5, "a"), false, "host/a.1");
	assert_lands_in(store, identity_of(6, "a/b/ust"), false, "host/a/b.1/ust");
	assert_lands_in(store, identity_of(7, "metadata"), false, "host/metadata.1");

	/* Only a session that may still write keeps a folder that is gone. */
	remove_tree("out/host/a");
	assert_lands_in(store, identity_of(8, "a/b"), false, "host/a/b");
	assert_lands_in(store, identity_of(9, "a/c/d"), false, "host/a/c.1/d");
	store_close(store);

	store = open_store((struct store_options){ .group_by_session = true });
	assert_lands_in(store, identity_of(10, ""), false, "s/host-20260101-120000");
	assert_lands_in(store, identity_of(11, "x"), false, "s/host-20260101-120000.1/x");
	snprintf(unnamed.name, sizeof(unnamed.name), "auto-20260101-120000");
	memcpy(unnamed.folder, unnamed.name, sizeof(unnamed.name));
	assert_lands_in(store, unnamed, false, "auto/host-20260101-120000");
	assert_lands_in(store, identity_of(4, "a/c"), false, "host/a/c");
	store_close(store);
}

static void test_bad_names_and_paths_are_refused(void **state)
{
	static const char *const bad[] = {
		"..",	"../x", "a/../../x",	 "/x",
		"a//b", ".",	".furrow-relay", "a/.furrow-session",
		"a\nb", "a/",	"\033[2J",	 "1/2/3/4/5/6/7/8/9/10"
	};
	struct store *store = open_store((struct store_options){ 0 });

	(void)state;
	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		struct session_identity identity;
		char *const fields[] = { identity.hostname, identity.name, identity.folder,
					 identity.base_path };

		for (size_t field = 0; field < COUNT_OF(fields); field++) {
			identity = identity_of(1, "");
			memcpy(fields[field], bad[i], strlen(bad[i]) + 1);
			assert_null(join(store, identity));
			assert_string_equal(error.code, "protocol");
		}
	}
	assert_false(exists("out/host"));

	for (size_t i = 0; i <= COUNT_OF(bad); i++) {
		const char *path = i < COUNT_OF(bad) ? bad[i] : "ust/metadata";

		for (int way = 0; way < 5; way++) {
			struct stored_session *session = join(store, identity_of(1, ""));

			assert_false(way == 0	? apply(session, CHANGE_METADATA, path, "1")
				     : way == 1 ? append(session, path, 0, 100)
				     : way == 2 ? apply(session, CHANGE_MOVE, path, "x")
				     : way == 3 ? apply(session, CHANGE_MOVE, "x", path)
						: apply(session, CHANGE_REMOVE, path, ""));
			assert_string_equal(error.code, "protocol");
			store_leave(session);
		}
	}
	store_close(store);
}

static void test_no_link_is_followed(void **state)
{
	struct store *store = open_store((struct store_options){ 0 });
	struct stored_session *session = join(store, identity_of(1, ""));

	(void)state;
	assert_false(mkdir("elsewhere", 0700) || symlink("../../../elsewhere", FOLDER "/ust") ||
		     symlink("../../elsewhere", "out/host/linked"));
	assert_false(apply(session, CHANGE_METADATA, "ust", "1"));
	store_leave(session);
	assert_lands_in(store, identity_of(2, "linked/x"), false, "host/linked.1/x");

	session = join(store, identity_of(1, ""));
	assert_true(apply(session, CHANGE_REMOVE, "ust", ""));
	store_leave(session);
	assert_return_code(rmdir("elsewhere"), errno);
	store_close(store);
}

static void test_packets_must_be_whole_and_at_the_end(void **state)
{
	static const struct {
		uint64_t offset;
		size_t size, sent;
	} bad[] = { { 200, 100, 99 },	 { 200, 100, 20 },  { 200, 4000, 4000 },
		    { 200, 8192, 8192 }, { 0, 5000, 5000 }, { 100, 100, 100 },
		    { 100, 100, 100 },	 { 252, 100, 100 }, { UINT64_C(1) << 62, 100, 100 },
		    { 200, 100, 0 } };
	struct store *store = open_store((struct store_options){ 0 });
	struct stored_session *session = join(store, identity_of(1, ""));

	(void)state;
	assert_true(append(session, "ust/a", 0, 100) && append(session, "ust/a", 100, 100) &&
		    append(session, "ust/b", 0, 1000));
	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		AUTO_BUFFER struct buffer packet = { 0 };

		add_packet(&packet, bad[i].size, 1);
		assert_false(store_apply(session,
					 &(struct change){ CHANGE_PACKETS, bad[i].offset, "ust/a",
							   packet.data, bad[i].sent },
					 &error));
		assert_string_equal(error.code, "protocol");
		assert_int_equal(size_of(FOLDER "/ust/a"), 200);
		store_leave(session);
		session = join(store, identity_of(1, ""));
	}
	assert_true(apply(session, CHANGE_END, "", ""));
	assert_false(append(session, "ust/a", 200, 100));
	store_leave(session);
	store_close(store);
}

static void test_a_session_outlives_the_removal_of_its_files(void **state)
{
	struct store *store = open_store((struct store_options){ 0 });
	struct stored_session *session = join(store, identity_of(1, ""));
	const size_t large = 5 << 20;

	(void)state;
	assert_true(apply(session, CHANGE_METADATA, "ust", "1") &&
		    append(session, "ust/a", 0, large) && append(session, "ust/a", large, 100));
	remove_tree("out/host");
	assert_true(append(session, "ust/a", large + 100, 100));
	assert_int_equal(warnings, 1);
	assert_int_equal(size_of(FOLDER "/ust/a"), large + 200);
	assert_int_equal(size_of(FOLDER "/ust/metadata"), 1);
	assert_output_reads();

	remove_tree(FOLDER "/ust");
	assert_true(apply(session, CHANGE_MOVE, "ust", "old/ust") &&
		    apply(session, CHANGE_REMOVE, "old/ust", ""));

	remove_tree("out");
	assert_false(apply(session, CHANGE_METADATA, "ust", "1"));
	store_leave(session);
	assert_lands_in(store, identity_of(1, ""), false, "host/s-20260101-120000");
	assert_null(store_open(&(struct store_options){ .output = "out" }, &error));
	assert_string_equal(error.code, "busy");
	store_close(store);
}

static void test_nothing_is_removed_if_clearing_is_not_allowed(void **state)
{
	struct store *store = open_store((struct store_options){ .disallow_clear = true });
	struct stored_session *session = join(store, identity_of(1, ""));

	(void)state;
	for (size_t size = 100; size <= 200; size += 100)
		assert_true(append(session, "ust/a", 0, size) &&
			    apply(session, CHANGE_REMOVE, "ust", ""));
	assert_int_equal(size_of(FOLDER "/ust.kept/a"), 100);
	assert_int_equal(size_of(FOLDER "/ust.kept.1/a"), 200);
	assert_false(exists(FOLDER "/ust"));
	store_leave(session);
	store_close(store);
}

static bool count_entry(void *count, const char *name)
{
	(void)name;
	++*(size_t *)count;
	return true;
}

static size_t entries_of(const char *path)
{
	AUTO_CLOSE int folder = os_open_path(path);
	size_t count = 0;

	assert_true(os_list_directory(folder, count_entry, &count));
	return count;
}

static void test_many_streams_need_few_descriptors(void **state)
{
	struct store *store = open_store((struct store_options){ 0 });
	struct stored_session *session = join(store, identity_of(1, ""));
	const size_t before = entries_of("/proc/self/fd");
	char path[32];

	(void)state;
	for (unsigned i = 0; i < 1200; i++) {
		snprintf(path, sizeof(path), "ust/chan_%u", i % 600);
		assert_true(append(session, path, i < 600 ? 0 : 100, 100));
		assert_in_range(entries_of("/proc/self/fd"), before, before + 16);
	}
	store_leave(session);
	store_close(store);
}

static void test_ended_sessions_are_remembered_up_to_a_bound(void **state)
{
	struct store *store = open_store((struct store_options){ 0 });
	const unsigned count = 1100;
	struct session_identity identity;
	uint64_t position;

	(void)state;
	for (unsigned i = 1; i <= count; i++) {
		identity = identity_of(i, "");
		snprintf(identity.base_path, sizeof(identity.base_path), "%u", i);

		struct stored_session *session = join(store, identity);
		assert_true(apply(session, CHANGE_END, "", ""));
		store_leave(session);
	}
	store_close(store);
	assert_int_equal(entries_of("out/.furrow-relay"), 1024);

	store = open_store((struct store_options){ 0 });
	store_leave(store_join(store, &identity, 0, NULL, NULL, &position, &error));
	assert_int_equal(position, CHANGE_HEADER_SIZE);
	identity = identity_of(1, "");
	store_leave(store_join(store, &identity, 1, NULL, NULL, &position, &error));
	assert_int_equal(position, 0);
	store_close(store);
}

static void test_records_that_cannot_be_read_are_reported(void **state)
{
	static const char later[] = "furrow-relay session 2\n";
	char key[65] = "";

	(void)state;
	memset(key, 'a', sizeof(key) - 1);
	store_close(open_store((struct store_options){ 0 }));

	AUTO_CLOSE int folder = os_open_path("out/.furrow-relay");
	assert_true(os_replace_file(folder, key, "noise", 5, 0600));
	store_close(open_store((struct store_options){ 0 }));
	assert_int_equal(warnings, 1);
	assert_true(os_replace_file(folder, key, later, strlen(later), 0600));
	assert_null(store_open(&(struct store_options){ .output = "out" }, &error));
	assert_string_equal(error.code, "version");
}

static sem_t evicted;

static void evict(void *context)
{
	sem_post(context);
}

static void *hold_until_evicted(void *session)
{
	sem_wait(&evicted);
	apply(session, CHANGE_BEACON, "", "");
	store_leave(session);
	return NULL;
}

static void test_a_new_connection_takes_over_where_the_old_one_ends(void **state)
{
	struct store *store = open_store((struct store_options){ 0 });
	const struct session_identity identity = identity_of(1, "");
	uint64_t position;
	pthread_t holder;

	(void)state;
	sem_init(&evicted, 0, 0);
	assert_false(pthread_create(
		&holder, NULL, hold_until_evicted,
		store_join(store, &identity, 0, evict, &evicted, &position, &error)));
	store_leave(store_join(store, &identity, 0, NULL, NULL, &position, &error));
	pthread_join(holder, NULL);
	assert_int_equal(position, CHANGE_HEADER_SIZE);
	store_close(store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(test_sessions_get_lttngs_folders_and_never_each_others),
		SCRATCH_TEST(test_bad_names_and_paths_are_refused),
		SCRATCH_TEST(test_no_link_is_followed),
		SCRATCH_TEST(test_packets_must_be_whole_and_at_the_end),
		SCRATCH_TEST(test_a_session_outlives_the_removal_of_its_files),
		SCRATCH_TEST(test_nothing_is_removed_if_clearing_is_not_allowed),
		SCRATCH_TEST(test_many_streams_need_few_descriptors),
		SCRATCH_TEST(test_ended_sessions_are_remembered_up_to_a_bound),
		SCRATCH_TEST(test_records_that_cannot_be_read_are_reported),
		SCRATCH_TEST(test_a_new_connection_takes_over_where_the_old_one_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
