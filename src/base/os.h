/*
 * The thin layer over the system. Functions return false or -1 and set errno. None allocates, and
 * all are safe in any thread and in signal handlers.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

uint64_t os_monotonic_ns(void);

struct boot_id {
	char text[40];
};

/* Names this run of the monotonic clock. */
struct boot_id os_boot_id(void);

/* In bytes; UINT64_MAX if the kernel does not say. */
uint64_t os_available_memory(void);

/* Never zero, and not for secrets: it names files. */
uint64_t os_unique_id(void);

/* Writes all of it, or fails. */
bool os_write_at(int fd, const void *data, size_t size, uint64_t offset);

/* Reads a short file as a string. */
bool os_read_text(const char *path, char *text, size_t size);

/* Replaces `name` in one step, by way of a dot-file that readers of traces pass over. */
bool os_replace_file(int directory, const char *name, const void *data, size_t size, unsigned mode);

/* Only the second follows a link in the last place. */
int os_open_directory(int parent, const char *name);
int os_open_path(const char *path);

/* Opens a file that someone else may have planted: no link, no device, no waiting. */
int os_open_regular(int directory, const char *name, int flags);

/* Whether a file may grow to `size` without SIGXFSZ. */
bool os_file_size_allowed(uint64_t size);

/* Gives part of a shared mapping its memory, so that no later access raises SIGBUS. */
bool os_back_mapping(void *start, size_t size);

/* For words in shared memory. A timeout of zero is none. */
void os_futex_wait(const void *word, uint32_t expected, uint64_t timeout_ns);
void os_futex_wake(const void *word);

/*
 * Calls `visit` for each entry but "." and "..", until it returns false. Entries may be removed
 * meanwhile.
 */
bool os_list_directory(int directory, bool (*visit)(void *context, const char *name),
		       void *context);

/* Removes a file or a shallow tree, following no links. */
void os_remove_tree(int parent, const char *name);
