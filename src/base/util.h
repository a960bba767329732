/* Small macros that every folder uses. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

/* With glibc, other models allocate on first use. */
#ifndef THREAD_LOCAL
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#endif

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* Walks a list that is linked through `next`. */
#define LIST_FOR_EACH(item, first) \
	for (__typeof__(&*(first)) item = (first); item; item = item->next)

#define LIST_APPEND(first, item) \
	do { \
		__typeof__(&(first)) link_ = &(first); \
		while (*link_) \
			link_ = &(*link_)->next; \
		*link_ = (item); \
	} while (0)

/* `unit` is a power of two. */
static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) & ~(unit - 1);
}

static inline uint64_t round_down(uint64_t value, uint64_t unit)
{
	return value & ~(unit - 1);
}

/* Released at the end of the scope, with errno kept. TAKE hands the value on instead. */
#define AUTO_FREE __attribute__((cleanup(cleanup_free)))
#define AUTO_CLOSE __attribute__((cleanup(cleanup_close)))
#define AUTO_CLOSEDIR __attribute__((cleanup(cleanup_closedir)))
#define TAKE(variable, nothing) \
	({ \
		__typeof__(variable) taken_ = (variable); \
		(variable) = (nothing); \
		taken_; \
	})

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_close(const int *fd)
{
	const int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

static inline void cleanup_closedir(DIR **directory)
{
	const int saved = errno;

	if (*directory)
		closedir(*directory);
	errno = saved;
}
