#include "crash/linux/stacks.h"

#include <dlfcn.h>
#include <mqueue.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <threads.h>

#include "base/util.h"

/* The program's own handlers may run here too. Pages that are not used cost no memory. */
enum {
	GUARD_SIZE = 64 * KIB,
	STACK_SIZE = 256 * KIB,
};

/* Waits at the top of the new thread's signal stack. */
struct start {
	void *(*routine)(void *);
	thrd_start_t c11_routine;
	void *argument;
};

/*
 * In a program that is linked with -static there is no next pthread_create(). glibc's has a second
 * name there, and is linked in because mq_notify() uses it. musl's comes with pthread_exit().
 */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern __typeof__(pthread_create) __pthread_create __attribute__((weak));
static __attribute__((used)) __typeof__(mq_notify) *const brings_in_threads = mq_notify;
static __attribute__((used)) __typeof__(pthread_exit) *const brings_in_musls = pthread_exit;

static __typeof__(pthread_create) *next_create;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static int key_error;

static void unmap_stack(char *stack)
{
	munmap(stack - GUARD_SIZE, GUARD_SIZE + STACK_SIZE);
}

static char *map_stack(void)
{
	char *area = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);

	if (area == MAP_FAILED)
		return NULL;
	if (!mprotect(area + GUARD_SIZE, STACK_SIZE, PROT_READ | PROT_WRITE))
		return area + GUARD_SIZE;
	unmap_stack(area + GUARD_SIZE);
	return NULL;
}

static void release(void *stack)
{
	stack_t now;

	if (!sigaltstack(NULL, &now) &&
	    (now.ss_sp != stack || !sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL)))
		unmap_stack(stack);
}

static void prepare(void)
{
	next_create = __pthread_create;
	if (!next_create)
		next_create = dlsym(RTLD_NEXT, "pthread_create");
	/* Only a library that is loaded after libc finds none, and no call comes to it by name. */
	if (!next_create)
		next_create = dlsym(RTLD_DEFAULT, "pthread_create");
	key_error = pthread_key_create(&key, release);
}

static bool has_stack(void)
{
	stack_t now;

	return !sigaltstack(NULL, &now) && !(now.ss_flags & SS_DISABLE);
}

/* The stack is the thread's from now on, even after a failure. */
static bool adopt(char *stack)
{
	const int error = key_error ? key_error : pthread_setspecific(key, stack);

	if (error) {
		unmap_stack(stack);
		errno = error;
		return false;
	}
	return has_stack() ||
	       !sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE }, NULL);
}

bool crash_stacks_equip(void)
{
	pthread_once(&once, prepare);
	if (has_stack())
		return true;

	char *stack = key_error ? NULL : pthread_getspecific(key);
	if (!stack)
		stack = map_stack();
	return stack && adopt(stack);
}

/* The last call is a tail call, which keeps this frame out of every stack trace. */
static void *begin(void *top)
{
	const struct start start = *(struct start *)top;

	adopt((char *)top + sizeof(start) - STACK_SIZE);
	if (start.c11_routine) // NOLINTNEXTLINE(performance-no-int-to-ptr): as thrd_join() expects
		return (void *)(intptr_t)start.c11_routine(start.argument);
	return start.routine(start.argument);
}

static int create(pthread_t *thread, const pthread_attr_t *attributes, struct start start)
{
	const int saved = errno;

	pthread_once(&once, prepare);

	char *stack = map_stack();
	errno = saved;
	if (!stack && start.c11_routine)
		return ENOMEM;
	if (!stack)
		return next_create(thread, attributes, start.routine, start.argument);

	struct start *top = (struct start *)(stack + STACK_SIZE) - 1;
	*top = start;

	const int error = next_create(thread, attributes, begin, top);
	if (error)
		unmap_stack(stack);
	return error;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

__attribute__((visibility("default"))) int pthread_create(pthread_t *thread,
							  const pthread_attr_t *attributes,
							  void *(*routine)(void *), void *argument)
{
	return create(thread, attributes, (struct start){ routine, NULL, argument });
}

__attribute__((visibility("default"))) int thrd_create(thrd_t *thread, thrd_start_t routine,
						       void *argument)
{
	const int error = create(thread, NULL, (struct start){ NULL, routine, argument });

	return !error ? thrd_success : error == ENOMEM ? thrd_nomem : thrd_error;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
