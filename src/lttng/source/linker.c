/*
 * Joins tracepoints that have dynamic linkage to their providers, whichever is loaded first.
 * Constructors and destructors call it, and so does libfurrow, with its registry locked.
 */
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lttng/source/gate.h"
#include "lttng/source/lock.h"

/* The offers of one executable or library. Once that is gone, the next one reuses it. */
struct provider {
	struct furrow_lttng_gate gate;
	struct provider *next;
	struct furrow_lttng_offer *const *begin, *const *end;
	bool closing;
};

static struct provider *providers;

static _Atomic pid_t lock;

/* Spaces do not count, and C's _Bool is C++'s bool. */
static char next_letter(const char **text)
{
	*text += strspn(*text, " ");
	if (strncmp(*text, "_Bool", 5) == 0) {
		*text += 2;
		return 'b';
	}
	return *(*text)++;
}

static bool same_types(const char *left, const char *right)
{
	for (char letter; (letter = next_letter(&left)) == next_letter(&right);)
		if (!letter)
			return true;
	return false;
}

static void tell(const struct furrow_lttng_site *site)
{
	__atomic_store_n(site->enabled,
			 __atomic_load_n(&site->offer->event->enabled, __ATOMIC_SEQ_CST) > 0,
			 __ATOMIC_RELAXED);
}

static bool link_to(struct furrow_lttng_site *site, struct provider *provider)
{
	for (struct furrow_lttng_offer *const *at = provider->begin; at != provider->end; at++) {
		struct furrow_lttng_offer *offer = *at;

		if (!offer || strcmp(offer->event->name, site->name) != 0)
			continue;
		if (!same_types(offer->signature, site->signature)) {
			if (secure_getenv("LTTNG_UST_DEBUG"))
				dprintf(STDERR_FILENO,
					"furrow: %s is called with (%s) but its probe takes (%s)\n",
					site->name, site->signature, offer->signature);
			continue;
		}
		site->offer = offer;
		site->probe = offer->probe;
		site->next = offer->sites;
		/* Pairs with the fence in furrow_lttng_announce(). */
		__atomic_store_n(&offer->sites, site, __ATOMIC_SEQ_CST);
		/* These publish the probe. */
		__atomic_store_n(&site->gate, &provider->gate, __ATOMIC_RELEASE);
		__atomic_store_n(&site->linker, &furrow_lttng_linker_1, __ATOMIC_RELEASE);
		tell(site);
		return true;
	}
	return false;
}

static void link_sites(struct furrow_lttng_site *begin, struct furrow_lttng_site *end)
{
	HOLD(lock);
	for (struct furrow_lttng_site *site = begin; site < end; site++) {
		if (!__atomic_load_n(&site->ready, __ATOMIC_SEQ_CST) || site->offer)
			continue;
		for (struct provider *provider = providers; provider; provider = provider->next)
			if (!provider->closing && link_to(site, provider))
				break;
	}
}

static void close_site(struct furrow_lttng_site *site)
{
	__atomic_store_n(&site->gate, NULL, __ATOMIC_SEQ_CST);
	site->offer = NULL;
}

/* Leaves the flag alone, which may be another module's. */
static void unlink_site(struct furrow_lttng_site *site)
{
	HOLD(lock);
	if (!site->offer)
		return;
	for (struct furrow_lttng_site **link = &site->offer->sites; *link; link = &(*link)->next)
		if (*link == site) {
			__atomic_store_n(link, site->next, __ATOMIC_RELAXED);
			break;
		}
	close_site(site);
}

const struct furrow_lttng_linker furrow_lttng_linker_1 = { link_sites, unlink_site,
							   furrow_gate_enter, furrow_gate_leave };

static void link_notes(char *at, size_t size, size_t alignment)
{
	while (size >= sizeof(ElfW(Nhdr))) {
		const ElfW(Nhdr) *note = (void *)at;
		const size_t head = (sizeof(*note) + note->n_namesz + alignment - 1) & -alignment;
		const size_t whole = (head + note->n_descsz + alignment - 1) & -alignment;

		if (whole > size || whole < sizeof(*note))
			return;
		if (note->n_type == FURROW_LTTNG_NOTE_SITES && note->n_descsz == 8 &&
		    note->n_namesz == sizeof(FURROW_LTTNG_NOTE_OWNER) &&
		    memcmp(note + 1, FURROW_LTTNG_NOTE_OWNER, note->n_namesz) == 0) {
			int32_t *offsets = (void *)(at + head);

			link_sites((void *)((char *)&offsets[0] + offsets[0]),
				   (void *)((char *)&offsets[1] + offsets[1]));
		}
		at += whole;
		size -= whole;
	}
}

static bool is_loaded(const struct dl_phdr_info *object, const ElfW(Phdr) * part)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *load = &object->dlpi_phdr[i];

		if (load->p_type == PT_LOAD && load->p_flags & PF_R &&
		    part->p_vaddr >= load->p_vaddr &&
		    part->p_vaddr + part->p_memsz <= load->p_vaddr + load->p_memsz)
			return true;
	}
	return false;
}

static int link_object(struct dl_phdr_info *object, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *part = &object->dlpi_phdr[i];

		if (part->p_type == PT_NOTE && is_loaded(object, part))
			/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
			link_notes((char *)(object->dlpi_addr + part->p_vaddr), part->p_memsz,
				   part->p_align == 8 ? 8 : 4);
	}
	return 0;
}

static struct provider *find(struct furrow_lttng_offer *const *begin)
{
	struct provider *provider = providers;

	while (provider && provider->begin != begin)
		provider = provider->next;
	return provider;
}

static bool add_provider(struct furrow_lttng_offer *const *begin,
			 struct furrow_lttng_offer *const *end)
{
	HOLD(lock);
	if (find(begin))
		return false;

	struct provider *provider = find(NULL);

	if (!provider) {
		/* Not malloc: the provider may be that of an allocator. */
		provider = mmap(NULL, sizeof(*provider), PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (provider == MAP_FAILED)
			return false;
		provider->next = providers;
		__atomic_store_n(&providers, provider, __ATOMIC_RELEASE);
	}
	provider->begin = begin;
	provider->end = end;
	provider->closing = false;
	return true;
}

void furrow_lttng_provide(struct furrow_lttng_offer *const *begin,
			  struct furrow_lttng_offer *const *end)
{
	if (add_provider(begin, end))
		dl_iterate_phdr(link_object, NULL);
}

/* Returns the provider if it had callers, which may still be inside. */
static struct provider *close_provider(struct furrow_lttng_offer *const *begin)
{
	HOLD(lock);
	struct provider *provider = find(begin);
	bool called = false;

	if (!provider)
		return NULL;
	provider->closing = true;
	for (struct furrow_lttng_offer *const *at = begin; at != provider->end; at++)
		while (*at && (*at)->sites) {
			struct furrow_lttng_site *site = (*at)->sites;

			__atomic_store_n(&(*at)->sites, site->next, __ATOMIC_RELAXED);
			__atomic_store_n(site->enabled, 0, __ATOMIC_RELAXED);
			close_site(site);
			called = true;
		}
	if (called)
		return provider;
	provider->begin = NULL;
	return NULL;
}

void furrow_lttng_withdraw(struct furrow_lttng_offer *const *begin)
{
	struct provider *provider = close_provider(begin);

	if (!provider)
		return;

	/* Not under the lock, which a thread in a probe may need. */
	const int saved = errno;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	furrow_gate_drain(&provider->gate);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved;
	{
		HOLD(lock);
		provider->begin = NULL;
	}
	/* Another provider may have the same probes. */
	dl_iterate_phdr(link_object, NULL);
}

void furrow_lttng_announce(struct furrow_lttng_offer *offer)
{
	/* Either a site that is being linked reads the new state, or it is seen here. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&offer->sites, __ATOMIC_RELAXED))
		return;

	HOLD(lock);
	for (const struct furrow_lttng_site *site = offer->sites; site; site = site->next)
		tell(site);
}

static void after_fork(void)
{
	for (struct provider *provider = providers; provider; provider = provider->next)
		furrow_gate_after_fork(&provider->gate);
}

static __attribute__((constructor)) void start(void)
{
	/* Without it, a child waits for its parent's threads until its patience ends. */
	(void)pthread_atfork(NULL, NULL, after_fork);
}
