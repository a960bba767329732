/* An event's format file, parsed by libtraceevent. Any thread. */
#pragma once

#include <event-parse.h>

struct kernel_format {
	struct tep_handle *parser;
	struct tep_event *event;
};

#define AUTO_KERNEL_FORMAT __attribute__((cleanup(kernel_format_free)))

/* Only the id and the fields. Free `format` after a failure too. */
bool kernel_format_parse(struct kernel_format *format, const char *text);
void kernel_format_free(struct kernel_format *format);
