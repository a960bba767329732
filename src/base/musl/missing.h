/*
 * What furrow takes from glibc and musl lacks. A musl build includes this ahead of every source
 * file. Functions are renamed by macros, after musl's own headers, since a later musl may have
 * them. Any thread, and signal handlers.
 */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

/*
 * musl refuses to dlopen() a library with initial-exec variables. It gives every thread the
 * variables of a library as it loads it, so the default model allocates nothing either.
 */
#define THREAD_LOCAL __thread

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Nothing here is newer than _dl_find_object(). */
#define __GLIBC_PREREQ(major, minor) ((major) == 2 && (minor) <= 35)

#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#define W_EXITCODE(status, signal) ((status) << 8 | (signal))

#ifndef SEGV_ACCADI
#define SEGV_ACCADI 5
#define SEGV_ADIDERR 6
#define SEGV_ADIPERR 7
#endif
#ifndef ILL_BADIADDR
#define ILL_BADIADDR 9
#endif
#ifndef FPE_FLTUNK
#define FPE_FLTUNK 14
#define FPE_CONDTRAP 15
#endif
#ifndef RENAME_NOREPLACE
#define RENAME_NOREPLACE 1
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#define close_range(first, last, flags) syscall(SYS_close_range, first, last, flags)
#define renameat2(...) ((int)syscall(SYS_renameat2, __VA_ARGS__))
#define tgkill(pid, tid, signal) ((int)syscall(SYS_tgkill, pid, tid, signal))

#ifndef STATX_TYPE
#include <linux/stat.h>
#define statx(...) ((int)syscall(SYS_statx, __VA_ARGS__))
#endif
#ifndef STATX_ATTR_MOUNT_ROOT
#define STATX_ATTR_MOUNT_ROOT 0x2000
#endif

/* musl's returns constant text, and takes no lock. */
#define strerrordesc_np(code) ((const char *)strerror(code))

/* glibc's, which leaves its argument alone. */
#define basename musl_basename
const char *musl_basename(const char *path);

/* Only of the signals that end a program with a core dump. */
#define sigabbrev_np musl_signal_name
const char *musl_signal_name(int signal);

/* musl declares these and does not define them. */
#define getcontext musl_get_context
#define makecontext(context, function, count) ((void)(context), (void)(function))
#define setcontext(context) ((void)(context))

static inline int musl_get_context(ucontext_t *context)
{
	(void)context;
	return -1;
}

/* The list of loaded objects, which is empty in a static program. */
#define _r_debug (*musl_debug())
const struct r_debug *musl_debug(void);

struct dl_find_object {
	const void *dlfo_link_map; /* Tells objects apart, and no more. */
	const void *dlfo_eh_frame;
};

#define _dl_find_object musl_find_object
int musl_find_object(const void *address, struct dl_find_object *object);

/* For the preload helpers, which define these and, with musl, do not export them. */
#define LM_ID_BASE 0
typedef long Lmid_t;
void *dlmopen(Lmid_t nsid, const char *file, int mode);
int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
			    const struct timespec *abstime);

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
