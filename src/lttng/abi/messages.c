/* tracef() and tracelog(). Any thread; they keep errno. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lttng/abi/scratch.h"
#include "lttng/abi/sites.h"

enum {
	SHORT_MESSAGE = 512,
	/* Over the largest event, so that what is cut there is counted as too large. */
	LONGEST_MESSAGE = 8 << 20,
};

/* clang-format off */
#define LEVELS(X) \
	X(EMERG) X(ALERT) X(CRIT) X(ERR) X(WARNING) X(NOTICE) X(INFO) X(DEBUG_SYSTEM) \
	X(DEBUG_PROGRAM) X(DEBUG_PROCESS) X(DEBUG_MODULE) X(DEBUG_UNIT) X(DEBUG_FUNCTION) \
	X(DEBUG_LINE) X(DEBUG)

#define INDEX(level) LEVEL_##level,
enum { LEVELS(INDEX) TRACEF, MESSAGE_KINDS };

/* Call sites read the state of these, often in a copy that the dynamic linker made. */
#define TRACEPOINT(level) lttng_ust_tracepoint_lttng_ust_tracelog___LTTNG_UST_TRACEPOINT_LOGLEVEL_##level
#define DEFINE_TRACEPOINT(level) \
	FURROW_EXPORT struct ust_tracepoint TRACEPOINT(level) = { \
		sizeof(struct ust_tracepoint), "lttng_ust_tracelog", \
		"LTTNG_UST_TRACEPOINT_LOGLEVEL_" #level, .signature = "" \
	};
LEVELS(DEFINE_TRACEPOINT)
FURROW_EXPORT struct ust_tracepoint lttng_ust_tracepoint_lttng_ust_tracef___event = {
	sizeof(struct ust_tracepoint), "lttng_ust_tracef", "event", .signature = ""
};

#define ADDRESS(level) &TRACEPOINT(level),
static struct ust_tracepoint *const tracepoints[] = {
	LEVELS(ADDRESS) &lttng_ust_tracepoint_lttng_ust_tracef___event
};

#define NAME(level) "lttng_ust_tracelog:LTTNG_UST_TRACEPOINT_LOGLEVEL_" #level,
static const char *const names[] = { LEVELS(NAME) "lttng_ust_tracef:event" };
/* clang-format on */

/* tracef() has the last two. */
static const struct furrow_field fields[] = {
	{ .name = "line", .type = FURROW_TYPE_SIGNED, .size = sizeof(int) },
	{ .name = "file", .shape = FURROW_SHAPE_STRING, .size = 1 },
	{ .name = "func", .shape = FURROW_SHAPE_STRING, .size = 1 },
	{ .name = "_msg_length", .size = sizeof(unsigned) },
	{ "msg", FURROW_SHAPE_SEQUENCE, FURROW_TYPE_SIGNED, 1, .flags = FURROW_FLAG_TEXT },
	{ 0 },
};

static struct furrow_event events[MESSAGE_KINDS], *table[MESSAGE_KINDS];
static struct probe probes[MESSAGE_KINDS];

static void changed(struct furrow_event *event)
{
	furrow_lttng_switch(&probes[event - events], event->enabled);
}

static __attribute__((constructor)) void register_events(void)
{
	for (int kind = 0; kind < MESSAGE_KINDS; kind++) {
		events[kind] = (struct furrow_event){
			.name = names[kind],
			.fields = kind == TRACEF ? &fields[3] : fields,
			.level = kind == TRACEF ? LEVEL_DEBUG : kind,
			.changed = changed,
		};
		table[kind] = &events[kind];
		probes[kind].provider = kind == TRACEF ? "lttng_ust_tracef" : "lttng_ust_tracelog";
		probes[kind].event = strchr(names[kind], ':') + 1;
		furrow_lttng_attach(&probes[kind]);
	}
	lttng_ust_tracepoint_module_register(tracepoints, MESSAGE_KINDS);
	furrow_register(FURROW_ABI_VERSION, table, table + MESSAGE_KINDS);
}

struct source {
	const void *ip;
	const char *file;
	int line;
	const char *function;
};

static struct furrow_piece piece_of(const char *text)
{
	return text ? (struct furrow_piece){ text, strlen(text) }
		    : (struct furrow_piece){ "(null)", strlen("(null)") };
}

static void emit(int kind, const struct source *source, const char *text, size_t length)
{
	const struct furrow_piece message = { text, strnlen(text, length) };

	if (kind == TRACEF)
		furrow_emit(&events[kind], source->ip, (uint32_t[]){ (uint32_t)length, 0 },
			    &message);
	else
		furrow_emit(&events[kind], source->ip,
			    (uint32_t[]){ (uint32_t)source->line, (uint32_t)length },
			    (struct furrow_piece[]){ piece_of(source->file),
						     piece_of(source->function), message });
}

static void record(int kind, const struct source *source, const char *format, va_list arguments)
{
	const int saved = errno;
	struct scratch scratch = scratch_open();
	char short_text[SHORT_MESSAGE], *text = short_text;
	va_list again;

	va_copy(again, arguments);
	int length = format ? vsnprintf(text, SHORT_MESSAGE, format, arguments) : -1;
	if (length >= SHORT_MESSAGE) {
		length = SMALLER(length, LONGEST_MESSAGE);
		text = scratch_take(&scratch, (size_t)length + 1);
		errno = saved; /* For "%m". */
		if (text)
			(void)vsnprintf(text, (size_t)length + 1, format, again);
	}
	va_end(again);
	if (text && length >= 0)
		emit(kind, source, text, (size_t)length);
	else
		furrow_drop(&events[kind]);
	scratch_close(scratch);
	errno = saved;
}

#define SOURCE(...) (&(struct source){ .ip = __builtin_return_address(0), __VA_ARGS__ })

FURROW_EXPORT void lttng_ust__vtracef(const char *format, va_list arguments)
{
	record(TRACEF, SOURCE(), format, arguments);
}

FURROW_EXPORT void lttng_ust__tracef(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	record(TRACEF, SOURCE(), format, arguments);
	va_end(arguments);
}

#define DEFINE_FUNCTIONS(level) \
	FURROW_EXPORT void lttng_ust__vtracelog_LTTNG_UST_TRACEPOINT_LOGLEVEL_##level( \
		const char *file, int line, const char *function, const char *format, \
		va_list arguments) \
	{ \
		record(LEVEL_##level, SOURCE(file, line, function), format, arguments); \
	} \
	FURROW_EXPORT void lttng_ust__tracelog_LTTNG_UST_TRACEPOINT_LOGLEVEL_##level( \
		const char *file, int line, const char *function, const char *format, ...) \
	{ \
		va_list arguments; \
\
		va_start(arguments, format); \
		record(LEVEL_##level, SOURCE(file, line, function), format, arguments); \
		va_end(arguments); \
	}
LEVELS(DEFINE_FUNCTIONS)
