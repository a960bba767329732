/* The events of tracef and tracelog. Any thread. */
#include <lttng/furrow-abi.h>

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum {
	EVENTS = FURROW_LTTNG_TRACEF + 1,
	SHORT_MESSAGE = 512,	/* Formatted on the stack. */
	HUGE_MESSAGE = 1 << 26, /* Over the largest event: not worth formatting. */
	PLACE_FIELDS = 3,	/* Those that tracef does not have. */
};

static const struct furrow_field fields[] = {
	{ .name = "line", .type = FURROW_TYPE_SIGNED, .size = sizeof(int32_t) },
	{ .name = "file", .shape = FURROW_SHAPE_STRING, .size = 1 },
	{ .name = "func", .shape = FURROW_SHAPE_STRING, .size = 1 },
	{ .name = "_msg_length", .size = sizeof(uint32_t) },
	{ .name = "msg",
	  .shape = FURROW_SHAPE_SEQUENCE,
	  .type = FURROW_TYPE_SIGNED,
	  .size = 1,
	  .flags = FURROW_FLAG_TEXT },
	{ 0 },
};

#define LEVEL(name) "lttng_ust_tracelog:LTTNG_UST_TRACEPOINT_LOGLEVEL_" #name
static const char *const names[EVENTS] = {
	LEVEL(EMERG),	       LEVEL(ALERT),	     LEVEL(CRIT),	  LEVEL(ERR),
	LEVEL(WARNING),	       LEVEL(NOTICE),	     LEVEL(INFO),	  LEVEL(DEBUG_SYSTEM),
	LEVEL(DEBUG_PROGRAM),  LEVEL(DEBUG_PROCESS), LEVEL(DEBUG_MODULE), LEVEL(DEBUG_UNIT),
	LEVEL(DEBUG_FUNCTION), LEVEL(DEBUG_LINE),    LEVEL(DEBUG),	  "lttng_ust_tracef:event",
};

static struct furrow_event events[EVENTS];
int furrow_lttng_messages_enabled[EVENTS];

static void changed(struct furrow_event *event)
{
	__atomic_store_n(&furrow_lttng_messages_enabled[event - events], event->enabled,
			 __ATOMIC_RELAXED);
}

static void register_events(void)
{
	static struct furrow_event *table[EVENTS];

	for (int i = 0; i < EVENTS; i++) {
		events[i] = (struct furrow_event){
			.name = names[i],
			.fields = i == FURROW_LTTNG_TRACEF ? fields + PLACE_FIELDS : fields,
			.level = i == FURROW_LTTNG_TRACEF ? FURROW_DEBUG : i,
			.changed = changed,
		};
		table[i] = &events[i];
	}
	furrow_register(FURROW_ABI_VERSION, table, table + EVENTS);
}

void furrow_lttng_messages_register(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_events);
}

struct place {
	const void *ip;
	const char *file, *function;
	int line;
};

static void emit(unsigned event, const struct place *place, const char *text, size_t length)
{
	const uint32_t scalars[] = { (uint32_t)place->line, (uint32_t)length, 0 };
	const struct furrow_piece pieces[] = { { place->file, strlen(place->file) },
					       { place->function, strlen(place->function) },
					       { text, length } };

	if (event == FURROW_LTTNG_TRACEF)
		furrow_emit(&events[event], place->ip, scalars + 1, pieces + 2);
	else
		furrow_emit(&events[event], place->ip, scalars, pieces);
}

__attribute__((format(printf, 3, 0))) static void print(unsigned event, const struct place *place,
							const char *format, va_list arguments)
{
	const int saved = errno;
	char text[SHORT_MESSAGE];
	va_list copy;

	if (!format)
		format = "(null)";
	va_copy(copy, arguments);
	const int length = vsnprintf(text, sizeof(text), format, copy);
	va_end(copy);

	const size_t size = (size_t)length + 1;
	char *mapped = MAP_FAILED;

	/* Not malloc: the caller may be an allocator, or a signal handler that interrupted one. */
	if (length >= SHORT_MESSAGE)
		mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			      0);

	if (length < 0) {
		emit(event, place, format, strlen(format));
	} else if (length < SHORT_MESSAGE) {
		emit(event, place, text, (size_t)length);
	} else if (mapped == MAP_FAILED) {
		furrow_drop(&events[event]);
	} else {
		errno = saved; /* For "%m". */
		/* A huge one is counted as lost by its size alone, and a filter reads zeros. */
		if (length < HUGE_MESSAGE)
			(void)vsnprintf(mapped, size, format, arguments);
		emit(event, place, mapped, (size_t)length);
		munmap(mapped, size);
	}
	errno = saved;
}

void furrow_lttng_print(unsigned event, const char *file, int line, const char *function,
			const char *format, ...)
{
	const struct place place = { __builtin_return_address(0), file, function, line };
	va_list arguments;

	va_start(arguments, format);
	print(event, &place, format, arguments);
	va_end(arguments);
}

void furrow_lttng_vprint(unsigned event, const char *file, int line, const char *function,
			 const char *format, va_list arguments)
{
	const struct place place = { __builtin_return_address(0), file, function, line };

	print(event, &place, format, arguments);
}
