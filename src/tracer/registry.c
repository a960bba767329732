#include "tracer/registry.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/text.h"
#include "tracer/counters.h"
#include "tracer/daemons.h"
#include "tracer/follower.h"
#include "tracer/heap.h"
#include "tracer/route.h"
#include "tracer/statedump.h"
#include "tracer/thread.h"

/* The events of one executable or library. */
struct table {
	struct table *next;
	struct furrow_event *const *key;
	unsigned references;
	struct manifest_range entry;
	size_t count;
	/*
	 * Once it is unregistered, the table's memory may go at any time. But it may also be that
	 * the process is exiting, and still traces: so the routes stay until it is known to be
	 * gone.
	 */
	struct route **routes;
	struct furrow_event *events[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table *tables, *departed;
static bool thread_allowed;

/* Null before the first registration; false in a child that no fork handler has run in. */
static bool *attached;

static void shield(struct registry_guard *guard)
{
	sigset_t all;

	guard->saved_errno = errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &guard->signals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
}

static void unshield(const struct registry_guard *guard)
{
	pthread_setcancelstate(guard->cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &guard->signals, NULL);
	errno = guard->saved_errno;
}

void registry_lock(struct registry_guard *guard)
{
	shield(guard);
	pthread_mutex_lock(&lock);
}

bool registry_lock_for_crash(struct registry_guard *guard)
{
	if (!attached || !*attached)
		return false;
	shield(guard);
	for (int tries = 0; tries < 1000; tries++) {
		if (!pthread_mutex_trylock(&lock))
			return true;
		poll(NULL, 0, 1);
	}
	unshield(guard);
	return false;
}

void registry_unlock(const struct registry_guard *guard)
{
	const struct registry_guard before = *guard;

	pthread_mutex_unlock(&lock);
	unshield(&before);
}

#define LOCKED \
	__attribute__((cleanup(registry_unlock))) struct registry_guard guard; \
	registry_lock(&guard)

static bool is_unmapped(const void *address)
{
	const size_t page = (size_t)getpagesize();

	return msync((char *)address - (uintptr_t)address % page, page, MS_ASYNC) &&
	       errno == ENOMEM;
}

/* Those that were unmapped, or whose place a new table has taken. */
static void forget_departed(struct furrow_event *const *reused_key)
{
	for (struct table **link = &departed; *link;) {
		struct table *table = *link;

		if (table->key != reused_key && !is_unmapped(table->key)) {
			link = &table->next;
			continue;
		}
		*link = table->next;
		for (size_t i = 0; i < table->count; i++)
			if (table->routes[i])
				garbage_add(&table->routes[i]->garbage);
		heap_free(table);
	}
}

static void update_routes(void)
{
	LIST_FOR_EACH(table, tables)
		for (size_t i = 0; i < table->count; i++)
			route_update(table->events[i]);
	LIST_FOR_EACH(table, departed)
		for (size_t i = 0; i < table->count; i++)
			if (table->routes[i])
				route_close_ended(table->routes[i]);
	sinks_retire();
}

static void route_dump(void)
{
	for (size_t i = 0; i < statedump_event_count; i++)
		route_update_for_dump(statedump_events[i]);
}

/* The dump's events have routes only while it is written. */
static void dump_state(void)
{
	bool wanted = false;

	route_dump();
	for (size_t i = 0; i < statedump_event_count; i++)
		wanted |= statedump_events[i]->enabled;
	if (wanted)
		statedump_emit();
	LIST_FOR_EACH(sink, sinks)
		sink->dump_due = false;
	route_dump();
}

void registry_refresh(bool threaded)
{
	if (daemons_read(threaded))
		update_routes();
	dump_state();
}

static void attach(void)
{
	*attached = true;
	thread_claim();
	registry_refresh(thread_allowed && follower_start());
}

static struct registry_guard fork_guard;
static bool fork_interrupts_event;

static void before_fork(void)
{
	struct registry_guard guard;

	registry_lock(&guard);
	follower_await_start();
	fork_guard = guard;
	fork_interrupts_event = LOAD(thread_self->state) >= THREAD_FIRST_EPOCH;
}

static void after_fork_in_parent(void)
{
	fork_guard.saved_errno = errno;
	registry_unlock(&fork_guard);
}

static void become_child(void)
{
	threads_after_fork();
	counters_after_fork();
	daemons_after_fork();
	sinks_after_fork();
	LIST_FOR_EACH(table, tables)
		for (size_t i = 0; i < table->count; i++)
			route_after_fork(table->events[i]->route);
	LIST_FOR_EACH(table, departed)
		for (size_t i = 0; i < table->count; i++)
			route_after_fork(table->routes[i]);
	attach();
}

static void after_fork_in_child(void)
{
	become_child();
	/* Lets go of the parent's own rings, unless an event is about to go on writing to them. */
	if (!fork_interrupts_event)
		garbage_collect();
	registry_unlock(&fork_guard);
}

static bool prepare(bool only_of_record)
{
	bool *flag = map_wiped_on_fork(sizeof(*flag));

	if (!flag || !daemons_init(only_of_record))
		return false;
	attached = flag;
	sinks_init();
	counters_init();
	manifest_add(statedump_events, statedump_event_count);
	return true;
}

static bool start(void)
{
	if (!prepare(false))
		return false;
	thread_allowed = !text_means_off(secure_getenv("FURROW_THREAD"));
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	return true;
}

bool registry_start_as(const struct identity *identity)
{
	LOCKED;
	struct thread *self = prepare(true) ? thread_claim() : NULL;

	if (!self)
		return false;
	*attached = true;
	self->identity = *identity;
	daemons_read(false);
	return true;
}

/* After a raw clone, the lock may belong to a thread that does not exist here. */
static bool lock_is_usable(void)
{
	if (!attached || *attached)
		return true;
	return !pthread_mutex_trylock(&lock) && !pthread_mutex_unlock(&lock);
}

static struct table *make_table(struct furrow_event *const *begin, struct furrow_event *const *end)
{
	const size_t most = (size_t)(end - begin);
	struct table *table = heap_alloc(sizeof(*table) + 2 * most * sizeof(void *));

	if (!table)
		return NULL;
	/* Old routes belong to the departed; the mark finds duplicates without a search. */
	for (struct furrow_event *const *at = begin; at != end; at++)
		if (*at)
			__atomic_store_n(&(*at)->route, NULL, __ATOMIC_RELAXED);
	for (struct furrow_event *const *at = begin; at != end; at++)
		if (*at && (*at)->enabled != -1) {
			(*at)->enabled = -1;
			table->events[table->count++] = *at;
		}
	for (size_t i = 0; i < table->count; i++)
		table->events[i]->enabled = 0;
	table->key = begin;
	table->references = 1;
	table->routes = (void *)&table->events[most];
	return table;
}

void furrow_register(unsigned abi_version, struct furrow_event *const *begin,
		     struct furrow_event *const *end)
{
	if (abi_version != FURROW_ABI_VERSION || begin == end || !lock_is_usable())
		return;

	LOCKED;
	LIST_FOR_EACH(table, tables)
		if (table->key == begin) {
			table->references++;
			return;
		}

	const bool first = !attached;
	if (first && !start())
		return;
	if (!first && !*attached)
		become_child();

	struct table *table = make_table(begin, end);
	if (table) {
		table->entry = manifest_add(table->events, table->count);
		daemons_write_manifest(table->entry);
	}
	/* Once the manifest has the table, so that the process file is written in one go. */
	if (first)
		attach();
	if (!table)
		return;
	forget_departed(begin);
	LIST_APPEND(tables, table);
	for (size_t i = 0; i < table->count; i++)
		route_update(table->events[i]);
	garbage_collect();
}

void furrow_unregister(struct furrow_event *const *begin)
{
	if (!lock_is_usable())
		return;

	LOCKED;
	struct table **link = &tables;
	while (*link && (*link)->key != begin)
		link = &(*link)->next;
	if (!*link || --(*link)->references)
		return;

	struct table *table = *link;
	*link = table->next;
	table->next = departed;
	departed = table;
	for (size_t i = 0; i < table->count; i++)
		table->routes[i] = table->events[i]->route;
	daemons_write_manifest(manifest_remove(table->entry));
}

static __attribute__((destructor(101))) void at_exit(void)
{
	if (!attached || !*attached)
		return;

	LOCKED;
	daemons_leave();
}
