/*
 * How a crash handler reaches libfurrow. Either may be static, private to a plugin, or loaded
 * first, so they find each other by ELF notes and not by symbols: whichever comes second puts the
 * hook in a slot. This is a binary interface between releases, and the last events are one between
 * 32-bit and 64-bit programs too. A change takes new note types.
 */
#pragma once

#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct crash_facts {
	int32_t signal;
	int32_t tid;
	uint64_t address;
	const char *cause;	/* In words. */
	const uint64_t *frames; /* Of the crashed thread, innermost first. */
	uint32_t frame_count;
	const char *stack; /* The same, as lines of the report. */
	size_t stack_length;
};

/* Async-signal-safe, for one thread at a time. */
struct crash_hook {
	/* Null if the process has traced nothing. The result lasts until the next call. */
	const struct crash_recent *(*look_back)(void);
	/* False if the process records in no session. */
	bool (*record)(const struct crash_facts *facts);
};

enum {
	CRASH_RECENT_EVENTS = 20,
	CRASH_RECENT_CHANNELS = 64,
	/* A process may hold several copies of libfurrow. */
	CRASH_HOOK_SLOTS = 4,
};

struct crash_recent_event {
	uint64_t age_ns;
	uint64_t record;  /* The address of a copy, or of a large record in its ring. */
	uint64_t time;	  /* As in its header, which tells whether it is still there. */
	uint64_t class;	  /* The address of its entry in the catalogue. */
	uint32_t size;	  /* Zero if this place is empty. */
	uint32_t unknown; /* Another process may have written it. */
};

/* The newest events of each channel, in no order. */
struct crash_recent {
	uint64_t channel_count;
	struct crash_recent_event events[CRASH_RECENT_CHANNELS][CRASH_RECENT_EVENTS];
};

struct crash_slots {
	const struct crash_hook *_Atomic hooks[CRASH_HOOK_SLOTS];
};

#define CRASH_NOTE_HOOK 1
#define CRASH_NOTE_SLOTS 2

/* The note holds the distance to `object`, which must be hidden and marked as used. */
#define CRASH_NOTE(type, object) CRASH_NOTE_(type, object)
#define CRASH_NOTE_(type, object) \
	__asm__(".pushsection .note.furrow, \"a\", %note\n" \
		".balign 4\n" \
		".long 7, 4, " #type "\n" \
		".asciz \"furrow\"\n" \
		".balign 4\n" \
		".long " #object " - .\n" \
		".popsection")

struct crash_note {
	ElfW(Nhdr) header;
	char name[8];
	int32_t distance;
};

struct crash_note_search {
	uint32_t type;
	void (*found)(void *object);
};

static inline int crash_notes_visit(struct dl_phdr_info *image, size_t size, void *data)
{
	const struct crash_note_search *search = data;
	const struct crash_note wanted = { { 7, 4, search->type }, "furrow", 0 };
	const size_t prefix = sizeof(wanted) - sizeof(wanted.distance);

	(void)size;
	for (const ElfW(Phdr) *part = image->dlpi_phdr; part < image->dlpi_phdr + image->dlpi_phnum;
	     part++) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		char *notes = (char *)(image->dlpi_addr + part->p_vaddr);

		/* Linkers differ in how they pad notes, but all keep them on multiples of 4. */
		for (size_t at = 0; part->p_type == PT_NOTE && at + sizeof(wanted) <= part->p_memsz;
		     at += 4) {
			int32_t distance;

			if (memcmp(notes + at, &wanted, prefix) != 0)
				continue;
			memcpy(&distance, notes + at + prefix, sizeof(distance));
			search->found(notes + at + prefix + distance);
		}
	}
	return 0;
}

/* Not for signal handlers. */
static inline void crash_notes_find(uint32_t type, void (*found)(void *object))
{
	dl_iterate_phdr(crash_notes_visit, &(struct crash_note_search){ type, found });
}

static inline void crash_slots_add(struct crash_slots *slots, const struct crash_hook *hook)
{
	for (int i = 0; i < CRASH_HOOK_SLOTS; i++) {
		const struct crash_hook *taken = NULL;

		if (atomic_compare_exchange_strong(&slots->hooks[i], &taken, hook) || taken == hook)
			return;
	}
}
