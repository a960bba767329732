#include "kernel/tasks.h"

#include <sched.h>
#include <string.h>
#include <time.h>

#include "base/util.h"
#include "kernel/tasks_format.h"
#include "kernel/tasks_proc.h"

enum {
	FIRST_CAPACITY = 1024,
	/* Half of it is used. Further threads are looked up in /proc each time. */
	LARGEST_CAPACITY = 1 << 20,
	DEEPEST_ANCESTRY = 256,
};

struct entry {
	struct kernel_task task; /* Its tid is zero in a free slot. */
	int32_t root;		 /* The tracked process that it descends from, or zero. */
	uint32_t read_round;	 /* When its ids were read. */
	uint32_t gone_round;	 /* When it was found to have ended, or zero. */
	uint64_t known_ns;	 /* A thread of this tid that started later is another. */
	bool reused;		 /* The earlier thread of this tid may not be freed yet. */
};

struct kernel_tasks {
	struct entry *slots;
	uint32_t capacity, count, sweep_at;
	uint32_t round, purge_round;
	struct entry idle, spare;
	struct task_format formats[KERNEL_TASK_HELPERS];
	struct kernel_tracker trackers[KERNEL_ATTRIBUTES];
	uint32_t *values;
	bool limited, children;
	bool needs_ids, needs_vpids; /* These cost a look at /proc. */
};

static uint64_t boot_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* The table: open addressing, at most half full. */

static uint32_t home_of(const struct kernel_tasks *tasks, int32_t tid)
{
	return (uint32_t)(((uint64_t)((uint32_t)tid * 0x9e3779b1U) * tasks->capacity) >> 32);
}

static struct entry *slot_of(const struct kernel_tasks *tasks, int32_t tid)
{
	uint32_t i = home_of(tasks, tid);

	while (tasks->slots[i].task.tid != tid && tasks->slots[i].task.tid)
		i = (i + 1) & (tasks->capacity - 1);
	return &tasks->slots[i];
}

static bool grow(struct kernel_tasks *tasks)
{
	const uint32_t old_capacity = tasks->capacity;
	struct entry *old = tasks->slots;

	if (old_capacity == LARGEST_CAPACITY)
		return false;
	struct entry *slots = calloc((size_t)old_capacity * 2, sizeof(*slots));
	if (!slots)
		return false;
	tasks->slots = slots;
	tasks->capacity *= 2;
	for (uint32_t i = 0; i < old_capacity; i++)
		if (old[i].task.tid)
			*slot_of(tasks, old[i].task.tid) = old[i];
	free(old);
	return true;
}

static struct entry *store(struct kernel_tasks *tasks, const struct entry *entry)
{
	struct entry *slot = slot_of(tasks, entry->task.tid);

	if (!slot->task.tid) {
		if (tasks->count < tasks->capacity / 2 || grow(tasks)) {
			slot = slot_of(tasks, entry->task.tid);
			tasks->count++;
		} else {
			slot = &tasks->spare;
		}
	}
	*slot = *entry;
	return slot;
}

static void erase(struct kernel_tasks *tasks, const struct entry *entry)
{
	const uint32_t mask = tasks->capacity - 1;
	uint32_t hole = (uint32_t)(entry - tasks->slots);

	for (uint32_t i = (hole + 1) & mask; tasks->slots[i].task.tid; i = (i + 1) & mask) {
		if (((i - home_of(tasks, tasks->slots[i].task.tid)) & mask) < ((i - hole) & mask))
			continue;
		tasks->slots[hole] = tasks->slots[i];
		hole = i;
	}
	tasks->slots[hole] = (struct entry){ 0 };
	tasks->count--;
}

/* Who records. */

static bool admits(const struct kernel_tracker *tracker, uint32_t id)
{
	return !tracker->limited ||
	       bsearch(&id, tracker->values, tracker->count, sizeof(id), kernel_compare_ids);
}

static bool is_tracked(const struct kernel_tasks *tasks, const struct kernel_task *task)
{
	const uint32_t ids[KERNEL_ATTRIBUTES] = {
		[KERNEL_PID] = (uint32_t)task->pid, [KERNEL_VPID] = (uint32_t)task->vpid,
		[KERNEL_UID] = task->uid,	    [KERNEL_VUID] = task->vuid,
		[KERNEL_GID] = task->gid,	    [KERNEL_VGID] = task->vgid,
	};

	for (int i = 0; i < KERNEL_ATTRIBUTES; i++)
		if (!admits(&tasks->trackers[i], ids[i]))
			return false;
	return true;
}

static void judge(const struct kernel_tasks *tasks, struct entry *entry)
{
	entry->task.wanted = entry->root || is_tracked(tasks, &entry->task);
}

/* For a thread whose birth was not seen. The chain of parents ends early for an orphan. */
static int32_t find_root(const struct kernel_tasks *tasks, const struct kernel_task *task)
{
	int32_t pid = task->tid == task->pid ? task->ppid : task->pid;

	if (!tasks->children || !tasks->limited)
		return 0;
	for (int depth = 0; pid > 0 && depth < DEEPEST_ANCESTRY; depth++) {
		const struct entry *known = slot_of(tasks, pid);
		struct kernel_task ancestor = known->task;

		if (known->root)
			return known->root;
		if (!ancestor.tid && !kernel_proc_read_task(pid, tasks->needs_ids, &ancestor))
			break;
		if (is_tracked(tasks, &ancestor))
			return pid;
		pid = ancestor.ppid;
	}
	return 0;
}

static struct entry *learn(struct kernel_tasks *tasks, const struct kernel_task *task, int32_t root)
{
	struct entry entry = {
		.task = *task,
		.root = root ?: find_root(tasks, task),
		.read_round = tasks->round,
		.known_ns = boot_time_ns(),
	};

	judge(tasks, &entry);
	return store(tasks, &entry);
}

static __attribute__((noinline)) struct entry *look_up(struct kernel_tasks *tasks, int32_t tid)
{
	struct kernel_task task = {
		.tid = tid,
		.pid = -1,
		.ppid = -1,
		.vtid = -1,
		.vpid = -1,
		.uid = KERNEL_TASK_NO_ID,
		.gid = KERNEL_TASK_NO_ID,
		.vuid = KERNEL_TASK_NO_ID,
		.vgid = KERNEL_TASK_NO_ID,
	};

	/* Having ended does not keep a process from being the one that a tracker names. */
	if (!kernel_proc_read_task(tid, tasks->needs_ids, &task) &&
	    tasks->trackers[KERNEL_PID].limited &&
	    admits(&tasks->trackers[KERNEL_PID], (uint32_t)tid))
		task.pid = tid;
	return learn(tasks, &task, 0);
}

static __attribute__((noinline)) void read_ids(struct kernel_tasks *tasks, struct entry *entry)
{
	struct kernel_task now;

	entry->read_round = tasks->round;
	if (!kernel_proc_read_task(entry->task.tid, tasks->needs_ids, &now) ||
	    now.pid != entry->task.pid)
		return;
	entry->task.vtid = now.vtid;
	entry->task.vpid = now.vpid;
	entry->task.uid = now.uid;
	entry->task.gid = now.gid;
	entry->task.vuid = now.vuid;
	entry->task.vgid = now.vgid;
	judge(tasks, entry);
}

static inline struct entry *find(struct kernel_tasks *tasks, int32_t tid)
{
	if (tid <= 0)
		return &tasks->idle;

	struct entry *entry = slot_of(tasks, tid);
	if (UNLIKELY(!entry->task.tid))
		return look_up(tasks, tid);
	if (UNLIKELY(tasks->needs_ids && entry->read_round != tasks->round))
		read_ids(tasks, entry);
	return entry;
}

const struct kernel_task *kernel_tasks_find(struct kernel_tasks *tasks, int32_t tid)
{
	return &find(tasks, tid)->task;
}

const struct kernel_task *kernel_tasks_claim(struct kernel_tasks *tasks, int32_t tid)
{
	const struct kernel_tracker *pids = &tasks->trackers[KERNEL_PID];
	struct entry *entry = find(tasks, tid);
	bool exact = tasks->children && pids->limited && pids->count && tid > 0;

	for (int i = KERNEL_PID + 1; exact && i < KERNEL_ATTRIBUTES; i++)
		exact = !tasks->trackers[i].limited;
	if (exact && !entry->task.wanted) {
		entry->root = (int32_t)pids->values[0]; /* Which of them cannot be known. */
		entry->task.wanted = true;
	}
	return &entry->task;
}

static bool has_context(const struct kernel_wish *wish, const char *part)
{
	for (size_t i = 0; i < wish->context_count; i++)
		if (strstr(wish->contexts[i], part))
			return true;
	return false;
}

static void judge_all(struct kernel_tasks *tasks)
{
	const struct kernel_tracker *pids = &tasks->trackers[KERNEL_PID];

	/* An orphan's descent cannot be found again, so it is kept while its root is tracked. */
	for (uint32_t i = 0; i < tasks->capacity; i++) {
		struct entry *entry = &tasks->slots[i];

		if (!entry->root)
			continue;
		const struct kernel_task *root = &slot_of(tasks, entry->root)->task;
		if (!tasks->children ||
		    !(root->tid ? is_tracked(tasks, root)
				: pids->limited && admits(pids, (uint32_t)entry->root)))
			entry->root = 0;
	}
	for (uint32_t i = 0; i < tasks->capacity; i++) {
		struct entry *entry = &tasks->slots[i];

		if (!entry->task.tid)
			continue;
		entry->root = entry->root ?: find_root(tasks, &entry->task);
		judge(tasks, entry);
	}
	judge(tasks, &tasks->idle);
}

bool kernel_tasks_track(struct kernel_tasks *tasks, const struct kernel_wish *wish,
			struct error *error)
{
	const struct kernel_tracker *wished = wish->trackers;
	size_t total = 1;

	for (int i = 0; i < KERNEL_ATTRIBUTES; i++)
		total += wished[i].count;
	uint32_t *values = calloc(total, sizeof(*values));
	if (!values)
		return fail_memory(error);
	free(tasks->values);
	tasks->values = values;

	tasks->limited = false;
	for (int i = 0; i < KERNEL_ATTRIBUTES; i++) {
		if (wished[i].count)
			memcpy(values, wished[i].values, wished[i].count * sizeof(*values));
		tasks->trackers[i] = wished[i];
		tasks->trackers[i].values = values;
		tasks->limited |= wished[i].limited;
		values += wished[i].count;
	}
	tasks->children = wish->children;
	tasks->needs_vpids = wished[KERNEL_VPID].limited || has_context(wish, "vpid") ||
			     has_context(wish, "vtid");
	tasks->needs_ids = wished[KERNEL_UID].limited || wished[KERNEL_VUID].limited ||
			   wished[KERNEL_GID].limited || wished[KERNEL_VGID].limited ||
			   has_context(wish, "uid") || has_context(wish, "gid");
	judge_all(tasks);
	return true;
}

/* Reading /proc. */

static bool each_thread(bool (*visit)(void *context, int32_t tid), void *context)
{
	AUTO_CLOSEDIR DIR *processes = opendir("/proc");

	for (int32_t pid; (pid = kernel_proc_next_number(processes)) >= 0;) {
		AUTO_CLOSEDIR DIR *threads = kernel_proc_open(pid, "task");

		for (int32_t tid; (tid = kernel_proc_next_number(threads)) >= 0;)
			if (!visit(context, tid))
				return false;
	}
	return true;
}

static bool read_anew(void *context, int32_t tid)
{
	struct kernel_tasks *tasks = context;
	const struct entry *known = slot_of(tasks, tid);
	struct kernel_proc_stat stat;
	struct kernel_task task;

	if (!kernel_proc_read_task(tid, tasks->needs_ids, &task))
		return true;

	const bool replaced = known->root && kernel_proc_read_stat(tid, &stat) &&
			      stat.started_ns > known->known_ns;
	learn(tasks, &task, replaced ? 0 : known->root);
	return true;
}

void kernel_tasks_scan(struct kernel_tasks *tasks)
{
	each_thread(read_anew, tasks);
	judge_all(tasks);
}

struct wanted_visit {
	struct kernel_tasks *tasks;
	bool (*visit)(void *context, int32_t tid);
	void *context;
};

static bool visit_if_wanted(void *context, int32_t tid)
{
	const struct wanted_visit *walk = context;

	return !find(walk->tasks, tid)->task.wanted || walk->visit(walk->context, tid);
}

bool kernel_tasks_each_wanted(struct kernel_tasks *tasks, bool (*visit)(void *context, int32_t tid),
			      void *context)
{
	return each_thread(visit_if_wanted, &(struct wanted_visit){ tasks, visit, context });
}

/*
 * The kernel frees a thread in the context of another, so under a filter of pids the record of it
 * is mostly missing. Threads that have ended are noted, and dropped once their records are read.
 */
static void note_ended(struct kernel_tasks *tasks)
{
	for (uint32_t i = 0; i < tasks->capacity; i++) {
		struct entry *entry = &tasks->slots[i];

		if (entry->task.tid && sched_getscheduler(entry->task.tid) < 0 && errno == ESRCH)
			entry->gone_round = tasks->round;
	}
	tasks->purge_round = tasks->round + 2;
}

static void purge(struct kernel_tasks *tasks)
{
	for (uint32_t i = 0; i < tasks->capacity; i++)
		while (tasks->slots[i].gone_round)
			erase(tasks, &tasks->slots[i]);
	tasks->purge_round = 0;
	tasks->sweep_at = SMALLER(tasks->count * 2 + FIRST_CAPACITY / 4, LARGEST_CAPACITY / 2);
}

void kernel_tasks_age(struct kernel_tasks *tasks)
{
	tasks->round++;
	if (!tasks->purge_round && tasks->count >= tasks->sweep_at)
		note_ended(tasks);
	else if (tasks->purge_round == tasks->round)
		purge(tasks);
}

/* Following the helpers. */

static void see_birth(struct kernel_tasks *tasks, const struct task_news *news)
{
	const int32_t creator = news->current, tid = news->tid;
	const uint64_t flags = news->clone_flags;
	const struct entry parent = *find(tasks, creator);
	struct entry child = {
		.task = parent.task,
		.root = parent.root,
		.read_round = tasks->round,
		.known_ns = boot_time_ns(),
		.reused = slot_of(tasks, tid)->task.tid != 0,
	};
	struct kernel_task *task = &child.task;

	task->tid = tid;
	task->vtid = flags & CLONE_NEWPID ? 1 : parent.task.vtid == creator ? tid : -1;
	if (!(flags & CLONE_THREAD)) {
		task->pid = tid;
		task->vpid = task->vtid;
		if (!(flags & CLONE_PARENT))
			task->ppid = parent.task.pid;
		if (!child.root && tasks->children && tasks->limited && parent.task.wanted)
			child.root = parent.task.pid;
	}
	memcpy(task->name, news->name, sizeof(task->name));
	judge(tasks, &child);
	/* The record does not tell of a namespace that the parent chose with setns(). */
	if (tasks->needs_vpids)
		read_ids(tasks, &child);
	store(tasks, &child);
}

static __attribute__((noinline)) void follow(struct kernel_tasks *tasks, enum task_change helper,
					     const void *record, size_t size)
{
	const struct task_news news = task_format_decode(&tasks->formats[helper], record, size);
	struct entry *entry;

	if (news.tid <= 0)
		return;
	switch (helper) {
	case TASK_NEW:
		see_birth(tasks, &news);
		break;
	case TASK_RENAME:
		memcpy(find(tasks, news.tid)->task.name, news.name, sizeof(news.name));
		break;
	case TASK_EXEC: /* The program may be set-user-ID. */
		find(tasks, news.tid)->read_round = 0;
		break;
	case TASK_FREE:
		entry = slot_of(tasks, news.tid);
		if (entry->task.tid && !TAKE(entry->reused, false))
			erase(tasks, entry);
		break;
	}
}

void kernel_tasks_observe(struct kernel_tasks *tasks, const void *record, size_t size)
{
	uint16_t id;

	if (size < sizeof(id))
		return;
	memcpy(&id, record, sizeof(id));
	for (enum task_change helper = TASK_NEW; helper <= TASK_FREE; helper++)
		if (UNLIKELY(id == tasks->formats[helper].id))
			follow(tasks, helper, record, size);
}

struct kernel_tasks *kernel_tasks_open(const char *tracefs, struct error *error)
{
	struct kernel_tasks *tasks = calloc(1, sizeof(*tasks));
	struct entry *slots = calloc(FIRST_CAPACITY, sizeof(*slots));

	if (!tasks || !slots)
		fail_memory(error);
	if (!tasks || !slots || !task_formats_read(tracefs, tasks->formats, error)) {
		free(slots);
		free(tasks);
		return NULL;
	}
	tasks->slots = slots;
	tasks->capacity = FIRST_CAPACITY;
	tasks->sweep_at = FIRST_CAPACITY / 2;
	tasks->round = 1;
	tasks->idle.task = (struct kernel_task){ .wanted = true, .name = "swapper" };
	return tasks;
}

void kernel_tasks_close(struct kernel_tasks *tasks)
{
	if (!tasks)
		return;
	free(tasks->slots);
	free(tasks->values);
	free(tasks);
}
