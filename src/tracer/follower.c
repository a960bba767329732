#include "tracer/follower.h"

#include <link.h>
#include <linux/close_range.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#ifdef __GLIBC__
#include <sys/single_threaded.h>
#endif

#include "base/os.h"
#include "base/util.h"
#include "tracer/company.h"
#include "tracer/daemons.h"
#include "tracer/garbage.h"
#include "tracer/registry.h"

#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif

#define STACK_ROOM (256 * KIB)
#define POLL_INTERVAL (100 * NS_PER_MS)

static pthread_t follower;
static pid_t follower_process;
static pthread_key_t starter_key;
static bool have_starter_key;
static _Atomic bool retiring;
static _Atomic uint32_t starting;
static bool under_valgrind, can_wait_on_many;
static sigset_t starter_signals;
static char starter_name[16];

struct watch {
	int count;
	struct shm_process *files[MAX_DAEMONS];
	uint32_t seen[MAX_DAEMONS];
};

static bool woken(const struct watch *watch)
{
	for (int i = 0; i < watch->count; i++)
		if (LOAD(watch->files[i]->wake) != watch->seen[i])
			return true;
	return false;
}

/* With no process file nothing can wake it, so it looks each time. */
static bool has_changes(const struct watch *watch)
{
	return woken(watch) || !watch->count;
}

static bool wait_on_many(const struct watch *watch, uint64_t timeout)
{
	const uint32_t size_32 = 2;
	const uint64_t end = os_monotonic_ns() + timeout;
	const int64_t deadline[2] = { (int64_t)(end / NS_PER_S), (int64_t)(end % NS_PER_S) };
	struct {
		uint64_t value, address;
		uint32_t flags, reserved;
	} words[MAX_DAEMONS] = { 0 };

	for (int i = 0; i < watch->count; i++) {
		words[i].value = watch->seen[i];
		words[i].address = (uintptr_t)&watch->files[i]->wake;
		words[i].flags = size_32;
	}
	return syscall(SYS_futex_waitv, words, watch->count, 0, timeout ? deadline : NULL,
		       CLOCK_MONOTONIC) >= 0 ||
	       errno == EAGAIN || errno == ETIMEDOUT || errno == EINTR;
}

/* Where the kernel cannot wait on all the words at once, the others are polled. */
static void sleep_on(const struct watch *watch, uint64_t timeout)
{
	if (watch->count > 1 && can_wait_on_many) {
		can_wait_on_many = wait_on_many(watch, timeout);
		return;
	}
	if (watch->count != 1)
		timeout = POLL_INTERVAL;
	if (watch->count)
		os_futex_wait(&watch->files[watch->count - 1]->wake, watch->seen[watch->count - 1],
			      timeout);
	else
		nanosleep(&(struct timespec){ 0, POLL_INTERVAL }, NULL);
}

static void take_up_changes(struct watch *watch)
{
	struct shm_process *files[MAX_DAEMONS];
	struct registry_guard guard;

	registry_lock(&guard);
	/* A directory that turns up is read again, for a change published just as it was joined. */
	do {
		watch->count = daemons_process_files(watch->files);
		for (int i = 0; i < watch->count; i++)
			watch->seen[i] = LOAD_ACQUIRE(watch->files[i]->wake);
		registry_refresh(true);
	} while (daemons_process_files(files) != watch->count);
	registry_unlock(&guard);

	for (int i = 0; i < watch->count; i++)
		if (atomic_exchange(&watch->files[i]->done, watch->seen[i]) != watch->seen[i])
			os_futex_wake(&watch->files[i]->done);
}

/* Returns how long the follower may sleep, or zero for as long as it likes. */
static uint64_t tidy(uint64_t previous)
{
	struct registry_guard guard;

	registry_lock(&guard);
	const bool left = garbage_collect();
	registry_unlock(&guard);
	return left ? SMALLER(2 * previous + NS_PER_MS, 60 * NS_PER_S) : 0;
}

static void watch_from_now(struct watch *watch)
{
	struct registry_guard guard;

	registry_lock(&guard);
	watch->count = daemons_process_files(watch->files);
	for (int i = 0; i < watch->count; i++)
		watch->seen[i] = LOAD(watch->files[i]->done);
	registry_unlock(&guard);
}

static int add_thread_locals(struct dl_phdr_info *object, size_t size, void *total)
{
	(void)size;
	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)total +=
				object->dlpi_phdr[i].p_memsz + object->dlpi_phdr[i].p_align;
	return 0;
}

/*
 * The usual 8 MiB would count against the program's limits, and by itself make mlockall() fail.
 * glibc puts thread-local variables in the stack. Their room is fixed before main(), so a child of
 * fork() need not ask the dynamic linker again.
 */
static size_t stack_size(void)
{
	static size_t size;

	if (!size) {
		size = STACK_ROOM;
		dl_iterate_phdr(add_thread_locals, &size);
	}
	return round_up(size, (uint64_t)getpagesize());
}

/* Call with the registry locked. The thread must begin with stand_apart(). */
static bool start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, stack_size());
	STORE(starting, 1);

	const bool started = !pthread_create(thread, &attributes, run, argument);
	if (!started)
		STORE(starting, 0);
	pthread_attr_destroy(&attributes);
	return started;
}

static void stand_apart(void)
{
	/* With the program's table, a file opened here could take a number that it counts on. */
	close_range(0, ~0U, CLOSE_RANGE_UNSHARE);
	prctl(PR_SET_NAME, COMPANY_OWN_NAME);
	atomic_store(&starting, 0);
	os_futex_wake(&starting);
}

static void *follow(void *unused)
{
	struct watch watch;

	stand_apart();
	watch_from_now(&watch);
	for (uint64_t timeout = 0; !atomic_load(&retiring);) {
		sleep_on(&watch, timeout);
		if (has_changes(&watch))
			take_up_changes(&watch);
		timeout = tidy(timeout);
	}
	return unused;
}

/* What the follower that shares the program's descriptors cannot do without opening files. */
struct errand {
	struct watch watch;
	bool alone;
};

static void run_errand(struct errand *errand)
{
	if (has_changes(&errand->watch))
		take_up_changes(&errand->watch);
	errand->alone = !company_remains() && !company_find();
}

static void *run_errand_apart(void *errand)
{
	stand_apart();
	run_errand(errand);
	return NULL;
}

static void send_on_errand(struct errand *errand)
{
	struct registry_guard guard;
	pthread_t thread;

	registry_lock(&guard);
	const bool started = start_thread(&thread, run_errand_apart, errand);
	registry_unlock(&guard);
	if (started)
		pthread_join(thread, NULL);
	else
		run_errand(errand);
}

static void *follow_until_alone(void *unused)
{
	struct errand errand = { 0 };

	watch_from_now(&errand.watch);
	for (;;) {
		if (has_changes(&errand.watch) || !company_remains())
			send_on_errand(&errand);
		if (errand.alone)
			break;
		tidy(0);
		sleep_on(&errand.watch, POLL_INTERVAL);
	}
	/* The program's exit handlers run in this thread. */
	prctl(PR_SET_NAME, starter_name);
	pthread_sigmask(SIG_SETMASK, &starter_signals, NULL);
	return unused;
}

/* False if there was none to end. A raw clone inherits what is known of it, but not the thread. */
static bool retire(void)
{
	struct shm_process *files[MAX_DAEMONS];
	struct registry_guard guard;
	int cancel_state;

	if (getpid() != follower_process || atomic_exchange(&retiring, true))
		return false;
	registry_lock(&guard);
	if (daemons_process_files(files)) {
		atomic_fetch_add(&files[0]->wake, 1);
		os_futex_wake(&files[0]->wake);
	}
	registry_unlock(&guard);
	/* A thread can return with a cancellation pending, which would replace its result. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_join(follower, NULL);
	pthread_setcancelstate(cancel_state, NULL);
	return true;
}

/*
 * Runs if the thread that loaded the library ends by itself, as in pthread_exit() from main. From
 * then on the follower could be the last thread, which has to call exit() with the program's own
 * descriptors. So one that shares them, and looks out for that moment, takes its place.
 */
static void starter_ended(void *unused)
{
	struct registry_guard guard;

	(void)unused;
	if (!retire())
		return;
	registry_lock(&guard);
	starter_signals = guard.signals;
	/* It inherits the name, so that it never passes for a thread of the program. */
	prctl(PR_GET_NAME, starter_name);
	prctl(PR_SET_NAME, COMPANY_OWN_NAME);
	if (!pthread_create(&follower, NULL, follow_until_alone, NULL))
		pthread_detach(follower);
	prctl(PR_SET_NAME, starter_name);
	registry_unlock(&guard);
}

/* valgrind reports a thread that still runs at the end as a leak. */
static __attribute__((destructor(101))) void at_exit(void)
{
	if (under_valgrind)
		retire();
}

/*
 * Freeing a route needs this, and the state dump leaves some to free. It is instant in a process
 * with one thread; with more, the kernel waits for a grace period of many milliseconds.
 */
static void register_for_barriers(void)
{
#ifdef __GLIBC__
	if (!__libc_single_threaded)
		return;
#endif
	syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

bool follower_start(void)
{
	const char *preloaded = getenv("LD_PRELOAD");

	under_valgrind = preloaded && strstr(preloaded, "vgpreload");
	/* It complains on standard error about futex_waitv. */
	can_wait_on_many = !under_valgrind;
	STORE(retiring, false);
	if (!have_starter_key)
		have_starter_key = !pthread_key_create(&starter_key, starter_ended);
	register_for_barriers();
	if (!have_starter_key || !start_thread(&follower, follow, NULL))
		return false;
	follower_process = getpid();
	pthread_setspecific(starter_key, &follower);
	return true;
}

void follower_await_start(void)
{
	if (follower_process == getpid() && atomic_load(&starting))
		os_futex_wait(&starting, 1, NS_PER_S);
}
