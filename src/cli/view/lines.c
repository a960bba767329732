#include "cli/view/lines.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "analysis/activity/activity.h"
#include "analysis/print.h"
#include "cli/terminal.h"
#include "cli/view/loss.h"

enum {
	/* Small enough to stay in the cache until the reader of a pipe has taken it. */
	WRITE_SIZE = 64 << 10,
	PIPE_SIZE = 256 << 10,
};

struct lines {
	struct reading *reading;
	struct sieve *sieve; /* Null if everything passes. */
	struct printer printer;
	struct print_cache *caches; /* By input. */
	struct buffer out;
	bool is_unread;
	uint64_t unprintable;

	struct activity *activity;
	const struct activity_thread *thread;
	const char *event; /* The name of the one that is being printed. */
	uint64_t addresses, named;
};

static bool holds_addresses(const char *name)
{
	static const char *const names[] = { "ip",	  "addr",	    "call_site", "caller",
					     "callstack", "callstack_user", "frames" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

static bool is_from(const struct lines *lines, const char *provider)
{
	return !strncmp(lines->event, provider, strlen(provider));
}

static const char *name_address(void *context, const char *field, uint64_t address)
{
	struct lines *lines = context;
	struct activity *activity = lines->activity;
	const bool is_ip = !strcmp(field, "ip");
	uint32_t name;

	/* The state dump's `ip` is in the tracer, whose file the dump may have yet to tell of. */
	if (!address || (is_ip && is_from(lines, "lttng_ust_statedump:")))
		return NULL;
	/* Any but a function's own address is one to return to, whose line is the byte before's. */
	if (strcmp(field, "addr") != 0 && !(is_ip && is_from(lines, "lttng_ust_cyg_profile"))) {
		name = activity_site(activity, lines->thread, address);
	} else {
		name = activity_function(activity, lines->thread, address);
		if (name && !strstr(activity_name(activity, name), "+0x"))
			name = activity_site(activity, lines->thread, address + 1);
	}
	lines->out.failed |= !name;
	lines->addresses++;
	if (!name || !strncmp(activity_name(activity, name), "0x", 2))
		return NULL;
	lines->named++;
	return activity_name(activity, name);
}

static bool flush(struct lines *lines, struct error *error)
{
	const size_t size = TAKE(lines->out.size, 0);

	for (size_t done = 0; done < size && !lines->is_unread;) {
		const ssize_t written = write(STDOUT_FILENO, lines->out.data + done, size - done);

		if (written >= 0)
			done += written;
		else if (errno == EPIPE)
			lines->is_unread = true;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, -1);
		else if (errno != EINTR)
			return fail_errno(error, "cannot write to standard output");
	}
	return true;
}

/* When few events pass, they must not wait for long, nor the search go on for nobody. */
static bool keep_in_touch(struct lines *lines, struct error *error)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	lines->is_unread |= poll(&output, 1, 0) > 0 && output.revents & POLLERR;
	return flush(lines, error);
}

static bool warn_of_loss(struct lines *lines, const struct ctf_item *item, struct error *error)
{
	AUTO_BUFFER struct buffer plain = { 0 };
	AUTO_BUFFER struct buffer line = { 0 };

	view_describe_loss(lines->reading, item, &plain);
	if (!plain.failed)
		terminal_escape(&line, plain.data);
	if (plain.failed || line.failed)
		return fail_memory(error);
	if (!flush(lines, error))
		return false;
	reading_erase_progress(lines->reading);
	if (!lines->is_unread)
		fprintf(stderr, "%s\n", line.data);
	return true;
}

static bool take(struct lines *lines, const struct ctf_item *item, struct error *error)
{
	if (lines->activity) {
		const struct activity_event *event = activity_feed(lines->activity, item);

		if (!event)
			return fail_memory(error);
		lines->thread = event->thread;
		if (reading_is_early(lines->reading, item))
			return true;
	}
	if (UNLIKELY(item->kind != CTF_ITEM_EVENT))
		return warn_of_loss(lines, item, error);
	if (lines->sieve && !sieve_passes(lines->sieve, item))
		return !lines->sieve->failed || fail_memory(error);
	lines->event = item->cursor->event->name ?: "";
	lines->unprintable += !print_event(&lines->printer, &lines->caches[item->input->number],
					   item->cursor, &lines->out);
	if (lines->out.failed)
		return fail_memory(error);
	return lines->out.size < WRITE_SIZE || flush(lines, error);
}

static bool explain_symbols(struct lines *lines, struct error *error)
{
	if (!activity_finish(lines->activity))
		return fail_memory(error);

	const struct activity_summary *summary = activity_summary(lines->activity);
	for (size_t i = 0; i < summary->note_count; i++)
		say_warning("%s", summary->notes[i]);
	if (!lines->addresses)
		say_warning("No event that is shown holds an address; 'add-context -t ip' records "
			    "one.");
	else if (!lines->named && !summary->note_count)
		say_warning("No address could be named. That takes the context vpid and the events "
			    "lttng_ust_statedump:*, which tell where programs were loaded.");
	return true;
}

static bool take_all(struct lines *lines, struct error *error)
{
	struct reading *reading = lines->reading;
	const struct ctf_item *item;
	struct error cause = { 0 };

	while (!lines->is_unread && (item = reading_next(reading, &cause)))
		if (!take(lines, item, error) ||
		    (!(uint16_t)reading->items && !keep_in_touch(lines, error)))
			return false;
	if (!flush(lines, error))
		return false;
	if (lines->is_unread)
		return true;
	reading_finish(reading);
	if (cause.code) {
		*error = cause;
		return false;
	}
	if (lines->activity && !explain_symbols(lines, error))
		return false;
	return !lines->unprintable ||
	       fail(error, "unsupported",
		    "%llu events were left out, being too long or having floating-point numbers of "
		    "an unusual size; try babeltrace2",
		    (unsigned long long)lines->unprintable);
}

bool view_print_lines(struct reading *reading, struct sieve *sieve, struct view_style style,
		      struct error *error)
{
	const size_t inputs = ctf_reader_inputs(reading->reader);
	AUTO_FREE struct print_cache *caches = calloc(inputs + 1, sizeof(*caches));
	AUTO_ACTIVITY struct activity *activity = NULL;
	struct lines lines = {
		.reading = reading,
		.sieve = sieve->pattern_count || sieve->program.size ? sieve : NULL,
		.printer = { .colour = style.colour, .for_terminal = style.for_terminal },
		.caches = caches,
	};

	if (!caches)
		return fail_memory(error);
	if (style.symbols) {
		static const struct activity_options options = { .without_slices = true };

		if (!(lines.activity = activity = activity_new(reading->reader, &options, error)))
			return false;
		lines.printer.holds_addresses = holds_addresses;
		lines.printer.name_address = name_address;
		lines.printer.context = &lines;
	}
	signal(SIGPIPE, SIG_IGN);
	/* With room for several writes, both ends of a pipe work at once. Others refuse this. */
	if (fcntl(STDOUT_FILENO, F_GETPIPE_SZ) < PIPE_SIZE)
		fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_SIZE);

	const bool printed = take_all(&lines, error);
	for (size_t i = 0; i < inputs; i++)
		print_cache_free(&caches[i]);
	buffer_free(&lines.out);
	return printed;
}
