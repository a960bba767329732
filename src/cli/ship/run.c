#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "analysis/ship/client.h"
#include "analysis/ship/follow.h"
#include "analysis/ship/shipper.h"
#include "base/os.h"
#include "base/units.h"
#include "cli/document.h"
#include "cli/options.h"
#include "cli/ship/ship.h"
#include "cli/terminal.h"
#include "control/network.h"

#define DEFAULT_DATABASE "furrow"
#define DEFAULT_TABLE "events"
#define DEFAULT_RETRY_US UINT64_C(60000000)
#define PROGRESS_PERIOD_NS (200 * NS_PER_MS)
#define REMINDER_NS (60 * NS_PER_S)

enum {
	MAX_NOTICES = 20,
	STATUS_DAMAGED = 1,
	STATUS_SIGNAL = 128,
	MAX_PEERS = 1024,
};

struct job {
	struct call *call;
	struct reading reading;
	struct buffer table, database;
	struct shipper_options options;
	struct ship_client *client;
	char *urls;
	struct ship_client *peers[MAX_PEERS];
	struct shipper *shipper;
	size_t notices;
	bool wants_progress, has_progress;
	uint64_t next_progress, next_reminder;
};

static volatile sig_atomic_t ending_signal;

static void on_signal(int number)
{
	ending_signal = number;
	ship_interrupt();
}

/* A second signal ends it at once, which loses nothing either. */
static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM };
	const struct sigaction action = { .sa_handler = on_signal,
					  .sa_flags = (int)(SA_RESETHAND | SA_RESTART) };

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaction(numbers[i], &action, NULL);
	/* libcurl leaves this to programs with threads. */
	signal(SIGPIPE, SIG_IGN);
}

static void erase_progress(struct job *job)
{
	if (TAKE(job->has_progress, false))
		fputs("\r\033[K", stderr);
}

static void show_progress(void *context, const struct ship_progress *progress)
{
	struct job *job = context;

	if (!job->wants_progress || os_monotonic_ns() < job->next_progress)
		return;
	job->next_progress = os_monotonic_ns() + PROGRESS_PERIOD_NS;

	/* A job in the background leaves the terminal to the one in front. */
	const pid_t foreground = tcgetpgrp(STDERR_FILENO);
	if (foreground > 0 && foreground != getpgrp())
		return;
	flockfile(stderr);
	fprintf(stderr, "\rShipping: %.0f%% of %s, %llu rows sent\033[K",
		100.0 * (double)SMALLER(progress->bytes_done, progress->bytes_total) /
			(double)LARGER(progress->bytes_total, 1),
		size_text(progress->bytes_total).text, (unsigned long long)progress->rows_sent);
	job->has_progress = true;
	funlockfile(stderr);
}

static void warn(void *context, const char *sentence)
{
	flockfile(stderr);
	erase_progress(context);
	say_warning("%s", sentence);
	funlockfile(stderr);
}

static void warn_of_damage(void *context, const char *sentence)
{
	struct job *job = context;

	if (++job->notices <= MAX_NOTICES)
		warn(job, sentence);
}

static void warn_of_retry(void *context, const struct error *cause, uint64_t wait_ms)
{
	struct job *job = context;

	(void)wait_ms;
	/* The shipper's threads call this, so the stream's lock guards what is on the terminal. */
	flockfile(stderr);
	if (os_monotonic_ns() >= job->next_reminder) {
		job->next_reminder = os_monotonic_ns() + REMINDER_NS;
		erase_progress(job);
		say_warning("%s; trying again", cause->message);
	}
	funlockfile(stderr);
}

static bool ship(struct job *job, const char *const *paths, size_t count, bool *complete,
		 struct error *error)
{
	struct ship_result result = { 0 };

	job->notices = 0;

	const bool shipped = shipper_ship(job->shipper, paths, count, &result, error);
	erase_progress(job);
	if (job->notices > MAX_NOTICES)
		say_warning("%zu more warnings were left out.", job->notices - MAX_NOTICES);
	if (!shipped)
		return false;
	job->next_reminder = 0;
	*complete = result.complete;
	return call_present(job->call,
			    json_pack("{so* so sI sI sb}", "chunk",
				      job->call->values[SHIP_FOLLOW] ? json_string_nocheck(*paths)
								     : NULL,
				      "table", json_string_nocheck(job->table.data), "rows_sent",
				      (json_int_t)result.rows_sent, "rows_present",
				      (json_int_t)result.rows_present, "complete",
				      result.complete)) ||
	       fail_memory(error);
}

static bool open_shipper(struct job *job, struct error *error)
{
	shipper_close(&job->shipper);
	job->shipper = shipper_open(job->client, &job->options, error);
	return job->shipper;
}

static enum ship_outcome ship_chunk(void *context, const char *path, struct error *error)
{
	struct job *job = context;
	bool complete;

	if (ship(job, &path, 1, &complete, error)) {
		fflush(stdout);
		return complete ? SHIP_WHOLE : SHIP_DAMAGED;
	}
	if (ship_is_interrupted() || !strcmp(error->code, SHIP_ERROR_TEMPORARY))
		return SHIP_STOP;
	if (strcmp(error->code, SHIP_ERROR_REFUSED) != 0)
		return SHIP_FAILED;

	/* A fresh start tells whether the server refuses this chunk or everything. */
	const struct error cause = *error;
	if (!open_shipper(job, error))
		return SHIP_STOP;
	*error = cause;
	return SHIP_FAILED;
}

static void show_deleted(void *context, const char *path)
{
	struct job *job = context;

	call_present(job->call, json_pack("{so}", "deleted", json_string_nocheck(path)));
	fflush(stdout);
}

static bool is_output(void *context, const char *path)
{
	struct job *job = context;
	struct error error;
	AUTO_JSON json_t *listing = call_ask(job->call, &error, "list", "{}");
	const json_t *session;
	size_t i;

	json_decref(TAKE(job->call->control.warnings, NULL));
	control_disconnect(&job->call->control);
	json_array_foreach(json_object_get(listing, "sessions"), i, session) {
		const char *output = member_text(session, "output");
		char real[PATH_MAX];

		if (!strcmp(realpath(output, real) ?: output, path))
			return true;
	}
	return false;
}

static bool follow(struct job *job, struct error *error)
{
	const struct ship_follower follower = {
		.paths = (const char *const *)job->reading.paths,
		.path_count = job->reading.path_count,
		.deletes = job->call->values[SHIP_DELETE],
		.ship = ship_chunk,
		.deleted = show_deleted,
		.notice = warn,
		.is_output = is_output,
		.context = job,
	};

	for (size_t i = 0; i < follower.path_count; i++)
		if (access(follower.paths[i], F_OK))
			say_aside("Waiting for %s, which does not exist yet", follower.paths[i]);
	return (open_shipper(job, error) && ship_follow(&follower, error)) || ship_is_interrupted();
}

static bool ship_all(struct job *job, struct error *error)
{
	bool complete;

	if (!open_shipper(job, error) || !ship(job, (const char *const *)job->reading.paths,
					       job->reading.path_count, &complete, error)) {
		if (ending_signal)
			job->call->status = STATUS_SIGNAL + ending_signal;
		return false;
	}
	/* The files of a session that runs may end in the middle of a packet. */
	if (!complete && !job->reading.has_growing)
		job->call->status = STATUS_DAMAGED;
	return true;
}

static bool read_table(struct job *job, struct error *error)
{
	const char *given = option_text(job->call, SHIP_TABLE) ?: DEFAULT_TABLE;
	const char *dot = strchr(given, '.');

	if (dot && (dot == given || !dot[1] || strchr(dot + 1, '.')))
		return fail(error, ERROR_SYNTAX, "--table: '%.100s' is not NAME or DATABASE.NAME",
			    given);
	buffer_printf(&job->table, "%s%s", dot ? "" : DEFAULT_DATABASE ".", given);
	if (job->table.failed)
		return fail_memory(error);
	buffer_append(&job->database, job->table.data, strcspn(job->table.data, "."));
	job->options = (struct shipper_options){ .database = job->database.data,
						 .table = job->table.data + job->database.size + 1,
						 .cluster = option_text(job->call, SHIP_CLUSTER),
						 .progress = show_progress,
						 .notice = warn_of_damage,
						 .context = job };
	return !job->database.failed || fail_memory(error);
}

static bool read_patience(const struct call *call, uint64_t *microseconds, struct error *error)
{
	const char *given = option_text(call, SHIP_RETRY_FOR);
	struct error cause;

	*microseconds = given || call->values[SHIP_FOLLOW] ? SHIP_RETRY_FOR_EVER : DEFAULT_RETRY_US;
	if (!given || !strcasecmp(given, "inf"))
		return true;
	if (!parse_duration(given, microseconds, &cause))
		return fail(error, ERROR_SYNTAX, "--retry-for: %s", cause.message);
	/* Elsewhere a bare number is microseconds, which nobody means here. */
	return !*microseconds || given[strspn(given, "0123456789.")] ||
	       fail(error, ERROR_SYNTAX, "--retry-for: %.40s needs a unit, as in 30s or 5m", given);
}

static bool open_client(struct job *job, struct error *error)
{
	struct ship_client_options options = {
		.ca_file = option_text(job->call, SHIP_CA_FILE),
		.credentials_file = option_text(job->call, SHIP_CREDENTIALS),
		.on_retry = warn_of_retry,
		.context = job,
	};
	char *rest = job->urls = strdup(option_text(job->call, SHIP_CLICKHOUSE));

	if (!rest)
		return fail_memory(error);
	options.url = strsep(&rest, ",");
	if (!read_patience(job->call, &options.retry_for_us, error) ||
	    !(job->client = ship_client_new(&options, error)))
		return false;
	if (rest && !job->options.cluster)
		return fail(error, ERROR_SYNTAX, "several URLs in --clickhouse need --cluster");
	job->options.peers = job->peers;
	for (; rest; job->options.peer_count++) {
		if (job->options.peer_count == MAX_PEERS)
			return fail(error, ERROR_SYNTAX, "--clickhouse takes at most %d URLs",
				    MAX_PEERS + 1);
		options.url = strsep(&rest, ",");
		if (!(job->peers[job->options.peer_count] = ship_client_new(&options, error)))
			return false;
	}
	return true;
}

static bool find_traces(struct job *job, struct error *error)
{
	struct call *call = job->call;

	/* This program does not lie beside the daemon's, and a watcher should not revive one. */
	call->no_sessiond = true;
	job->reading.may_be_missing = call->values[SHIP_FOLLOW];
	if (!reading_find(&job->reading, call, error))
		return !strcmp(error->code, CONTROL_NO_DAEMON) &&
		       fail(error, CONTROL_NO_DAEMON,
			    "no daemon is running, so there is no session; name a trace's folder");
	for (size_t i = 0; i < job->reading.path_count; i++)
		if (network_is_url(job->reading.paths[i]))
			return fail(
				error, "no-output",
				"the trace of a live session is on its relay (%s); ship it there",
				job->reading.paths[i]);
	call_warn(call);
	control_disconnect(&call->control);
	return true;
}

static void end_job(struct job *job)
{
	erase_progress(job);
	shipper_close(&job->shipper);
	ship_client_free(job->client);
	for (size_t i = 0; i < job->options.peer_count; i++)
		ship_client_free(job->peers[i]);
	free(job->urls);
	reading_close(&job->reading);
	buffer_free(&job->table);
	buffer_free(&job->database);
}

bool ship_run(struct call *call, struct error *error)
{
	__attribute__((cleanup(end_job))) struct job job = {
		.call = call,
		.wants_progress = isatty(STDERR_FILENO) && !terminal_is_quiet() &&
				  strcmp(getenv("TERM") ?: "", "dumb") != 0,
	};

	if (call->values[SHIP_DELETE] && !call->values[SHIP_FOLLOW])
		return fail(error, ERROR_SYNTAX, "--delete needs --follow");
	if (call->values[SHIP_FOLLOW])
		document_stream();
	catch_signals();
	if (!read_table(&job, error) || !open_client(&job, error) || !find_traces(&job, error))
		return false;
	return call->values[SHIP_FOLLOW] ? follow(&job, error) : ship_all(&job, error);
}
