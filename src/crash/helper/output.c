#include "crash/helper/output.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"
#include "crash/format.h"

enum {
	STALL_MS = 100,
	RETRY_MS = 2
};

void crash_output_take_turn(uint64_t deadline_ns)
{
	/*
	 * This kind of lock belongs to the process, so it works on an inherited descriptor, and
	 * ends with the helper. The byte is one that a program's own locks are unlikely to name.
	 */
	const struct flock lock = { .l_type = F_WRLCK, .l_start = INT64_MAX - 1, .l_len = 1 };

	while (fcntl(STDERR_FILENO, F_SETLK, &lock) && (errno == EAGAIN || errno == EACCES) &&
	       os_monotonic_ns() < deadline_ns)
		poll(NULL, 0, RETRY_MS);
}

void crash_output_line(struct crash_output *output, const char *prefix, const char *format, ...)
{
	char raw[2 * PATH_MAX], line[sizeof(raw)];
	struct crash_text text = crash_text_start(line, sizeof(line));
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	crash_text_add(&text, prefix);
	crash_text_escaped(&text, raw);
	crash_text_end_line(&text);
	buffer_append(&output->pending, line, text.length);
}

static bool wait_for_room(struct crash_output *output)
{
	struct pollfd wanted = { .fd = STDERR_FILENO, .events = POLLOUT };

	while (poll(&wanted, 1, os_monotonic_ns() < output->deadline_ns ? STALL_MS : 0) <= 0) {
		if (os_monotonic_ns() >= output->deadline_ns)
			return false;
		output->stalled(output->context);
	}
	return wanted.revents & POLLOUT;
}

void crash_output_flush(struct crash_output *output)
{
	const char *next = output->pending.data;
	size_t left = output->pending.size;

	while (left && wait_for_room(output)) {
		/* A pipe that has room takes this much in one piece, without blocking. */
		const size_t most = SMALLER(left, PIPE_BUF);
		const char *end = memrchr(next, '\n', most);
		const ssize_t count =
			write(STDERR_FILENO, next, end ? (size_t)(end + 1 - next) : most);

		if (count > 0) {
			next += count;
			left -= (size_t)count;
		} else if ((errno != EAGAIN && errno != EINTR) ||
			   os_monotonic_ns() >= output->deadline_ns) {
			break;
		}
	}
	buffer_free(&output->pending);
}
