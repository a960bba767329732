#include "kernel/format.h"

#include <pthread.h>
#include <string.h>

#include "base/buffer.h"

bool kernel_format_parse(struct kernel_format *format, const char *text)
{
	/* libtraceevent keeps the state of its parser in globals. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	const char *printing = strstr(text, "\nprint fmt:");
	AUTO_BUFFER struct buffer fields = { 0 };
	bool parsed;

	*format = (struct kernel_format){ 0 };
	if (!printing)
		return false;
	/* How to print it is arbitrary C: slow to parse, and often beyond the library. */
	buffer_append(&fields, text, (size_t)(printing - text));
	buffer_printf(&fields, "\nprint fmt: \"\"\n");
	pthread_mutex_lock(&lock);
	format->parser = tep_alloc();
	parsed =
		format->parser && !fields.failed &&
		tep_parse_format(format->parser, &format->event, fields.data, fields.size, "") == 0;
	pthread_mutex_unlock(&lock);
	return parsed;
}

void kernel_format_free(struct kernel_format *format)
{
	tep_free(format->parser);
	*format = (struct kernel_format){ 0 };
}
