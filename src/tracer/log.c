/* The log call: formats a message and records it as the event of its level. Any thread. */
#include <furrow/log.h>

#include "tracer/message.h"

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

void furrow_log_emit(struct furrow_event *event, const char *file, int line, const char *function,
		     const char *format, ...)
{
	struct message message;
	va_list arguments;

	va_start(arguments, format);
	const bool formatted = message_format(&message, format, arguments);
	va_end(arguments);
	if (!formatted) {
		furrow_drop(event);
		return;
	}

	const int scalars[2] = { line, 0 };
	const struct furrow_piece pieces[] = { { message.text, message.size },
					       { file, strlen(file) },
					       { function, strlen(function) } };
	furrow_emit(event, __builtin_return_address(0), scalars, pieces);
	message_release(&message);
}
