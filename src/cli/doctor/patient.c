#include "cli/doctor/patient.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"

#define MAX_FILE (256 * MIB)
#define STATE_DUMP "lttng_ust_statedump:"

struct proc_path {
	char text[PATH_MAX + 32];
};

/* A pid of zero is this program. */
static struct proc_path proc_path(pid_t pid, const char *entry, const char *rest)
{
	struct proc_path path;

	if (pid)
		snprintf(path.text, sizeof(path.text), "/proc/%d/%s%s", pid, entry, rest);
	else
		snprintf(path.text, sizeof(path.text), "/proc/self/%s%s", entry, rest);
	return path;
}

/* Sets errno. */
static bool read_file(const struct proc_path path, struct buffer *bytes)
{
	AUTO_CLOSE int fd = os_open_regular(AT_FDCWD, path.text, O_RDONLY);
	char part[16384];
	ssize_t count = -1;

	while (fd >= 0 && (count = read(fd, part, sizeof(part))) > 0) {
		buffer_append(bytes, part, (size_t)count);
		if (bytes->failed || bytes->size > MAX_FILE) {
			errno = bytes->failed ? ENOMEM : EFBIG;
			return false;
		}
	}
	return !count;
}

/* What follows a key such as "\nUid:\t". */
static const char *status_value(const struct buffer *status, const char *key)
{
	const char *line = status->data ? strstr(status->data, key) : NULL;

	return line ? line + strlen(key) : "";
}

static bool same_file(const char *first, const char *second)
{
	struct stat a, b;

	return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static bool shares_namespace(const struct patient *patient, const char *entry)
{
	return same_file(proc_path(patient->pid, entry, "").text, proc_path(0, entry, "").text);
}

/* An id as the process's own user namespace has it. */
static uint32_t inner_id(const struct patient *patient, const char *map, uint32_t outer)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (shares_namespace(patient, "ns/user") ||
	    !read_file(proc_path(patient->pid, map, ""), &text))
		return outer;
	for (char *at = text.data; at && *at; at += strcspn(at, "\n"), at += *at == '\n') {
		const unsigned long inside = strtoul(at, &at, 10), outside = strtoul(at, &at, 10);

		if (outer >= outside && outer - outside < strtoul(at, &at, 10))
			return (uint32_t)(inside + (outer - outside));
	}
	return outer;
}

static void read_identity(struct patient *patient, const struct buffer *status)
{
	const char *name = status_value(status, "Name:\t");
	const char *pids = status_value(status, "\nNStgid:");
	char *end;

	snprintf(patient->name, sizeof(patient->name), "%.*s", (int)strcspn(name, "\n"), name);
	patient->state = *status_value(status, "\nState:\t");
	patient->tracked[TRACK_VUID] = inner_id(
		patient, "uid_map", (uint32_t)strtoul(status_value(status, "\nUid:"), &end, 10));
	patient->uid = (uid_t)strtoul(end, NULL, 10);
	patient->tracked[TRACK_VGID] = inner_id(
		patient, "gid_map", (uint32_t)strtoul(status_value(status, "\nGid:"), NULL, 10));
	/* The last is its id in its own namespace. */
	patient->tracked[TRACK_VPID] = (uint32_t)patient->pid;
	for (; *pids == '\t'; pids += 1 + strcspn(pids + 1, "\t\n"))
		patient->tracked[TRACK_VPID] = (uint32_t)strtoul(pids, NULL, 10);
}

static bool read_maps(struct patient *patient)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *previous = "";
	char *rest;

	if (!read_file(proc_path(patient->pid, "maps", ""), &text))
		return false;
	for (char *line = text.data ? strtok_r(text.data, "\n", &rest) : NULL; line;
	     line = strtok_r(NULL, "\n", &rest)) {
		const char *path = strchr(line, '/');

		if (path && strcmp(path, previous) != 0)
			buffer_append(&patient->maps, previous = path, strlen(path) + 1);
	}
	return true;
}

bool patient_read(struct patient *patient, pid_t pid, struct error *error)
{
	AUTO_BUFFER struct buffer status = { 0 };

	patient->pid = pid;
	if (!read_file(proc_path(pid, "status", ""), &status))
		return errno == ENOENT || errno == ESRCH
			       ? fail(error, "usage", "there is no process %d", pid)
			       : fail_errno(error, "cannot read /proc/%d", pid);
	read_identity(patient, &status);
	if (!read_maps(patient) || !read_file(proc_path(pid, "environ", ""), &patient->environment))
		patient->denied = errno;
	return !patient->maps.failed || fail_memory(error);
}

void patient_free(struct patient *patient)
{
	buffer_free(&patient->maps);
	buffer_free(&patient->environment);
}

static const char *next_string(const struct buffer *strings, const char *previous)
{
	const size_t at = previous ? (size_t)(previous - strings->data) + strlen(previous) + 1 : 0;

	return at < strings->size ? strings->data + at : NULL;
}

const char *patient_next_file(const struct patient *patient, const char *previous)
{
	return next_string(&patient->maps, previous);
}

bool patient_maps(const struct patient *patient, const char *part_of_path)
{
	return patient->maps.data &&
	       memmem(patient->maps.data, patient->maps.size, part_of_path, strlen(part_of_path));
}

const char *patient_variable(const struct patient *patient, const char *name)
{
	for (const char *at = NULL; (at = next_string(&patient->environment, at));)
		if (!strncmp(at, name, strlen(name)))
			return at[strlen(name)] ? at + strlen(name) : NULL;
	return NULL;
}

bool patient_shares_mounts(const struct patient *patient)
{
	return shares_namespace(patient, "ns/mnt");
}

/* Within one mount namespace, /proc gives paths from this program's root, even after a chroot. */
static struct proc_path reach(const struct patient *patient, const char *path)
{
	return proc_path(patient_shares_mounts(patient) ? 0 : patient->pid, "root", path);
}

bool patient_shares(const struct patient *patient, const char *theirs, const char *ours)
{
	return same_file(reach(patient, theirs).text, ours);
}

static void read_classes(struct process_report *report, const char *at, size_t left)
{
	for (uint32_t size; left >= sizeof(size); at += size, left -= size) {
		struct class_description class;

		memcpy(&size, at, sizeof(size));
		at += sizeof(size);
		left -= sizeof(size);
		if (size > left)
			return;
		if (!class_decode(&class, at, size))
			continue;

		/* Every process has these, so they say nothing about it. */
		const bool own = strncmp(class.name, STATE_DUMP, strlen(STATE_DUMP)) != 0;
		if (own)
			buffer_append(&report->classes, &class, sizeof(class));
		if (!own || report->classes.failed)
			class_description_free(&class);
	}
}

bool process_report_read(struct process_report *report, const struct patient *patient,
			 const char *path, struct error *error)
{
	const struct buffer *file = &report->file;
	struct shm_manifest_entry entry;

	if (!read_file(reach(patient, path), &report->file))
		return fail_errno(error, "cannot read its process file %s", path);
	if (file->size >= sizeof(report->header))
		memcpy(&report->header, file->data, sizeof(report->header));
	if (!shm_magic_is(report->header.magic, SHM_KIND_PROCESS))
		return fail(error, "unsupported",
			    "its process file %s is damaged, or from another version of libfurrow",
			    path);
	report->header.problem[sizeof(report->header.problem) - 1] = '\0';
	for (size_t at = sizeof(report->header); file->size - at >= sizeof(entry);
	     at += entry.size) {
		memcpy(&entry, file->data + at, sizeof(entry));
		at += sizeof(entry);
		if (entry.size > file->size - at)
			break;
		if (entry.loaded)
			read_classes(report, file->data + at, entry.size);
	}
	return !report->classes.failed || fail_memory(error);
}

void process_report_free(struct process_report *report)
{
	REPORT_FOR_EACH_CLASS(class, report)
		class_description_free(class);
	buffer_free(&report->classes);
	buffer_free(&report->file);
}
