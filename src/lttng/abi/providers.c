/* Registers the events of a provider with libfurrow, and their probes with the call sites. */
#include <stdatomic.h>
#include <sys/mman.h>

#include "lttng/abi/debug.h"
#include "lttng/abi/event.h"
#include "lttng/abi/executable.h"

/* One mapping, which libfurrow sees go: the events, their table, and their descriptions. */
struct provider {
	const char *name;
	size_t size;
	size_t count;
	struct furrow_event **table;
	/* Only for a provider in the executable. */
	const struct ust_provider *lasting;
	struct provider *next;
	_Alignas(8) struct event events[];
};

/* A provider aborts its program unless it gets something. */
static struct provider left_out;
static struct provider *_Atomic lasting_providers;

static void changed(struct furrow_event *core)
{
	struct event *event = EVENT_OF(core, core);

	__atomic_store_n(&event->common.enabled, core->enabled, __ATOMIC_RELAXED);
	furrow_lttng_switch(&event->probe, core->enabled);
}

static struct provider *make_provider(const struct ust_provider *theirs)
{
	const size_t count = theirs->event_count;
	const size_t head_size = round_up(
		sizeof(struct provider) + count * (sizeof(struct event) + sizeof(void *)), 8);
	size_t size = head_size;

	for (size_t i = 0; i < count; i++)
		size += event_extra_size(theirs->events[i]);

	struct provider *provider =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (provider == MAP_FAILED)
		return NULL;
	*provider = (struct provider){ theirs->name, size, count,
				       .table = (void *)&provider->events[count] };

	char *extra = (char *)provider + head_size;
	for (size_t i = 0; i < count; i++) {
		const struct ust_description *description = theirs->events[i];
		struct event *event = &provider->events[i];

		event_describe(event, description, extra);
		extra += event_extra_size(description);
		event_connect(event);
		event->core.changed = changed;
		event->probe =
			(struct probe){ theirs->name, description->name,
					description->class->signature,
					.call = { description->class->probe, &event->common } };
		provider->table[i] = &event->core;
	}
	return provider;
}

FURROW_EXPORT struct provider *lttng_ust_probe_register(const struct ust_provider *theirs)
{
	const int saved = errno;
	size_t enabled = 0;

	if (theirs->major < UST_OLDEST_MAJOR || theirs->major > UST_NEWEST_MAJOR) {
		complain("the provider %s is not traced: its interface has version %u, and furrow "
			 "knows %d to %d. Build it again with furrow's headers",
			 theirs->name, theirs->major, UST_OLDEST_MAJOR, UST_NEWEST_MAJOR);
		return &left_out;
	}

	LIST_FOR_EACH(known, atomic_load(&lasting_providers) + 0)
		if (known->lasting == theirs)
			return known;

	struct provider *provider = make_provider(theirs);
	errno = saved;
	if (!provider) {
		complain("the provider %s is not traced: out of memory", theirs->name);
		return &left_out;
	}
	if (is_in_executable(theirs)) {
		provider->lasting = theirs;
		while (!atomic_compare_exchange_weak(&lasting_providers, &provider->next, provider))
			;
	}
	for (size_t i = 0; i < provider->count; i++)
		furrow_lttng_attach(&provider->events[i].probe);
	furrow_register(FURROW_ABI_VERSION, provider->table, provider->table + provider->count);
	for (size_t i = 0; i < provider->count; i++)
		enabled +=
			__atomic_load_n(&provider->events[i].core.enabled, __ATOMIC_RELAXED) != 0;
	debug("provider %s (interface %u.%u) is loaded; %zu of its %zu events are enabled",
	      theirs->name, theirs->major, theirs->minor, enabled, provider->count);
	return provider;
}

FURROW_EXPORT void lttng_ust_probe_unregister(struct provider *provider)
{
	if (!provider || provider == &left_out || provider->lasting)
		return;
	debug("provider %s is unloaded", provider->name);
	furrow_unregister(provider->table);
	for (size_t i = 0; i < provider->count; i++)
		furrow_lttng_detach(&provider->events[i].probe);
	if (furrow_lttng_settle())
		munmap(provider, provider->size);
}
