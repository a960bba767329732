#include "tracer/counters.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "tracer/pool.h"

/* System calls are made by number here, since libc's read and close are cancellation points. */

enum {
	SLOTS = 2 * MAX_CONTEXTS,
	READS_PER_RETRY = 4096,
	HIGH_DESCRIPTOR = 512,
};

struct counter {
	struct counter_kind kind;
	int fd;
	uint32_t failures;
	uint64_t id;   /* The kernel's, and never reused. */
	uint64_t base; /* What earlier descriptors had counted. */
	uint64_t last;
};

/* One thread's. Fork does not wipe these, or the child could not close its parent's counters. */
struct counter_set {
	struct counter_set *next;
	_Atomic int32_t owner;
	_Atomic bool opening; /* A signal handler that finds this set opens nothing. */
	_Atomic uint32_t count;
	struct counter counters[SLOTS];
};

static struct counter_set *_Atomic sets;
static pthread_key_t end_key;
static bool have_end_key;

static bool is_open(const struct counter *counter)
{
	uint64_t id;

	return counter->fd >= 0 && !syscall(SYS_ioctl, counter->fd, PERF_EVENT_IOC_ID, &id) &&
	       id == counter->id;
}

static void close_counter(struct counter *counter)
{
	if (is_open(counter))
		syscall(SYS_close, TAKE(counter->fd, -1));
	counter->fd = -1;
}

static void close_all(struct counter_set *set)
{
	for (uint32_t i = 0; i < LOAD(set->count); i++)
		close_counter(&set->counters[i]);
}

/* The thread may go on tracing after this, with the counts that it last read. */
static void thread_ends(void *argument)
{
	struct counter_set *set = argument;

	if (LOAD(set->owner) != gettid())
		return;
	atomic_store(&set->opening, true);
	close_all(set);
}

void counters_init(void)
{
	/* Early, because glibc allocates for a key past the first 32. */
	have_end_key = !pthread_key_create(&end_key, thread_ends);
}

void counters_after_fork(void)
{
	LIST_FOR_EACH(set, LOAD(sets)) {
		close_all(set);
		STORE(set->owner, 0);
	}
}

static struct counter_set *take_set(int32_t tid)
{
	LIST_FOR_EACH(set, LOAD_ACQUIRE(sets)) {
		int32_t owner = LOAD(set->owner);

		if ((!owner || thread_has_ended(owner)) &&
		    atomic_compare_exchange_strong(&set->owner, &owner, tid)) {
			close_all(set);
			STORE(set->count, 0);
			STORE(set->opening, false);
			return set;
		}
	}

	struct counter_set *set = mmap(NULL, sizeof(*set), PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (set == MAP_FAILED)
		return NULL;
	STORE(set->owner, tid);
	set->next = LOAD(sets);
	while (!atomic_compare_exchange_weak(&sets, &set->next, set))
		;
	return set;
}

static struct counter_set *set_of(struct thread *self)
{
	struct counter_set *set = LOAD(self->counters), *winner = NULL;

	if (set || LOAD(self->state) == THREAD_UNSET)
		return set;
	set = take_set(gettid());
	if (set && !atomic_compare_exchange_strong(&self->counters, &winner, set)) {
		STORE(set->owner, 0);
		return winner;
	}
	if (set && have_end_key)
		pthread_setspecific(end_key, set);
	return set;
}

static int open_event(const struct context_type *type, const struct presence *presence)
{
	const struct counter_kind kind = type->counter;
	/* These happen only in the kernel, and would stay at zero without it. */
	const bool in_kernel =
		kind.type == PERF_TYPE_SOFTWARE && (kind.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
						    kind.config == PERF_COUNT_SW_CPU_MIGRATIONS);
	struct perf_event_attr attributes = { .type = kind.type,
					      .size = PERF_ATTR_SIZE_VER0,
					      .config = kind.config,
					      .exclude_kernel = !in_kernel };
	const int fd =
		(int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0)
		return fd;

	const char *cause = strerrordesc_np(errno);
	if (errno == ENOENT || errno == EOPNOTSUPP)
		cause = "this machine does not have it";
	else if (errno == EACCES)
		cause = "the sysctl kernel.perf_event_paranoid forbids it";
	presence_report(presence, "cannot open the counter %s, which stands still: %s",
			type->field.name, cause);
	return -1;
}

void counter_probe(const struct context_type *type, const struct presence *presence)
{
	const int fd = open_event(type, presence);

	if (fd >= 0)
		close(fd);
}

/* Away from the low numbers, which the program counts on and is the first to reuse. */
static int move_high(int fd)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);

	const int high =
		fcntl(fd, F_DUPFD_CLOEXEC, (int)SMALLER(limit.rlim_cur / 2, HIGH_DESCRIPTOR));
	if (high < 0)
		return fd;
	syscall(SYS_close, fd);
	return high;
}

static void reopen(struct counter *counter, const struct context_type *type,
		   const struct presence *presence)
{
	const int opened = counter->failures++ % READS_PER_RETRY ? -1 : open_event(type, presence);

	counter->fd = -1;
	if (opened < 0)
		return;

	const int fd = move_high(opened);
	syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &counter->id);
	counter->base = counter->last;
	counter->failures = 0;
	atomic_signal_fence(memory_order_seq_cst);
	counter->fd = fd;
}

static struct counter *find(struct counter_set *set, struct counter_kind kind)
{
	for (uint32_t i = 0; i < LOAD_ACQUIRE(set->count); i++)
		if (set->counters[i].kind.type == kind.type &&
		    set->counters[i].kind.config == kind.config)
			return &set->counters[i];
	return NULL;
}

static struct counter *add(struct counter_set *set, struct counter_kind kind)
{
	/* Most of so many belong to sessions that have ended. */
	if (LOAD(set->count) == SLOTS) {
		close_all(set);
		STORE(set->count, 0);
	}

	struct counter *counter = &set->counters[LOAD(set->count)];
	*counter = (struct counter){ .kind = kind, .fd = -1 };
	STORE_RELEASE(set->count, LOAD(set->count) + 1);
	return counter;
}

static uint64_t read_in(struct counter_set *set, const struct context_type *type,
			const struct presence *presence)
{
	struct counter *counter = find(set, type->counter);
	uint64_t count;

	if (!counter || !is_open(counter)) {
		if (atomic_exchange(&set->opening, true))
			return counter ? counter->last : 0;
		/* A signal handler may have been here meanwhile. */
		counter = find(set, type->counter);
		if (!counter)
			counter = add(set, type->counter);
		if (!is_open(counter))
			reopen(counter, type, presence);
		atomic_store(&set->opening, false);
	}
	if (counter->fd >= 0 &&
	    syscall(SYS_read, counter->fd, &count, sizeof(count)) == sizeof(count))
		counter->last = LARGER(counter->last, counter->base + count);
	return counter->last;
}

uint64_t counter_read(struct thread *self, const struct context_type *type,
		      const struct presence *presence)
{
	const int saved = errno;
	struct counter_set *set = set_of(self);
	const uint64_t count = set ? read_in(set, type, presence) : 0;

	errno = saved;
	return count;
}
