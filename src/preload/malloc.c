/* Records allocations after they are made, and frees before. */
#include <malloc.h>
#include <pthread.h>

#include "preload/helper.h"
#include "preload/moving.h"

/* clang-format off */
#define RESULT_FIELDS FURROW_INT(size_t, size) FURROW_POINTER(ptr)

OWN_EVENT(malloc, "lttng_ust_libc:malloc", LEVEL_DEBUG_LINE, RESULT_FIELDS)
OWN_EVENT(free, "lttng_ust_libc:free", LEVEL_DEBUG_LINE, FURROW_POINTER(ptr))
OWN_EVENT(calloc, "lttng_ust_libc:calloc", LEVEL_DEBUG_LINE, FURROW_INT(size_t, nmemb) RESULT_FIELDS)
OWN_EVENT(realloc, "lttng_ust_libc:realloc", LEVEL_DEBUG_LINE,
	  FURROW_HEX(uintptr_t, in_ptr) RESULT_FIELDS)
OWN_EVENT(memalign, "lttng_ust_libc:memalign", LEVEL_DEBUG_LINE,
	  FURROW_INT(size_t, alignment) RESULT_FIELDS)
OWN_EVENT(posix_memalign, "lttng_ust_libc:posix_memalign", LEVEL_DEBUG_LINE,
	  FURROW_POINTER(out_ptr) FURROW_INT(size_t, alignment) FURROW_INT(size_t, size)
	  FURROW_INT(int, result))
/* clang-format on */

static struct {
	void *(*malloc)(size_t), *(*valloc)(size_t), *(*pvalloc)(size_t);
	void *(*calloc)(size_t, size_t), *(*memalign)(size_t, size_t);
	void *(*aligned_alloc)(size_t, size_t);
	void *(*realloc)(void *, size_t), *(*reallocarray)(void *, size_t, size_t);
	int (*posix_memalign)(void **, size_t, size_t);
	void (*free)(void *);
	int (*pthread_setcancelstate)(int, int *);
} next;

/* Above zero, calls come from the allocator itself or on behalf of libfurrow. */
static THREAD_LOCAL unsigned depth;

/*
 * dlsym() allocates only when it fails, and frees the message of an earlier failure. Such a
 * failure has allocated, and so has been here first.
 */
static void prepare(void)
{
	const int saved_errno = errno;

	FIND_NEXT(malloc);
	FIND_NEXT(free);
	FIND_NEXT(calloc);
	FIND_NEXT(realloc);
	FIND_NEXT(reallocarray);
	FIND_NEXT(memalign);
	FIND_NEXT(aligned_alloc);
	FIND_NEXT(valloc);
	FIND_NEXT(pvalloc);
	FIND_NEXT(posix_memalign);
	FIND_NEXT(pthread_setcancelstate);
	errno = saved_errno;
}

static struct furrow_event *const events[] = { &malloc_event,	&free_event,
					       &calloc_event,	&realloc_event,
					       &memalign_event, &posix_memalign_event };
const struct helper helper = { .events = events,
			       .event_count = COUNT_OF(events),
			       .prepare = prepare };

static void leave(const unsigned *outer)
{
	depth = *outer;
}

#define ANY_NEXT(name) (LIKELY(next.name) ? next.name : (prepare(), next.name))

#define FORWARD(name, ...) \
	({ \
		__attribute__((cleanup(leave), unused)) const unsigned outer_ = depth++; \
		ANY_NEXT(name)(__VA_ARGS__); \
	})

/* The body of a function that returns a new block. `...` is the event's fields before `ptr`. */
#define ALLOCATE(call, id, ...) \
	void *const block = call; \
	if (IS_ON(id) && !depth) { \
		moving_await(block); \
		RECORD(id, CALLER, __VA_ARGS__, block); \
	} \
	return block

FURROW_EXPORT void *malloc(size_t size)
{
	ALLOCATE(FORWARD(malloc, size), malloc, size);
}

FURROW_EXPORT void *calloc(size_t nmemb, size_t size)
{
	ALLOCATE(FORWARD(calloc, nmemb, size), calloc, nmemb, size);
}

FURROW_EXPORT void *memalign(size_t alignment, size_t size)
{
	ALLOCATE(FORWARD(memalign, alignment, size), memalign, alignment, size);
}

FURROW_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	ALLOCATE(FORWARD(aligned_alloc, alignment, size), memalign, alignment, size);
}

FURROW_EXPORT void *valloc(size_t size)
{
	ALLOCATE(FORWARD(valloc, size), memalign, (size_t)getpagesize(), size);
}

FURROW_EXPORT void *pvalloc(size_t size)
{
	const size_t page = (size_t)getpagesize();

	ALLOCATE(FORWARD(pvalloc, size), memalign, page, round_up(size, page));
}

FURROW_EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	const int result = FORWARD(posix_memalign, memptr, alignment, size);

	if (IS_ON(posix_memalign) && !depth) {
		const void *block = result ? NULL : *memptr;

		moving_await(block);
		RECORD(posix_memalign, CALLER, block, alignment, size, result);
	}
	return result;
}

static void *finish_move(const void *caller, const void *ptr, size_t size, void *block)
{
	if (block != ptr)
		moving_await(block);
	RECORD(realloc, caller, (uintptr_t)ptr, size, block);
	moving_end(ptr);
	return block;
}

FURROW_EXPORT void *realloc(void *ptr, size_t size)
{
	if (!IS_ON(realloc) || depth)
		return FORWARD(realloc, ptr, size);
	moving_begin(ptr);
	return finish_move(CALLER, ptr, size, FORWARD(realloc, ptr, size));
}

FURROW_EXPORT void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
	size_t total;

	if (!IS_ON(realloc) || depth)
		return FORWARD(reallocarray, ptr, nmemb, size);
	if (__builtin_mul_overflow(nmemb, size, &total))
		total = SIZE_MAX;
	moving_begin(ptr);
	return finish_move(CALLER, ptr, total, FORWARD(reallocarray, ptr, nmemb, size));
}

FURROW_EXPORT void free(void *ptr)
{
	if (!depth)
		RECORD(free, CALLER, ptr);
	if (ptr)
		FORWARD(free, ptr);
}

/*
 * The C library allocates for libfurrow, as when it starts a thread. That happens under libfurrow's
 * lock, whose holder saves its cancellation state before, and puts it back after.
 */
FURROW_EXPORT int pthread_setcancelstate(int state, int *oldstate)
{
	if (is_in_tracer(CALLER))
		depth = oldstate ? depth + 1 : depth - 1;
	return ANY_NEXT(pthread_setcancelstate)(state, oldstate);
}
