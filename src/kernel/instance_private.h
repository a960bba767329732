/* What the files behind instance.h share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "kernel/instance.h"

struct kernel_cpu_reader {
	int pipe;
	int stats;
	void *page;
	struct kbuffer *parser;
	struct kernel_raw_event event; /* `data` is null when the page is used up. */
};

struct kernel_waker {
	pthread_t thread;
	struct pollfd *watched; /* Null if there is no thread. */
	int nudge;
	atomic_bool fired;
	atomic_bool ending;
	bool urgent;
	void (*wake)(void *context);
	void *context;
};

struct kernel_instance {
	char name[KERNEL_OWNER_SIZE + 24];
	int directory; /* Locked, which tells a sweep that the instance is in use. */
	bool adopted;
	size_t page_size;
	unsigned cpu_count;
	struct kernel_cpu_reader *cpus;
	struct kernel_waker waker;
};

/* For the files of an instance. Sets errno. `flags` is O_TRUNC or O_APPEND. */
bool kernel_file_write(int directory, const char *file, int flags, const char *text);

/* Zero if it cannot be read. */
uint64_t kernel_file_number(int directory, const char *file);

/* Keeps a sweep away from an instance that is made and not yet locked. */
extern pthread_mutex_t kernel_instance_making;

/* Opens an instance's directory, unless a living daemon has it. */
int kernel_instance_lock(int parent, const char *name);
bool kernel_instance_remove(int parent, const char *name, int directory);

/* Notes whose it is, so that any daemon can remove it once that run directory has gone. */
void kernel_instance_label(int directory, const char *rundir);

/* After a failure too, the second releases what the first has taken. */
bool kernel_pages_open(struct kernel_instance *instance,
		       const struct kernel_instance_options *options, struct error *error);
void kernel_pages_close(struct kernel_instance *instance);
