/* Finds the thread and the process of an event, and keeps their number within bounds. */
#include "analysis/activity/state.h"

/* The inode of the first PID namespace, whose ids are those of the kernel's events. */
#define HOST_NAMESPACE UINT32_C(0xeffffffc)
/* In a key, above the id, in place of a namespace. */
#define STREAM_NAMESPACE UINT64_C(1)

enum {
	/* Made-up ids begin above the kernel's highest. */
	FIRST_STREAM_TID = 1 << 22,
};

static uint64_t key_of(uint64_t namespace, int64_t id)
{
	return (namespace == HOST_NAMESPACE ? 0 : namespace << 32) | (uint32_t)id;
}

static void copy_name(char name[ACTIVITY_NAME_SIZE], const char *text, size_t length)
{
	memset(name, 0, ACTIVITY_NAME_SIZE);
	memcpy(name, text, SMALLER(length, ACTIVITY_NAME_SIZE - 1));
}

void activity_name_process(struct activity_process *process, const char *text, size_t length)
{
	/* That of no id stands for many. */
	if (!process->pid)
		return;
	copy_name(process->name, text, length);
	LIST_FOR_EACH(task, process->tasks)
		memcpy(task->thread.process_name, process->name, sizeof(process->name));
}

void activity_name_task(struct activity_task *task, const struct ctf_item *item,
			const struct ctf_field *field)
{
	size_t length;

	if (!field)
		return;

	const char *text = ctf_text(item->cursor, field, &length);

	copy_name(task->thread.name, text, length);
	if (task->thread.tid == task->thread.pid && !task->thread.is_guess &&
	    strcmp(task->thread.name, task->process->name) != 0)
		activity_name_process(task->process, text, length);
}

static void leave_process(struct activity *activity, struct activity_task *task)
{
	struct activity_process *process = TAKE(task->process, NULL);

	if (!process)
		return;
	*task->link = task->next;
	if (task->next)
		task->next->link = task->link;
	if (process->tasks)
		return;
	activity_table_remove(&activity->processes, process->host, process->key);
	free(process->images);
	free(process);
}

static bool join_process(struct activity *activity, struct activity_task *task, uint64_t key,
			 int64_t pid)
{
	leave_process(activity, task);

	struct activity_process *process =
		activity_table_find(&activity->processes, task->thread.host, key)->pointer;

	if (!process) {
		process = activity_check(activity, calloc(1, sizeof(*process)));
		if (!process || !activity_put(activity, &activity->processes, task->thread.host,
					      key, (uintptr_t)process)) {
			free(process);
			return false;
		}
		process->key = key;
		process->host = task->thread.host;
		process->pid = pid;
		process->space = ++activity->spaces;
		process->layout = ++activity->layouts;
	}
	task->process = process;
	task->link = &process->tasks;
	task->next = process->tasks;
	if (task->next)
		task->next->link = &task->next;
	process->tasks = task;
	task->thread.pid = pid;
	memcpy(task->thread.process_name, process->name, sizeof(process->name));
	if (task->thread.tid == pid && *task->thread.name)
		activity_name_process(process, task->thread.name, strlen(task->thread.name));
	return true;
}

static void free_task(struct activity *activity, struct activity_task *task)
{
	if (activity->recent == task)
		activity->recent = NULL;
	leave_process(activity, task);
	for (int kind = 0; kind < ACTIVITY_KINDS; kind++)
		free(task->stacks[kind].frames);
	free(task);
}

static void retire(struct activity *activity, struct activity_task *task)
{
	activity_abandon(activity, task, ACTIVITY_USER);
	activity_abandon(activity, task, ACTIVITY_KERNEL);
	activity_table_remove(&activity->tasks, task->thread.host, task->key);
	free_task(activity, task);
}

static struct activity_task *find_task(struct activity *activity, uint32_t host, uint64_t namespace,
				       int64_t pid, int64_t tid)
{
	const uint64_t key = key_of(namespace, tid);
	struct activity_task *task = activity_table_find(&activity->tasks, host, key)->pointer;

	if (task && (pid <= 0 || pid == task->thread.pid))
		return task;
	/* The id has passed to a thread of another process. */
	if (task && task->thread.pid)
		retire(activity, TAKE(task, NULL));
	if (!task) {
		task = activity_check(activity, calloc(1, sizeof(*task)));
		if (!task ||
		    !activity_put(activity, &activity->tasks, host, key, (uintptr_t)task)) {
			free(task);
			return NULL;
		}
		task->key = key;
		task->namespace = namespace;
		task->thread.host = host;
		task->thread.number = activity->summary.threads++;
		task->thread.tid = tid;
		task->seen[ACTIVITY_USER].time = task->seen[ACTIVITY_KERNEL].time = INT64_MIN;
	}
	if (!join_process(activity, task, pid > 0 ? key_of(namespace, pid) : 0, LARGER(pid, 0)))
		return NULL;
	return task;
}

/* Events that only mention a thread must not end the one that the event belongs to. */
struct activity_task *activity_task_by_id(struct activity *activity, uint32_t host, int64_t pid,
					  int64_t tid)
{
	struct activity_task *task =
		activity_table_find(&activity->tasks, host, key_of(0, tid))->pointer;

	return task && task->thread.pid ? task : find_task(activity, host, 0, pid, tid);
}

void activity_forget_id(struct activity *activity, uint32_t host, int64_t tid)
{
	struct activity_task *task =
		activity_table_find(&activity->tasks, host, key_of(0, tid))->pointer;

	if (task && task->has_exited && task != activity->recent)
		retire(activity, task);
}

/* For an event with no context that names its thread. */
static struct activity_task *infer_task(struct activity *activity,
					const struct activity_class *class,
					const struct ctf_item *item, int64_t pid)
{
	const struct activity_input *input = &activity->inputs[item->input->number];
	const uint32_t stream = (uint32_t)(item->cpu + 1LL) % FIRST_STREAM_TID;
	struct activity_task *task;

	if (class->action == ACTIVITY_SWITCH)
		return activity_task_by_id(activity, class->host, pid,
					   (int64_t)activity_number(item, class->numbers[0]));
	if (class->domain == ACTIVITY_KERNEL) {
		const uint64_t running =
			activity_table_find(&activity->running, class->host, (uint32_t)item->cpu)
				->number;

		if (running)
			return activity_task_by_id(activity, class->host, pid,
						   (int64_t)running - 1);
	}
	if (!pid)
		pid = input->pid;

	const uint32_t known = activity->summary.threads;

	/* Threads move between streams, so a process is the better guess. */
	if (pid > 0)
		task = find_task(activity, class->host,
				 class->pid_ns ? activity_number(item, class->pid_ns) : 0, pid,
				 pid);
	else
		task = find_task(activity, class->host, STREAM_NAMESPACE + class->domain, 0,
				 FIRST_STREAM_TID + stream);
	if (task && task->thread.number == known)
		task->thread.is_guess = true;
	return task;
}

struct activity_task *activity_find_task(struct activity *activity,
					 const struct activity_class *class,
					 const struct ctf_item *item)
{
	const struct activity_input *input = &activity->inputs[item->input->number];
	const int64_t pid = (int64_t)activity_number(item, class->pid);
	struct activity_task *task =
		class->tid ? find_task(activity, class->host, activity_number(item, class->pid_ns),
				       pid ? pid : input->pid,
				       (int64_t)activity_number(item, class->tid))
			   : infer_task(activity, class, item, pid);

	activity->recent = task;
	if (task && input->procname && !*task->process->name)
		activity_name_process(task->process, input->procname, strlen(input->procname));
	return task;
}

static int64_t last_seen(const struct activity_task *task)
{
	return LARGER(task->seen[ACTIVITY_USER].time, task->seen[ACTIVITY_KERNEL].time);
}

static int by_last_seen(const void *left, const void *right)
{
	const int64_t a = last_seen(*(struct activity_task *const *)left);
	const int64_t b = last_seen(*(struct activity_task *const *)right);

	return (a > b) - (a < b);
}

static bool is_busy(const struct activity_task *task)
{
	for (int kind = 0; kind < ACTIVITY_KINDS; kind++)
		if (task->stacks[kind].depth)
			return true;
	return false;
}

void activity_limit_tasks(struct activity *activity)
{
	AUTO_FREE struct activity_task **tasks =
		calloc(activity->tasks.count, sizeof(struct activity_task *));
	size_t count = 0;

	if (!activity_check(activity, (void *)tasks))
		return;
	for (size_t i = 0; i < activity->tasks.capacity; i++)
		if (activity->tasks.entries[i].pointer)
			tasks[count++] = activity->tasks.entries[i].pointer;
	qsort((void *)tasks, count, sizeof(struct activity_task *), by_last_seen);
	/* A thread with nothing open has probably ended, whereas main() may be waiting. */
	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < count; i++)
			if (tasks[i] && activity->tasks.count > count * 3 / 4 &&
			    (pass || (i < count / 2 && !is_busy(tasks[i]))))
				retire(activity, TAKE(tasks[i], NULL));
	activity_note(activity,
		      "There are more than %d threads. Those that were silent for long count as "
		      "ended, and as new ones if they went on.",
		      ACTIVITY_MAX_THREADS);
}

void activity_free_tasks(struct activity *activity)
{
	for (size_t i = 0; i < activity->tasks.capacity; i++)
		if (activity->tasks.entries[i].pointer)
			free_task(activity, activity->tasks.entries[i].pointer);
	activity_table_clear(&activity->tasks);
	activity_table_clear(&activity->processes);
}
