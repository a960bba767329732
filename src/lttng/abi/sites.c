/* liblttng-ust-tracepoint.so.1, which every file with call sites opens by that name. */
#include "lttng/abi/sites.h"

#include <string.h>

#include "lttng/abi/debug.h"
#include "lttng/abi/executable.h"
#include "lttng/abi/readers.h"
#include "lttng/source/lock.h"
#include "tracer/heap.h"

enum {
	BUCKETS = 1024
};

struct call_list {
	struct call_list *next_retired;
	struct ust_call calls[];
};

struct site {
	struct site *next;
	struct ust_tracepoint *tracepoint;
	struct call_list *list;
};

/* The call sites of one executable or library. */
struct module {
	struct module *next;
	struct ust_tracepoint *const *key;
	bool stays;
	size_t count;
	struct site sites[];
};

static struct bucket {
	struct site *sites;
	struct probe *probes;
} buckets[BUCKETS];

/* Guards the heap too. */
static _Atomic pid_t lock;
static struct module *modules;
static struct call_list *retired;

#define PUSH(first, item, link) \
	do { \
		(item)->link = (first); \
		__atomic_store_n(&(first), item, __ATOMIC_RELEASE); \
	} while (0)

#define UNLINK(first, item) \
	do { \
		__typeof__(&(first)) link_ = &(first); \
		while (*link_ && *link_ != (item)) \
			link_ = &(*link_)->next; \
		if (*link_) \
			*link_ = (item)->next; \
	} while (0)

static struct bucket *bucket_of(const char *event)
{
	uint32_t hash = 0;

	for (; *event; event++)
		hash = hash * 31 + (unsigned char)*event;
	return &buckets[hash % BUCKETS];
}

static bool is_named(const struct ust_tracepoint *tracepoint, const char *provider,
		     const char *event)
{
	return !strcmp(tracepoint->event, event) && !strcmp(tracepoint->provider, provider);
}

static bool serves(const struct probe *probe, const struct ust_tracepoint *tracepoint)
{
	return is_named(tracepoint, probe->provider, probe->event) &&
	       (!probe->signature || !strcmp(probe->signature, tracepoint->signature));
}

static void update_state(const struct bucket *bucket, struct ust_tracepoint *tracepoint)
{
	bool on = false;

	LIST_FOR_EACH(probe, bucket->probes)
		on = on || (probe->on && serves(probe, tracepoint));
	__atomic_store_n(&tracepoint->state, on, __ATOMIC_RELEASE);
}

static void publish(struct site *site, struct call_list *list)
{
	struct call_list *old = TAKE(site->list, list);

	__atomic_store_n(&site->tracepoint->calls, list ? list->calls : NULL, __ATOMIC_RELEASE);
	if (old)
		PUSH(retired, old, next_retired);
}

/* A list has the probes that are off as well, so that switching one allocates nothing. */
static void connect_site(const struct bucket *bucket, struct site *site)
{
	struct ust_tracepoint *tracepoint = site->tracepoint;
	struct call_list *list = NULL;
	size_t count = 0;

	LIST_FOR_EACH(probe, bucket->probes) {
		if (serves(probe, tracepoint))
			count += probe->call.function != NULL;
		else if (is_named(tracepoint, probe->provider, probe->event))
			debug("%s:%s is called with (%s), so its probe for (%s) is left out",
			      probe->provider, probe->event, tracepoint->signature,
			      probe->signature);
	}
	if (count) {
		list = heap_alloc(sizeof(*list) + (count + 1) * sizeof(list->calls[0]));
		if (!list)
			complain("no memory to trace %s:%s", tracepoint->provider,
				 tracepoint->event);
	}
	LIST_FOR_EACH(probe, bucket->probes)
		if (list && probe->call.function && serves(probe, tracepoint))
			list->calls[--count] = probe->call;
	publish(site, list);
	update_state(bucket, tracepoint);
}

static void connect_sites(const char *provider, const char *event)
{
	const struct bucket *bucket = bucket_of(event);

	LIST_FOR_EACH(site, bucket->sites)
		if (is_named(site->tracepoint, provider, event))
			connect_site(bucket, site);
}

void furrow_lttng_attach(struct probe *probe)
{
	HOLD(lock);
	PUSH(bucket_of(probe->event)->probes, probe, next);
	connect_sites(probe->provider, probe->event);
}

void furrow_lttng_switch(struct probe *probe, bool on)
{
	HOLD(lock);
	const struct bucket *bucket = bucket_of(probe->event);

	probe->on = on;
	LIST_FOR_EACH(site, bucket->sites)
		if (serves(probe, site->tracepoint))
			update_state(bucket, site->tracepoint);
}

void furrow_lttng_detach(struct probe *probe)
{
	HOLD(lock);
	UNLINK(bucket_of(probe->event)->probes, probe);
	connect_sites(probe->provider, probe->event);
}

static struct call_list *take_retired(void)
{
	HOLD(lock);
	return TAKE(retired, NULL);
}

bool furrow_lttng_settle(void)
{
	struct call_list *lists = take_retired();

	if (!furrow_lttng_await_readers())
		return false;

	HOLD(lock);
	while (lists)
		heap_free(TAKE(lists, lists->next_retired));
	return true;
}

int lttng_ust_tracepoint_module_register(struct ust_tracepoint *const *tracepoints, int count)
{
	const bool stays = is_in_executable(tracepoints);
	HOLD(lock);
	struct module *module =
		heap_alloc(sizeof(*module) + (size_t)LARGER(count, 0) * sizeof(module->sites[0]));

	if (!module) {
		complain("no memory for %d tracepoints, which will not be traced", count);
		return -ENOMEM;
	}
	module->key = tracepoints;
	module->stays = stays;
	for (int i = 0; i < count; i++) {
		if (!tracepoints[i])
			continue;

		struct bucket *bucket = bucket_of(tracepoints[i]->event);
		struct site *site = &module->sites[module->count++];

		site->tracepoint = tracepoints[i];
		PUSH(bucket->sites, site, next);
		connect_site(bucket, site);
	}
	PUSH(modules, module, next);
	return 0;
}

static void remove_site(struct site *site)
{
	struct ust_tracepoint *tracepoint = site->tracepoint;
	struct bucket *bucket = bucket_of(tracepoint->event);

	UNLINK(bucket->sites, site);
	/* Modules that define the same tracepoint share the first one's. */
	LIST_FOR_EACH(other, bucket->sites)
		if (other->tracepoint == tracepoint) {
			connect_site(bucket, other);
			if (site->list)
				PUSH(retired, site->list, next_retired);
			return;
		}
	__atomic_store_n(&tracepoint->state, 0, __ATOMIC_RELAXED);
	publish(site, NULL);
}

static bool remove_module(struct ust_tracepoint *const *key)
{
	HOLD(lock);
	struct module *module = modules;

	while (module && module->key != key)
		module = module->next;
	if (!module || module->stays)
		return false;
	UNLINK(modules, module);
	for (size_t i = 0; i < module->count; i++)
		remove_site(&module->sites[i]);
	heap_free(module);
	return retired;
}

FURROW_EXPORT int lttng_ust_tracepoint_module_unregister(struct ust_tracepoint *const *tracepoints)
{
	if (remove_module(tracepoints))
		furrow_lttng_settle();
	return 0;
}

/* A program may hook a function of its own to a tracepoint. */
FURROW_EXPORT int lttng_ust_tracepoint_provider_register(const char *provider, const char *event,
							 void (*function)(void), void *data,
							 const char *signature)
{
	struct probe *probe =
		malloc(sizeof(*probe) + strlen(provider) + strlen(event) + strlen(signature) + 3);

	if (!probe)
		return -ENOMEM;

	char *const provider_copy = (char *)(probe + 1);
	char *const event_copy = stpcpy(provider_copy, provider) + 1;
	char *const signature_copy = stpcpy(event_copy, event) + 1;

	stpcpy(signature_copy, signature);
	*probe = (struct probe){
		provider_copy, event_copy, signature_copy, { function, data }, .on = true
	};
	furrow_lttng_attach(probe);
	return 0;
}

static struct probe *take_hook(const char *provider, const char *event, struct ust_call call)
{
	HOLD(lock);
	struct bucket *bucket = bucket_of(event);

	LIST_FOR_EACH(probe, bucket->probes)
		if (probe->call.function == call.function && probe->call.data == call.data &&
		    !strcmp(probe->provider, provider) && !strcmp(probe->event, event)) {
			UNLINK(bucket->probes, probe);
			connect_sites(provider, event);
			return probe;
		}
	return NULL;
}

FURROW_EXPORT int lttng_ust_tracepoint_provider_unregister(const char *provider, const char *event,
							   void (*function)(void), void *data)
{
	AUTO_FREE struct probe *probe =
		take_hook(provider, event, (struct ust_call){ function, data });

	if (!probe)
		return -ENOENT;
	furrow_lttng_settle();
	return 0;
}

FURROW_EXPORT void lttng_ust_tp_rcu_read_lock(void)
{
	reader_enter();
}

FURROW_EXPORT void lttng_ust_tp_rcu_read_unlock(void)
{
	reader_leave();
}

FURROW_EXPORT void *lttng_ust_tp_rcu_dereference_sym(void *pointer)
{
	return pointer;
}

FURROW_EXPORT void lttng_ust_tp_disable_destructors(void)
{
}

/*
 * Always "disabled". Otherwise a module's destructor clears the pointers through which other
 * threads are calling this library, in order to close it; and it never unloads.
 */
FURROW_EXPORT int lttng_ust_tp_get_destructors_state(void)
{
	return 0;
}
