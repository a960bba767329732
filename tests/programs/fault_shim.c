/*
 * Preloaded into furrowd, makes allocations and writes go wrong as the file $FAULT_PLAN says. The
 * test changes that file while the daemon runs: see Plan in test_faults.py.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum fault {
	NONE,
	/* These strike once, when the countdown ends. */
	NO_MEMORY,
	NO_SPACE,
	SHORT_WRITE,
	KILL,
	KILL_MIDWAY,
	/* These last, and strike under the path. */
	BROKEN,
	TEARING,
	HUNG,
};

static struct plan {
	_Atomic int32_t fault;
	_Atomic int32_t countdown;
	_Atomic int32_t strikes;
	char path[1024];
} idle, *plan = &idle;

static __thread bool rest_fails __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void map_plan(void)
{
	const int fd = open(getenv("FAULT_PLAN") ?: "", O_RDWR);

	plan = mmap(NULL, sizeof(*plan), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (plan == MAP_FAILED)
		abort();
	close(fd);
}

static bool is_due(void)
{
	return atomic_fetch_sub(&plan->countdown, 1) == 1 && ++plan->strikes;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
#ifdef FAULT_ALLOCATIONS
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static __thread int json_attempts __attribute__((tls_model("initial-exec")));
static void *(*json_allocate)(size_t);

/* Jansson allocates thousands of times. Rather than take a turn each, all of those fail once. */
static bool memory_fails(void)
{
	if (plan->fault != NO_MEMORY || !(json_attempts ? json_attempts++ == 1 : is_due()))
		return false;
	errno = ENOMEM;
	return true;
}

static void *allocate_for_json(size_t size)
{
	json_attempts = 1;

	void *memory = json_allocate(size);
	json_attempts = 0;
	return memory;
}

void json_set_alloc_funcs(void *(*allocate)(size_t), void (*release)(void *))
{
	json_allocate = allocate;
	REAL(json_set_alloc_funcs)(allocate_for_json, release);
}

void *malloc(size_t size)
{
	return memory_fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return memory_fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	return memory_fails() ? NULL : __libc_realloc(old, size);
}
#endif

static bool is_under_path(int fd, const char *name)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (*name != '/' && readlink(link, path, sizeof(path) - 1) > 0)
		name = path;
	return !strncmp(name, plan->path, strlen(plan->path));
}

/* What is to happen to a change of this file. */
static enum fault fault_for(int fd, const char *name)
{
	const enum fault fault = plan->fault;

	if (fault < BROKEN)
		return fault > NO_MEMORY && is_due() ? fault : NONE;
	if (!is_under_path(fd, name))
		return NONE;
	plan->strikes++;
	while (fault == HUNG && plan->fault == HUNG && is_under_path(fd, name))
		usleep(5000);
	return fault == HUNG ? NONE : fault;
}

static bool strike(enum fault fault)
{
	if (fault == KILL || fault == KILL_MIDWAY)
		raise(SIGKILL);
	if (fault)
		errno = fault == NO_SPACE ? ENOSPC : EIO;
	return fault;
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
	const enum fault fault = rest_fails ? BROKEN : fault_for(fd, "");
	/* A kill takes effect between pages. */
	const off64_t boundary = (offset + (off64_t)size / 2 + 4095) / 4096 * 4096;

	rest_fails = (fault == SHORT_WRITE || fault == TEARING) && size > 1;
	if (rest_fails)
		return REAL(pwrite64)(fd, data, size / 2, offset);
	if (fault == KILL_MIDWAY)
		REAL(pwrite64)
	(fd, data, boundary < offset + (off64_t)size ? (size_t)(boundary - offset) : size, offset);
	return strike(fault) ? -1 : REAL(pwrite64)(fd, data, size, offset);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
	return pwrite64(fd, data, size, offset);
}

/* A spool is written this way. Its first part is a header. */
ssize_t pwritev64(int fd, const struct iovec *parts, int count, off64_t offset)
{
	if (plan->fault == KILL_MIDWAY && is_due()) {
		pwritev64(fd, parts, 1, offset);
		strike(KILL_MIDWAY);
	}
	return REAL(pwritev64)(fd, parts, count, offset);
}

int ftruncate64(int fd, off64_t size)
{
	return strike(fault_for(fd, "")) ? -1 : REAL(ftruncate64)(fd, size);
}

int ftruncate(int fd, off_t size)
{
	return ftruncate64(fd, size);
}

int posix_fallocate64(int fd, off64_t offset, off64_t size)
{
	return strike(fault_for(fd, "")) ? errno : REAL(posix_fallocate64)(fd, offset, size);
}

int posix_fallocate(int fd, off_t offset, off_t size)
{
	return posix_fallocate64(fd, offset, size);
}

int renameat2(int from, const char *old, int to, const char *new, unsigned flags)
{
	return strike(fault_for(to, new)) ? -1 : REAL(renameat2)(from, old, to, new, flags);
}

int renameat(int from, const char *old, int to, const char *new)
{
	return renameat2(from, old, to, new, 0);
}

int rename(const char *old, const char *new)
{
	return renameat2(AT_FDCWD, old, AT_FDCWD, new, 0);
}

/* Making a directory that is there already writes nothing. */
int mkdir(const char *path, mode_t mode)
{
	return access(path, F_OK) && strike(fault_for(AT_FDCWD, path)) ? -1
								       : REAL(mkdir)(path, mode);
}

/* Removing needs no space, so only a kill strikes it. */
int unlinkat(int folder, const char *name, int flags)
{
	if ((plan->fault == KILL || plan->fault == KILL_MIDWAY) &&
	    !faccessat(folder, name, F_OK, 0))
		strike(fault_for(folder, name));
	return REAL(unlinkat)(folder, name, flags);
}

int unlink(const char *path)
{
	return unlinkat(AT_FDCWD, path, 0);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
