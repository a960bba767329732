#include "cli/reading.h"

#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/units.h"
#include "cli/moment.h"
#include "cli/options.h"
#include "cli/paths.h"
#include "cli/terminal.h"
#include "control/network.h"

#define FIRST_PROGRESS_NS NS_PER_S
#define PROGRESS_PERIOD_NS (200 * NS_PER_MS)
#define DAY_NS ((int64_t)NS_PER_S * 24 * 3600)

enum {
	MAX_SKIPPED_SENTENCES = 20,
	STATUS_DAMAGED = 1,
};

/* The relay's live port is not the sender's to know, so this takes the default one. */
static bool find_on_relay(const json_t *summary, const json_t *network, char path[PATH_MAX],
			  struct error *error)
{
	const char *name = member_text(summary, "name");
	char host[HOST_NAME_MAX + 1] = "";
	struct url url;

	if (!network_address(network, &url, error))
		return false;
	if (!member_number(network, "live"))
		return fail(error, "no-output",
			    "session %s sends its trace to the relay %s; read it there, or create "
			    "a session with --live to watch it from here",
			    name, url.host);
	if (gethostname(host, sizeof(host) - 1))
		return fail_errno(error, "cannot find this host's name");
	snprintf(path, PATH_MAX, "net%s://%s/host/%s/%s", strchr(url.host, ':') ? "6" : "",
		 strcmp(url.host, "127.0.0.1") ? network_host(&url).text : "localhost", host, name);
	return true;
}

/* A null target is the current session. */
static bool find_trace(struct reading *reading, json_t *name, char path[PATH_MAX],
		       struct error *error)
{
	const char *target = json_string_value(name);

	if (target && (strchr(target, '/') || !strcmp(target, ".") || !strcmp(target, "..")))
		return path_absolute(target, path, error);

	/* The daemon writes out what the session holds before it answers. */
	AUTO_JSON json_t *result =
		call_ask(reading->call, error, "describe", "{sO*}", "session", name);
	const json_t *summary = json_object_get(result, "summary");
	const json_t *network =
		network_of(summary) ?: network_of(json_object_get(summary, "snapshot_output"));
	const char *output = member_text(summary, "output");

	reading->has_growing |= json_is_true(json_object_get(summary, "active"));
	if (network)
		return find_on_relay(summary, network, path, error);
	if (*output)
		return path_absolute(output, path, error);
	if (result)
		return fail(error, "no-output",
			    "session %s has no output, so there is no trace to %s",
			    member_text(result, "session"),
			    reading->call->command == &view_command ? "view" : "read");
	if (target && !access(target, F_OK))
		return path_absolute(target, path, error);
	if (target &&
	    (!strcmp(error->code, "no-session") || !strcmp(error->code, CONTROL_NO_DAEMON)))
		fail(error, "no-session", "there is no session or trace named '%s'", target);
	return false;
}

bool reading_find(struct reading *reading, struct call *call, struct error *error)
{
	const json_t *targets = call->values[READING_TARGETS];
	const size_t count = LARGER(json_array_size(targets), 1);
	char path[PATH_MAX];

	reading->call = call;
	reading->paths = calloc(count, sizeof(*reading->paths));
	if (!reading->paths)
		return fail_memory(error);
	for (size_t i = 0; i < count; i++) {
		if (!find_trace(reading, json_array_get(targets, i), path, error))
			return false;
		if (!network_is_url(path) && access(path, R_OK) &&
		    (errno != ENOENT || !reading->may_be_missing))
			return fail_errno(error, "cannot read the trace %s", path);
		if (!(reading->paths[reading->path_count++] = strdup(path)))
			return fail_memory(error);
	}
	/* An attempt that failed on the way is not the outcome. */
	error->code = NULL;
	return true;
}

static void note_skipped(void *context, const char *sentence)
{
	struct reading *reading = context;

	if (reading->is_probing || ++reading->skipped_count > MAX_SKIPPED_SENTENCES)
		return;
	buffer_printf(&reading->skipped, "%s\n", sentence);
	reading_erase_progress(reading);
	say_warning("%s", sentence);
}

static bool open_reader(struct reading *reading, struct error *error)
{
	const int64_t begin = reading->from_start ? INT64_MIN : reading->begin;
	const struct ctf_read_options options = {
		.has_range = begin != INT64_MIN || reading->end != INT64_MAX,
		.begin = begin,
		.end = reading->end,
		.unmerged = reading->unmerged && !reading->is_probing,
		.skipped = note_skipped,
		.context = reading,
	};

	reading->reader = ctf_reader_open((const char *const *)reading->paths, reading->path_count,
					  &options, error);
	return reading->reader;
}

static bool describes_libraries(const struct tsdl_class *class)
{
	static const char *const providers[] = { "lttng_ust_statedump:", "lttng_ust_lib:",
						 "lttng_ust_dl:" };

	for (size_t i = 0; class->name && i < COUNT_OF(providers); i++)
		if (!strncmp(class->name, providers[i], strlen(providers[i])))
			return true;
	return false;
}

bool reading_describes_libraries(const struct ctf_item *item)
{
	return item->kind == CTF_ITEM_EVENT && describes_libraries(item->cursor->event);
}

static bool can_describe_libraries(const struct ctf_reader *reader)
{
	for (size_t i = 0; i < ctf_reader_inputs(reader); i++)
		LIST_FOR_EACH(class, ctf_reader_input(reader, i)->schema->classes)
			if (describes_libraries(class))
				return true;
	return false;
}

/* The time of the first event, and the end of the last packet. Both are zero without events. */
static bool probe(struct reading *reading, int64_t *first, int64_t *last, struct error *error)
{
	const struct ctf_item *item;

	reading->is_probing = true;
	if (!open_reader(reading, error))
		return false;
	do
		item = ctf_reader_next(reading->reader, error);
	while (item && item->kind != CTF_ITEM_EVENT);
	if (!item && error->code)
		return false;
	reading->from_start = reading->needs_libraries && can_describe_libraries(reading->reader);
	*first = *last = 0;
	if (item) {
		ctf_reader_span(reading->reader, first, last);
		*first = item->time;
		*last = LARGER(*first, *last);
	}
	ctf_reader_close(&reading->reader);
	reading->reader = NULL;
	reading->is_probing = false;
	return true;
}

static bool parse_limit(const struct call *call, size_t row, struct moment *moment,
			struct error *error)
{
	struct error cause;

	return !call->values[row] || moment_parse(option_text(call, row), moment, &cause) ||
	       fail(error, cause.code, "--%s: %s", call->command->parameters[row].name,
		    cause.message);
}

static bool set_range(struct reading *reading, const struct moment *begin, const struct moment *end,
		      struct error *error)
{
	int64_t first, last;

	if (!probe(reading, &first, &last, error))
		return false;
	reading->begin = moment_resolve(begin, first, last);
	reading->end = moment_resolve(end, first, last);
	if (reading->begin > reading->end)
		return fail(error, "usage", "--begin (%s) is later than --end (%s)",
			    moment_text(reading->begin, true).text,
			    moment_text(reading->end, true).text);
	if ((first || last) && (reading->begin > last || reading->end < first))
		say_warning("No event is in that range: the trace runs from %s to %s.",
			    moment_text(first, true).text, moment_text(last, true).text);
	else if (begin->kind == MOMENT_FIXED && begin->ns > 0 && begin->ns < DAY_NS &&
		 first > DAY_NS)
		say_warning("--begin is in 1970, and leaves nothing out. A time after the first "
			    "event is written like +1.5s.");
	return true;
}

bool reading_open(struct reading *reading, struct call *call, struct error *error)
{
	struct moment begin = { .ns = INT64_MIN }, end = { .ns = INT64_MAX };

	reading->begin = begin.ns;
	reading->end = end.ns;
	if (!parse_limit(call, READING_BEGIN, &begin, error) ||
	    !parse_limit(call, READING_END, &end, error) ||
	    (!reading->paths && !reading_find(reading, call, error)))
		return false;
	for (size_t i = 0; i < reading->path_count; i++)
		if (network_is_url(reading->paths[i]))
			return fail(
				error, "no-output",
				"the trace of a live session is on its relay (%s); read it there",
				reading->paths[i]);
	call_warn(call);
	/* Reading may take long, and needs no daemon. */
	control_disconnect(&call->control);
	if ((call->values[READING_BEGIN] || call->values[READING_END]) &&
	    !set_range(reading, &begin, &end, error))
		return false;

	const char *terminal = getenv("TERM");
	reading->no_progress |= !isatty(STDERR_FILENO) || terminal_is_quiet() ||
				(terminal && !strcmp(terminal, "dumb"));
	reading->next_progress = os_monotonic_ns() + FIRST_PROGRESS_NS;
	return open_reader(reading, error);
}

void reading_show_progress(struct reading *reading)
{
	uint64_t done, total;

	if (reading->no_progress || os_monotonic_ns() < reading->next_progress)
		return;
	reading->next_progress = os_monotonic_ns() + PROGRESS_PERIOD_NS;

	/* A job in the background leaves the terminal to the one in front. */
	const pid_t foreground = tcgetpgrp(STDERR_FILENO);
	if (foreground > 0 && foreground != getpgrp())
		return;
	ctf_reader_progress(reading->reader, &done, &total);
	fprintf(stderr, "\rReading: %.0f%% of %s\033[K",
		100.0 * (double)SMALLER(done, total) / (double)LARGER(total, 1),
		size_text(total).text);
	reading->has_progress = true;
}

void reading_erase_progress(struct reading *reading)
{
	if (TAKE(reading->has_progress, false))
		fputs("\r\033[K", stderr);
}

void reading_finish(struct reading *reading)
{
	reading_erase_progress(reading);
	if (reading->skipped_count > MAX_SKIPPED_SENTENCES)
		say_warning("%zu more parts were left out.",
			    reading->skipped_count - MAX_SKIPPED_SENTENCES);
	/* The files of a session that runs may end in the middle of a packet. */
	if (reading->skipped_count && !reading->has_growing)
		reading->call->status = STATUS_DAMAGED;
}

void reading_close(struct reading *reading)
{
	reading_erase_progress(reading);
	ctf_reader_close(&reading->reader);
	for (size_t i = 0; i < reading->path_count; i++)
		free(reading->paths[i]);
	free(reading->paths);
	buffer_free(&reading->skipped);
}
