#include "kernel/tasks_proc.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"

enum {
	PATH_SIZE = 64,
	/* Fields of /proc/PID/stat, as proc(5) numbers them. */
	STAT_STATE = 3,
	STAT_PPID = 4,
	STAT_FLAGS = 9,
	STAT_STARTED = 22,
	STAT_CPU = 39,
	FLAG_KERNEL_THREAD = 0x00200000,
	UNMAPPED_ID = 65534,
};

/* The path through `task` keeps the kernel from summing over all threads of the process. */
static void thread_path(char path[PATH_SIZE], int32_t tid, const char *name)
{
	snprintf(path, PATH_SIZE, "/proc/%d/task/%d/%s", tid, tid, name);
}

bool kernel_proc_read_stat(int32_t tid, struct kernel_proc_stat *stat)
{
	char path[PATH_SIZE], text[2048];

	thread_path(path, tid, "stat");
	if (!os_read_text(path, text, sizeof(text)))
		return false;

	/* A name may hold spaces and parentheses. */
	const char *open = strchr(text, '('), *at = strrchr(text, ')');
	if (!open || !at || at < open || !at[1])
		return false;
	*stat = (struct kernel_proc_stat){ .state = at[2] };
	memcpy(stat->name, open + 1, SMALLER((size_t)(at - open - 1), sizeof(stat->name) - 1));

	at++;
	for (int field = STAT_STATE; at && field <= STAT_CPU; field++, at = strchr(at + 1, ' ')) {
		const uint64_t value = strtoull(at, NULL, 10);

		if (field == STAT_PPID)
			stat->ppid = (int32_t)value;
		else if (field == STAT_FLAGS)
			stat->is_kernel = value & FLAG_KERNEL_THREAD;
		else if (field == STAT_STARTED)
			stat->started_ns = value * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
		else if (field == STAT_CPU)
			stat->cpu = (uint32_t)value;
	}
	return true;
}

static uint32_t id_inside(int32_t tid, const char *map, uint32_t id)
{
	char path[PATH_SIZE], line[64];
	uint32_t inside = UNMAPPED_ID;

	thread_path(path, tid, map);
	FILE *file = fopen(path, "re");
	if (!file)
		return id;
	while (fgets(line, sizeof(line), file)) {
		char *at = line;
		const uint64_t first = strtoull(at, &at, 10);
		const uint64_t outside = strtoull(at, &at, 10);

		if (id >= outside && id - outside < strtoull(at, NULL, 10))
			inside = (uint32_t)(first + id - outside);
	}
	fclose(file);
	return inside;
}

/* The kernel writes a newline as \n and a backslash as two. */
static void unescape_name(const char *text, char name[KERNEL_TASK_NAME_SIZE])
{
	for (size_t i = 0; i < KERNEL_TASK_NAME_SIZE - 1 && *text && *text != '\n'; i++, text++) {
		name[i] = *text;
		if (*text == '\\' && text[1] && *++text == 'n')
			name[i] = '\n';
	}
}

static void read_status_line(const char *key, const char *value, struct kernel_task *task)
{
	const char *innermost = strrchr(value, '\t') ?: value;

	if (!strcmp(key, "Name:"))
		unescape_name(value, task->name);
	else if (!strcmp(key, "Tgid:"))
		task->pid = task->vpid = (int32_t)strtol(value, NULL, 10);
	else if (!strcmp(key, "PPid:"))
		task->ppid = (int32_t)strtol(value, NULL, 10);
	else if (!strcmp(key, "Uid:"))
		task->uid = task->vuid = (uint32_t)strtoul(value, NULL, 10);
	else if (!strcmp(key, "Gid:"))
		task->gid = task->vgid = (uint32_t)strtoul(value, NULL, 10);
	else if (!strcmp(key, "NStgid:"))
		task->vpid = (int32_t)strtol(innermost, NULL, 10);
	else if (!strcmp(key, "NSpid:"))
		task->vtid = (int32_t)strtol(innermost, NULL, 10);
}

bool kernel_proc_read_task(int32_t tid, bool virtual_ids, struct kernel_task *task)
{
	struct kernel_task found = { .tid = tid, .vtid = tid };
	AUTO_FREE char *line = NULL; /* The list of groups may be long. */
	char path[PATH_SIZE];
	size_t capacity = 0;

	thread_path(path, tid, "status");
	FILE *file = fopen(path, "re");
	if (!file)
		return false;
	while (getline(&line, &capacity, file) > 0) {
		char *tab = strchr(line, '\t');

		if (!tab)
			continue;
		*tab = '\0';
		read_status_line(line, tab + 1, &found);
		if (!strcmp(line, "NSpid:"))
			break;
	}
	fclose(file);
	if (found.pid <= 0)
		return false;
	if (virtual_ids) {
		found.vuid = id_inside(tid, "uid_map", found.uid);
		found.vgid = id_inside(tid, "gid_map", found.gid);
	}
	*task = found;
	return true;
}

int32_t kernel_proc_next_number(DIR *directory)
{
	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (isdigit((unsigned char)entry->d_name[0]))
			return (int32_t)strtol(entry->d_name, NULL, 10);
	return -1;
}

DIR *kernel_proc_open(int32_t pid, const char *name)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return opendir(path);
}
