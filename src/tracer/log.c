/* The log call: formats a message and records it as the event of its level. Any thread. */
#include <furrow/log.h>

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum {
	SHORT_MESSAGE = 1024,	/* Formatted on the stack. */
	HUGE_MESSAGE = 1 << 26, /* Over the largest event: not worth formatting. */
};

static const struct furrow_field fields[] = {
	{ .name = "message", .shape = FURROW_SHAPE_STRING, .size = 1 },
	{ .name = "file", .shape = FURROW_SHAPE_STRING, .size = 1 },
	{ .name = "line", .type = FURROW_TYPE_SIGNED, .size = sizeof(int) },
	{ .name = "function", .shape = FURROW_SHAPE_STRING, .size = 1 },
	{ 0 },
};

static const struct {
	const char *name;
	int level;
} levels[FURROW_LOG_EVENTS_] = {
	{ "log:emerg", FURROW_EMERG },	   { "log:alert", FURROW_ALERT },
	{ "log:crit", FURROW_CRIT },	   { "log:error", FURROW_ERROR },
	{ "log:warning", FURROW_WARNING }, { "log:notice", FURROW_NOTICE },
	{ "log:info", FURROW_INFO },	   { "log:debug", FURROW_DEBUG },
};

void furrow_log_register(unsigned abi_version, struct furrow_log_events *log)
{
	/* Another version has another layout, which furrow_register refuses. */
	if (abi_version == FURROW_ABI_VERSION && !log->table[0]) {
		for (size_t i = 0; i < FURROW_LOG_EVENTS_; i++) {
			log->events[i].name = levels[i].name;
			log->events[i].level = levels[i].level;
			log->events[i].fields = fields;
			log->table[i] = &log->events[i];
		}
	}
	furrow_register(abi_version, log->table, log->table + FURROW_LOG_EVENTS_);
}

/* A message may hold a zero byte, from "%c", and a string field must not. */
static struct furrow_piece piece_of(const char *text)
{
	return (struct furrow_piece){ text, strlen(text) };
}

void furrow_log_emit(struct furrow_event *event, const char *file, int line, const char *function,
		     const char *format, ...)
{
	const int saved = errno;
	const int scalars[2] = { line, 0 };
	struct furrow_piece pieces[] = { { 0 }, piece_of(file), piece_of(function) };
	char text[SHORT_MESSAGE];
	char *mapped = MAP_FAILED;
	va_list arguments;

	if (!format)
		format = "(null)";
	va_start(arguments, format);
	const int length = vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	const size_t size = (size_t)length + 1;

	/* Not malloc: the caller may be an allocator, or a signal handler that interrupted one. */
	if (length >= SHORT_MESSAGE)
		mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			      0);

	if (length < 0) {
		pieces[0] = piece_of(format);
	} else if (length < SHORT_MESSAGE) {
		pieces[0] = piece_of(text);
	} else if (mapped == MAP_FAILED) {
		furrow_drop(event);
		errno = saved;
		return;
	} else if (length >= HUGE_MESSAGE) {
		/* Counted as lost, by its size alone. A filter reads zeros. */
		pieces[0] = (struct furrow_piece){ mapped, size - 1 };
	} else {
		errno = saved; /* For "%m". */
		va_start(arguments, format);
		(void)vsnprintf(mapped, size, format, arguments);
		va_end(arguments);
		pieces[0] = piece_of(mapped);
	}
	furrow_emit(event, __builtin_return_address(0), scalars, pieces);
	if (mapped != MAP_FAILED)
		munmap(mapped, size);
	errno = saved;
}
