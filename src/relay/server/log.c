#include "relay/server/log.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/printable.h"
#include "base/util.h"

enum {
	LINES_PER_SECOND = 200
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t second;
static unsigned lines, dropped;

/* A pipe takes PIPE_BUF bytes at once if it takes any. */
static bool print_line(const char *message)
{
	char line[PIPE_BUF];
	size_t used = (size_t)snprintf(line, NAME_MAX, "%.200s: ", program_invocation_short_name);

	while (*message && used + 5 < sizeof(line)) {
		const size_t size = printable_utf8_size((const unsigned char *)message);

		memcpy(line + used, message, size);
		used += size
				?: (size_t)snprintf(line + used, 5, "\\x%02x",
						    (unsigned char)*message);
		message += size ?: 1;
	}
	line[used++] = '\n';
	return poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, 0) == 1 &&
	       write(STDERR_FILENO, line, used) > 0;
}

void relay_log(const char *format, ...)
{
	const uint64_t now = os_monotonic_ns() / NS_PER_S;
	char message[2048], note[64];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);

	pthread_mutex_lock(&lock);
	if (now > second) {
		second = now;
		lines = 0;
	}
	const bool allowed = ++lines <= LINES_PER_SECOND;
	snprintf(note, sizeof(note), "%u lines were left out here", dropped);
	if (allowed && dropped && print_line(note))
		dropped = 0;
	dropped += !(allowed && print_line(message));
	pthread_mutex_unlock(&lock);
}
