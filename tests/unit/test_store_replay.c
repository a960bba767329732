#include "store_scene.h"

#define FOLDER "out/host/s-20260101-120000"

enum {
	CHANGES = 30,
	SCRIPTS = 4,
	STRIDE = 20,
	TRACES = 2,
	STREAMS = 2,
	MAX_FILES = 4 * CHANGES,
};

/* A sender's changes, and the files that they must leave. */
static struct script {
	struct step {
		struct change change;
		char path[64];
		struct buffer data;
		uint64_t position;
		bool then_sync;
	} steps[CHANGES + 1];
	struct file {
		char path[128];
		struct buffer contents;
	} files[MAX_FILES];
	uint32_t revisions[TRACES];
	unsigned archives;
	uint64_t end;
} script;

static struct file *file_named(const char *path)
{
	struct file *unused = NULL;

	for (struct file *file = script.files; file < script.files + MAX_FILES; file++) {
		if (!strcmp(file->path, path))
			return file;
		if (!*file->path)
			unused = file;
	}
	snprintf(unused->path, sizeof(unused->path), "%s", path);
	return unused;
}

static void write_metadata(struct step *step, unsigned trace)
{
	char path[64];

	step->change.kind = CHANGE_METADATA;
	snprintf(step->path, sizeof(step->path), "ust/%u", trace);
	buffer_printf(&step->data, "%u", ++script.revisions[trace]);
	snprintf(path, sizeof(path), "ust/%u/metadata", trace);

	struct file *file = file_named(path);
	file->contents.size = 0;
	buffer_append(&file->contents, step->data.data, step->data.size);
}

static void write_packets(struct step *step, unsigned trace)
{
	snprintf(step->path, sizeof(step->path), "ust/%u/chan_%u", trace,
		 (unsigned)random_below(STREAMS));

	struct file *file = file_named(step->path);
	if (!random_below(5))
		file->contents.size = 0;
	step->change.kind = CHANGE_PACKETS;
	step->change.value = file->contents.size;
	if (file->contents.size % CTF_PAGE == 0 && !random_below(3))
		add_packet(&step->data, (random_below(8) ? 2 + random_below(3) : 18) * CTF_PAGE,
			   script.revisions[trace]);
	else
		for (uint64_t count = 1 + random_below(5); count--;) {
			const size_t left =
				CTF_PAGE - (file->contents.size + step->data.size) % CTF_PAGE;
			const size_t size = HEADER_SIZE + random_below(UINT64_C(2) * CTF_PAGE);

			add_packet(&step->data, size + HEADER_SIZE > left ? left : size,
				   script.revisions[trace]);
		}
	buffer_append(&file->contents, step->data.data, step->data.size);
}

/* Every move has the same target, so all but the first take a neighbour. */
static void retire_chunk(struct step *step, bool move)
{
	char target[32], path[sizeof(script.files->path)];

	step->change.kind = move ? CHANGE_MOVE : CHANGE_REMOVE;
	snprintf(step->path, sizeof(step->path), "ust");
	snprintf(target, sizeof(target), script.archives ? "old/ust.%u" : "old/ust",
		 script.archives);
	if (move) {
		buffer_printf(&step->data, "old/ust");
		script.archives++;
	}
	for (struct file *file = script.files; file < script.files + MAX_FILES; file++) {
		if (strncmp(file->path, "ust/", 4) != 0)
			continue;
		snprintf(path, sizeof(path), "%s%.64s", target, file->path + 3);
		snprintf(file->path, sizeof(file->path), "%s", move ? path : "");
		if (!move)
			file->contents.size = 0;
	}
	memset(script.revisions, 0, sizeof(script.revisions));
}

static void make_script(void)
{
	for (struct step *step = script.steps; step <= script.steps + CHANGES; step++) {
		const unsigned trace = (unsigned)random_below(TRACES),
			       dice = (unsigned)random_below(24);

		if (step == script.steps + CHANGES)
			step->change.kind = CHANGE_END;
		else if (!script.revisions[trace] || dice < 4)
			write_metadata(step, trace);
		else if (dice < 7)
			retire_chunk(step, dice < 6);
		else if (dice < 8)
			step->change.kind = CHANGE_BEACON;
		else
			write_packets(step, trace);
		step->change.path = step->path;
		step->change.data = step->data.data;
		step->change.size = step->data.size;
		step->position = script.end;
		step->then_sync = step->change.kind == CHANGE_END || !random_below(8);
		script.end += CHANGE_HEADER_SIZE + strlen(step->path) + step->data.size;
	}
}

static void free_script(void)
{
	for (size_t i = 0; i < COUNT_OF(script.steps); i++)
		buffer_free(&script.steps[i].data);
	for (size_t i = 0; i < MAX_FILES; i++)
		buffer_free(&script.files[i].contents);
	memset(&script, 0, sizeof(script));
}

/* One life of a relay. */
static void serve(uint64_t *acknowledged)
{
	const struct session_identity identity = identity_of(1, "");
	struct store *store = store_open(&(struct store_options){ .output = "out" }, &error);
	uint64_t position = 0;
	struct stored_session *session =
		store ? store_join(store, &identity, *acknowledged, NULL, NULL, &position, &error)
		      : NULL;
	bool sound = session;

	if (session) {
		assert_true(position >= *acknowledged);
		*acknowledged = position;
	}
	for (const struct step *step = script.steps; sound && step <= script.steps + CHANGES;
	     step++)
		sound = step->position < position ||
			(store_apply(session, &step->change, &error) &&
			 (!step->then_sync || store_sync(session, acknowledged, &error)));
	if (!sound && (!faults_struck() || !strcmp(error.code, "protocol")))
		fail_msg("%s", error.message);
	store_leave(session);
	store_close(store);
	assert_output_reads();
}

static int check_synced(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)type;
	if (path[walk->base] == '.')
		return FTW_SKIP_SUBTREE;
	if (faults_is_unsynced(status->st_ino))
		fail_msg("a position was recorded, but %s is not synced", path);
	return FTW_CONTINUE;
}

/* Once a change has failed, a part of it may lie there: but that is past the position. */
static void assert_all_is_synced(void)
{
	if (!faults_struck())
		nftw("out", check_synced, 16, FTW_PHYS | FTW_ACTIONRETVAL);
}

static size_t files_seen;

static int compare_file(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	if (path[walk->base] == '.')
		return FTW_SKIP_SUBTREE;
	if (type != FTW_F)
		return FTW_CONTINUE;
	assert_memory_equal(path, FOLDER "/", sizeof(FOLDER));

	const struct file *file = file_named(path + sizeof(FOLDER));
	AUTO_BUFFER struct buffer contents = read_file(path);
	assert_int_equal(contents.size, file->contents.size);
	assert_true(contents.size && !memcmp(contents.data, file->contents.data, contents.size));
	files_seen++;
	return FTW_CONTINUE;
}

static void assert_output_is_as_sent(void)
{
	size_t expected = 0;

	for (size_t i = 0; i < MAX_FILES; i++)
		expected += *script.files[i].path != '\0';
	files_seen = 0;
	nftw("out", compare_file, 16, FTW_PHYS | FTW_ACTIONRETVAL);
	assert_int_equal(files_seen, expected);
}

/* Strikes all along each script, and each time once more somewhere in the replay. */
static void strike_everywhere(enum fault fault)
{
	/* Too slow for every run, but worth it after a change to the store. */
	const bool thorough = getenv("FURROW_TEST_EVERY_STEP");

	for (unsigned round = 0; round < SCRIPTS; round++) {
		make_script();
		for (unsigned step = 1, struck = true; struck;
		     step += 1 + (thorough ? 0 : random_below(STRIDE))) {
			uint64_t acknowledged = 0;

			faults_forget_unsynced();
			faults_plan(fault, step);
			/* In a replay, what comes later may lie unsynced until its turn. */
			faults_before_record = assert_all_is_synced;
			serve(&acknowledged);
			faults_before_record = NULL;
			struck = faults_struck();
			faults_plan(FAULT_KILL, 1 + (unsigned)random_below(40));
			serve(&acknowledged);
			faults_plan(FAULT_KILL, 0);
			serve(&acknowledged);
			assert_int_equal(acknowledged, script.end);
			assert_output_is_as_sent();
			assert_all_is_synced();
			remove_tree("out");
		}
		free_script();
	}
}

static void test_a_kill_at_any_step_loses_and_repeats_nothing(void **state)
{
	(void)state;
	strike_everywhere(FAULT_KILL);
}

static void test_a_full_disk_at_any_step_loses_and_repeats_nothing(void **state)
{
	(void)state;
	strike_everywhere(FAULT_FULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(test_a_kill_at_any_step_loses_and_repeats_nothing),
		SCRATCH_TEST(test_a_full_disk_at_any_step_loses_and_repeats_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
