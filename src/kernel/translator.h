/* The inside of a translator: from the text of a format to steps that read a record. Any thread. */
#pragma once

#include "kernel/events.h"

/* Where the bytes of a field lie. */
enum kernel_extent {
	KERNEL_EXTENT_FIXED,
	KERNEL_EXTENT_ABSOLUTE, /* __data_loc: the field holds a size and an offset. */
	KERNEL_EXTENT_RELATIVE, /* __rel_loc: the offset counts from the end of the field. */
	KERNEL_EXTENT_REST
};

enum kernel_operation {
	KERNEL_STEP_INTEGER,
	KERNEL_STEP_PRIORITY,
	KERNEL_STEP_TASK_STATE,
	KERNEL_STEP_PROCESS,
	/* From here on, they have an extent. */
	KERNEL_STEP_REQUEST_FLAGS,
	KERNEL_STEP_STRING,
	KERNEL_STEP_ARRAY,
	KERNEL_STEP_SEQUENCE, /* Makes two fields: the count, and the elements. */
};

struct kernel_step {
	uint8_t operation;
	uint8_t extent;
	uint8_t width; /* Of the scalar that it makes, or of each element. */
	uint32_t offset;
	uint32_t size;
	uint32_t limit; /* Of a sequence, in bytes. */
};

/* `probe_format` is null, or that of the event probe which stands in for a system call's entry. */
struct kernel_translator *kernel_translator_compile(const struct kernel_event *event,
						    const char *format, const char *probe_format,
						    uint32_t syscall_buffers, struct error *error);
