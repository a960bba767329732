#include "store_faults.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "ctf/packet.h"

void (*faults_before_record)(void);

static enum fault planned;
static unsigned steps_left;
static bool struck;
static ino_t unsynced[4096];
static size_t unsynced_count;

void faults_plan(enum fault fault, unsigned step)
{
	planned = fault;
	steps_left = step;
	struck = false;
}

bool faults_struck(void)
{
	return struck;
}

static size_t index_of(ino_t inode)
{
	size_t i = 0;

	while (i < unsynced_count && unsynced[i] != inode)
		i++;
	return i;
}

bool faults_is_unsynced(ino_t inode)
{
	return index_of(inode) < unsynced_count;
}

void faults_forget_unsynced(void)
{
	unsynced_count = 0;
}

static void note(int fd, bool synced)
{
	struct stat status;

	if (fstat(fd, &status))
		return;

	const size_t i = index_of(status.st_ino);
	if (synced && i < unsynced_count)
		unsynced[i] = unsynced[--unsynced_count];
	else if (!synced && i == unsynced_count && i < COUNT_OF(unsynced))
		unsynced[unsynced_count++] = status.st_ino;
}

static bool is_dead(void)
{
	return struck && planned == FAULT_KILL;
}

static bool fails(bool needs_space)
{
	const bool now = (needs_space || planned == FAULT_KILL) && steps_left && !--steps_left;

	struck |= now;
	if (now || is_dead())
		errno = ENOSPC;
	return now || is_dead();
}

static int changed(int fd, int result)
{
	if (result >= 0)
		note(fd, false);
	return result;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names. */
ssize_t __real_pwrite64(int fd, const void *data, size_t size, off_t offset);
int __real_ftruncate64(int fd, off_t size);
int __real_openat64(int folder, const char *name, int flags, ...);
int __real_mkdirat(int folder, const char *name, mode_t mode);
int __real_unlinkat(int folder, const char *name, int flags);
int __real_renameat(int from, const char *name, int to, const char *new_name);

ssize_t __wrap_pwrite64(int fd, const void *data, size_t size, off_t offset)
{
	static const char record[] = "furrow-relay session";
	const bool is_record = size > strlen(record) && !memcmp(data, record, strlen(record));
	const bool was_dead = is_dead();

	if (fails(true)) {
		/* A killed write ends on a page; one to a full disk may end anywhere. */
		const off_t middle = offset + (off_t)size / 2;
		const off_t end = planned == FAULT_KILL ? middle - middle % CTF_PAGE : middle;

		if (!was_dead && size > CTF_PAGE && end > offset)
			changed(fd, (int)__real_pwrite64(fd, data, (size_t)(end - offset), offset));
		errno = ENOSPC;
		return -1;
	}
	/* One with its folder in it is written when a session joins, and records nothing new. */
	if (is_record && ((const char *)data)[size - 1] != '\n' && faults_before_record)
		faults_before_record();
	return changed(fd, (int)__real_pwrite64(fd, data, size, offset));
}

int __wrap_ftruncate64(int fd, off_t size)
{
	return fails(false) ? -1 : changed(fd, __real_ftruncate64(fd, size));
}

int __wrap_openat64(int folder, const char *name, int flags, ...)
{
	va_list arguments;

	if (!(flags & O_CREAT))
		return __real_openat64(folder, name, flags);
	va_start(arguments, flags);

	const mode_t mode = va_arg(arguments, mode_t);
	va_end(arguments);
	return fails(true) ? -1 : changed(folder, __real_openat64(folder, name, flags, mode));
}

int __wrap_mkdirat(int folder, const char *name, mode_t mode)
{
	return fails(true) ? -1 : changed(folder, __real_mkdirat(folder, name, mode));
}

int __wrap_unlinkat(int folder, const char *name, int flags)
{
	return fails(false) ? -1 : changed(folder, __real_unlinkat(folder, name, flags));
}

int __wrap_renameat(int from, const char *name, int to, const char *new_name)
{
	return fails(true) ? -1
			   : changed(from, changed(to, __real_renameat(from, name, to, new_name)));
}

int __wrap_fsync(int fd)
{
	if (fails(true))
		return -1;
	note(fd, true);
	return 0;
}

int __wrap_fdatasync(int fd)
{
	return __wrap_fsync(fd);
}

int __wrap_sync_file_range(int fd, off_t offset, off_t size, unsigned flags)
{
	(void)fd, (void)offset, (void)size, (void)flags;
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
