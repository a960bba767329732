#include "lttng/source/tracef.h"

#include "tracer/message.h"

enum {
	PLACE_FIELDS = 3 /* Those that tracef() does not have. */
};

static const struct furrow_field fields[] = {
	{ .name = "line", .type = FURROW_TYPE_SIGNED, .size = sizeof(int32_t) },
	{ .name = "file", .shape = FURROW_SHAPE_STRING, .size = 1 },
	{ .name = "func", .shape = FURROW_SHAPE_STRING, .size = 1 },
	{ .name = "_msg_length", .size = sizeof(uint32_t) },
	{ "msg", FURROW_SHAPE_SEQUENCE, FURROW_TYPE_SIGNED, 1, .flags = FURROW_FLAG_TEXT },
	{ 0 },
};

#define NAME(level) "lttng_ust_tracelog:LTTNG_UST_TRACEPOINT_LOGLEVEL_" #level,
static const char *const names[] = { TRACEF_LEVELS(NAME) "lttng_ust_tracef:event" };

static struct furrow_event events[TRACEF_KINDS];
static void (*tell)(unsigned kind, int on);

static void changed(struct furrow_event *event)
{
	tell((unsigned)(event - events), event->enabled != 0);
}

void furrow_tracef_register(void (*on_switch)(unsigned kind, int on))
{
	static struct furrow_event *table[TRACEF_KINDS];

	tell = on_switch;
	for (int kind = 0; kind < TRACEF_KINDS; kind++) {
		events[kind] = (struct furrow_event){
			.name = names[kind],
			.fields = kind == TRACEF_PLAIN ? fields + PLACE_FIELDS : fields,
			.level = kind == TRACEF_PLAIN ? TRACEF_DEBUG : kind,
			.changed = changed,
		};
		table[kind] = &events[kind];
	}
	furrow_register(FURROW_ABI_VERSION, table, table + TRACEF_KINDS);
}

static struct furrow_piece piece_of(const char *text)
{
	text = text ?: "(null)";
	return (struct furrow_piece){ text, strlen(text) };
}

void furrow_tracef_record(unsigned kind, const struct tracef_place *place, const char *format,
			  va_list arguments)
{
	struct message message;

	if (!message_format(&message, format, arguments)) {
		furrow_drop(&events[kind]);
		return;
	}

	const uint32_t scalars[] = { (uint32_t)place->line, (uint32_t)message.length, 0 };
	const struct furrow_piece text = { message.text, message.size };
	if (kind == TRACEF_PLAIN)
		furrow_emit(&events[kind], place->ip, scalars + 1, &text);
	else
		furrow_emit(&events[kind], place->ip, scalars,
			    (struct furrow_piece[]){ piece_of(place->file),
						     piece_of(place->function), text });
	message_release(&message);
}
