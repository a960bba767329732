/* The table of threads, shown made-up records of tids that no process can have. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/os.h"
#include "kernel/statedump.h"
#include "unit.h"

enum {
	FIRST_TID = 1 << 23,
	NEW_TASK = 1,
	RENAME,
	EXEC,
	FREE
};

struct record {
	uint16_t id, unused;
	int32_t current, tid;
	char name[20];
	uint64_t flags;
};

static void write_format(int root, const struct kernel_task_helper *helper, int id)
{
	char path[128], text[1024];

	snprintf(path, sizeof(path), "events/%s", helper->system);
	mkdirat(root, path, 0700);
	snprintf(path, sizeof(path), "events/%s/%s", helper->system, helper->name);
	mkdirat(root, path, 0700);
	snprintf(text, sizeof(text),
		 "name: %s\nID: %d\nformat:\n"
		 "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
		 "\tfield:pid_t pid;\toffset:8;\tsize:4;\tsigned:1;\n"
		 "\tfield:char %s[16];\toffset:12;\tsize:16;\tsigned:0;\n"
		 "\tfield:u64 clone_flags;\toffset:32;\tsize:8;\tsigned:0;\n\n"
		 "print fmt: \"%%d\", REC->pid\n",
		 helper->name, id, id == RENAME ? "newcomm" : "comm");
	AUTO_CLOSE int folder = os_open_directory(root, path);
	assert_true(os_replace_file(folder, "format", text, strlen(text), 0600));
}

static void track_self(struct kernel_tasks *tasks, bool children)
{
	const uint32_t pid = (uint32_t)getpid();
	const struct kernel_wish wish = { .trackers[KERNEL_PID] = { true, 1, &pid },
					  .children = children };
	struct error error;

	assert_true(kernel_tasks_track(tasks, &wish, &error));
}

static int set_up(void **state)
{
	char path[] = "/tmp/furrow-tasks-XXXXXX";
	struct error error;

	assert_non_null(mkdtemp(path));
	AUTO_CLOSE int root = os_open_path(path);
	mkdirat(root, "events", 0700);
	for (int i = 0; i < KERNEL_TASK_HELPERS; i++)
		write_format(root, &kernel_task_helpers[i], i + 1);
	*state = kernel_tasks_open(path, &error);
	os_remove_tree(root, "events");
	rmdir(path);
	assert_non_null(*state);
	track_self(*state, true);
	return 0;
}

static int tear_down(void **state)
{
	kernel_tasks_close(*state);
	return 0;
}

static void show(struct kernel_tasks *tasks, uint16_t id, int32_t current, int32_t tid,
		 uint64_t flags)
{
	const struct record record = { id, 0, current, tid, "a name that is long", flags };

	kernel_tasks_observe(tasks, &record, sizeof(record));
}

static void a_live_thread_is_read_from_proc(void **state)
{
	prctl(PR_SET_NAME, "a) b\\\n");
	const struct kernel_task *task = kernel_tasks_find(*state, getpid());

	assert_string_equal(task->name, "a) b\\\n");
	assert_int_equal(task->ppid, getppid());
	assert_int_equal(task->uid, getuid());
	assert_true(task->wanted);
	assert_false(kernel_tasks_find(*state, FIRST_TID)->wanted);
}

static void descendants_record_only_when_asked_for(void **state)
{
	const int32_t thread = FIRST_TID, child = FIRST_TID + 1, orphan = FIRST_TID + 2;

	show(*state, NEW_TASK, getpid(), thread, CLONE_THREAD);
	show(*state, NEW_TASK, thread, child, 0);
	show(*state, NEW_TASK, child, orphan, 0);
	assert_int_equal(kernel_tasks_find(*state, thread)->pid, getpid());
	assert_int_equal(kernel_tasks_find(*state, child)->ppid, getpid());
	assert_string_equal(kernel_tasks_find(*state, child)->name, "a name that is ");

	show(*state, FREE, 0, child, 0);
	kernel_tasks_scan(*state);
	track_self(*state, true);
	assert_true(kernel_tasks_find(*state, orphan)->wanted);
	track_self(*state, false);
	assert_false(kernel_tasks_find(*state, orphan)->wanted);
	assert_true(kernel_tasks_find(*state, thread)->wanted);
}

static void a_reused_tid_is_a_new_thread_even_if_the_old_is_freed_late(void **state)
{
	show(*state, NEW_TASK, getpid(), FIRST_TID, 0);
	show(*state, NEW_TASK, getppid(), FIRST_TID, 0);
	show(*state, FREE, 0, FIRST_TID, 0);
	assert_false(kernel_tasks_find(*state, FIRST_TID)->wanted);
	assert_int_equal(kernel_tasks_find(*state, FIRST_TID)->ppid, getppid());
}

static void threads_are_kept_until_they_are_freed_or_long_gone(void **state)
{
	static bool alive[5000];

	for (int step = 0; step < 50000; step++) {
		const int32_t i = (int32_t)random_below(COUNT_OF(alive));

		if (alive[i])
			assert_true(kernel_tasks_find(*state, FIRST_TID + i)->wanted);
		show(*state, alive[i] ? FREE : NEW_TASK, getpid(), FIRST_TID + i, 0);
		alive[i] = !alive[i];
	}
	show(*state, NEW_TASK, getpid(), FIRST_TID - 1, 0);
	for (int round = 0; round < 3; round++) {
		assert_true(kernel_tasks_find(*state, FIRST_TID - 1)->wanted);
		kernel_tasks_age(*state);
	}
	assert_int_equal(kernel_tasks_find(*state, FIRST_TID - 1)->pid, -1);
}

struct tally {
	bool room;
	unsigned counts[KERNEL_DUMP_KINDS];
};

static bool take_every_other(void *context, enum kernel_dump_kind kind, const void *scalars,
			     const struct furrow_piece *pieces)
{
	struct tally *tally = context;

	(void)pieces;
	if (kind == KERNEL_DUMP_PROCESS_STATE)
		assert_memory_equal(scalars, &(int32_t){ getpid() }, sizeof(int32_t));
	tally->room = !tally->room;
	tally->counts[kind] += tally->room;
	return tally->room;
}

static void a_dump_that_pauses_has_each_event_once(void **state)
{
	struct kernel_dump *dump = kernel_dump_open(*state, ~(1U << KERNEL_DUMP_INTERRUPT));
	struct tally tally = { 0 };

	while (!kernel_dump_step(dump, take_every_other, &tally))
		continue;
	kernel_dump_close(dump);
	assert_int_equal(tally.counts[KERNEL_DUMP_START], 1);
	assert_int_equal(tally.counts[KERNEL_DUMP_PROCESS_STATE], 1);
	assert_true(tally.counts[KERNEL_DUMP_FILE_DESCRIPTOR] >= 2);
	assert_int_equal(tally.counts[KERNEL_DUMP_INTERRUPT], 0);
	assert_int_equal(tally.counts[KERNEL_DUMP_END], 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_live_thread_is_read_from_proc),
		TEST(descendants_record_only_when_asked_for),
		TEST(a_reused_tid_is_a_new_thread_even_if_the_old_is_freed_late),
		TEST(threads_are_kept_until_they_are_freed_or_long_gone),
		TEST(a_dump_that_pauses_has_each_event_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
