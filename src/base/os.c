#include "base/os.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/util.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

uint64_t os_monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t os_available_memory(void)
{
	static const char label[] = "MemAvailable:";
	char text[8192];

	os_read_text("/proc/meminfo", text, sizeof(text));

	const char *line = strstr(text, label);
	return line ? strtoull(line + strlen(label), NULL, 10) * KIB : UINT64_MAX;
}

struct boot_id os_boot_id(void)
{
	struct boot_id id;

	os_read_text("/proc/sys/kernel/random/boot_id", id.text, sizeof(id.text));
	id.text[strcspn(id.text, "\n")] = '\0';
	return id;
}

uint64_t os_unique_id(void)
{
	uint64_t id = os_monotonic_ns() << 22 ^ (uint64_t)gettid();
	uint64_t noise = 0;

	/* Early in boot there is no noise yet, and the time and thread have to do. */
	if (getrandom(&noise, sizeof(noise), GRND_NONBLOCK) == sizeof(noise))
		id ^= noise;
	return id ? id : 1;
}

bool os_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		const ssize_t count =
			pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));

		if (count < 0 && errno != EINTR)
			return false;
		done += (size_t)LARGER(count, 0);
	}
	return true;
}

bool os_read_text(const char *path, char *text, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	const ssize_t count = fd < 0 ? -1 : read(fd, text, size - 1);

	text[LARGER(count, 0)] = '\0';
	return count >= 0;
}

bool os_replace_file(int directory, const char *name, const void *data, size_t size, unsigned mode)
{
	char temporary[NAME_MAX + 1] = ".";

	strncat(temporary, name, sizeof(temporary) - 2);
	unlinkat(directory, temporary, 0);

	AUTO_CLOSE int fd =
		openat(directory, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return false;
	if (!fchmod(fd, mode) && os_write_at(fd, data, size, 0) &&
	    !renameat(directory, temporary, directory, name))
		return true;

	const int cause = errno;
	unlinkat(directory, temporary, 0);
	errno = cause;
	return false;
}

int os_open_directory(int parent, const char *name)
{
	return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int os_open_path(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int os_open_regular(int directory, const char *name, int flags)
{
	AUTO_CLOSE int fd =
		openat(directory, name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -1;
	if (!S_ISREG(status.st_mode) || status.st_nlink > 1) {
		errno = EPERM;
		return -1;
	}
	return TAKE(fd, -1);
}

bool os_file_size_allowed(uint64_t size)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur == RLIM_INFINITY ||
	    size <= limit.rlim_cur)
		return true;
	errno = EFBIG;
	return false;
}

bool os_back_mapping(void *start, size_t size)
{
	const size_t lead = (uintptr_t)start % (size_t)getpagesize();

	if (!madvise((char *)start - lead, size + lead, MADV_POPULATE_WRITE))
		return true;
	if (errno == EFAULT)
		errno = ENOSPC;
	return false;
}

void os_futex_wait(const void *word, uint32_t expected, uint64_t timeout_ns)
{
	/* Not a timespec: on a 32-bit system this call takes 32-bit seconds, whatever time_t is. */
	const long timeout[2] = { (long)SMALLER(timeout_ns / NS_PER_S, INT_MAX),
				  (long)(timeout_ns % NS_PER_S) };

	syscall(SYS_futex, word, FUTEX_WAIT, expected, timeout_ns ? timeout : NULL, NULL, 0);
}

void os_futex_wake(const void *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

bool os_list_directory(int directory, bool (*visit)(void *context, const char *name), void *context)
{
	AUTO_CLOSE int fd = os_open_directory(directory, ".");
	_Alignas(struct dirent64) char batch[2048];
	long size = -1;

	while (fd >= 0 && (size = syscall(SYS_getdents64, fd, batch, sizeof(batch))) > 0)
		for (long at = 0; at < size;) {
			const char *name = batch + at + offsetof(struct dirent64, d_name);
			unsigned short length;

			memcpy(&length, batch + at + offsetof(struct dirent64, d_reclen),
			       sizeof(length));
			at += length;
			if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
			    !visit(context, name))
				return true;
		}
	return size == 0;
}

struct removal {
	int directory;
	int depth;
};

static bool remove_entry(void *context, const char *name)
{
	enum {
		MAX_DEPTH = 8
	};
	const struct removal *parent = context;

	if (!unlinkat(parent->directory, name, 0) || errno != EISDIR || parent->depth == MAX_DEPTH)
		return true;

	AUTO_CLOSE int fd = os_open_directory(parent->directory, name);
	if (fd >= 0)
		os_list_directory(fd, remove_entry, &(struct removal){ fd, parent->depth + 1 });
	unlinkat(parent->directory, name, AT_REMOVEDIR);
	return true;
}

void os_remove_tree(int parent, const char *name)
{
	remove_entry(&(struct removal){ parent, 0 }, name);
}
