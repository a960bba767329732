#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/socket.h>

#include "cli/call.h"
#include "cli/document.h"
#include "cli/tail/merge.h"
#include "cli/terminal.h"

#define READ_SIZE (64 * KIB)

static const struct parameter parameters[] = { SESSION_OPERAND };

struct follower {
	struct merge merge;
	struct call *call;
	struct buffer input;
	bool ended;
};

static volatile sig_atomic_t interrupted, connection;

/* What has come is still shown, unless the output takes over a second for it. */
static void interrupt(int number)
{
	const int saved = errno;

	(void)number;
	if (TAKE(interrupted, true))
		_exit(0);
	shutdown(connection, SHUT_RD);
	alarm(1);
	errno = saved;
}

static void catch_signals(int fd)
{
	const struct sigaction action = { .sa_handler = interrupt, .sa_flags = SA_RESTART };

	connection = fd;
	sigaction(SIGALRM, &action, NULL);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

static void write_text(struct merge *merge, const struct buffer *line, int64_t time)
{
	(void)merge;
	(void)time;
	fwrite_unlocked(line->data, 1, line->size, stdout);
}

static void write_json(struct merge *merge, const struct buffer *line, int64_t time)
{
	merge->unprintable +=
		!call_present(((struct follower *)merge)->call,
			      json_pack("{sI so}", "time_ns", (json_int_t)time, "text",
					json_stringn_nocheck(line->data, line->size - 1)));
}

static void report_loss(struct call *call, struct tail_loss loss)
{
	if (document_is_open()) {
		call_present(call, json_pack("{sI sI sI}", "missed", (json_int_t)loss.missed,
					     "lost", (json_int_t)loss.lost, "overwritten",
					     (json_int_t)loss.overwritten));
		return;
	}
	fflush(stdout);
	if (loss.missed)
		say_warning("Missed %" PRIu64 " event%s, which came faster than they were read.",
			    loss.missed, plural(loss.missed));
	if (loss.lost)
		say_warning("The session lost %" PRIu64 " event%s; '%s stop' says why.", loss.lost,
			    plural(loss.lost), program_name());
	if (loss.overwritten)
		say_warning("The session overwrote %" PRIu64
			    " sub-buffer%s before their events could be shown.",
			    loss.overwritten, plural(loss.overwritten));
}

static bool take_frames(struct follower *follower, struct error *error)
{
	struct buffer *input = &follower->input;
	struct tail_frame frame;
	struct tail_loss loss;
	size_t used = 0;

	for (; input->size - used >= sizeof(frame); used += sizeof(frame) + frame.size) {
		const char *payload = input->data + used + sizeof(frame);

		memcpy(&frame, input->data + used, sizeof(frame));
		if (input->size - used - sizeof(frame) < frame.size)
			break;
		if (frame.kind == TAIL_LOSS && frame.size >= sizeof(loss)) {
			memcpy(&loss, payload, sizeof(loss));
			report_loss(follower->call, loss);
		}
		follower->ended |= frame.kind == TAIL_END;
		if (!merge_take(&follower->merge, frame, payload, error))
			return false;
	}
	input->size -= used;
	if (used)
		memmove(input->data, input->data + used, input->size);
	return true;
}

static void flush(struct merge *merge)
{
	const uint64_t count = TAKE(merge->unprintable, 0);

	fflush(stdout);
	if (count)
		say_warning("Cannot print %" PRIu64 " event%s.", count, plural(count));
}

/* Returns when the stream ends, or standard output takes no more. */
static bool follow(struct follower *follower, struct error *error)
{
	struct buffer *input = &follower->input;
	struct pollfd waits[] = { { follower->call->control.fd, POLLIN, 0 },
				  { STDOUT_FILENO, 0, 0 } };

	while (!follower->ended && !ferror(stdout)) {
		if (TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), -1)) < 0)
			return fail_errno(error, "cannot wait for events");
		if (waits[1].revents)
			break;
		if (!buffer_reserve(input, READ_SIZE))
			return fail_memory(error);

		const ssize_t count = read(waits[0].fd, input->data + input->size, READ_SIZE);
		if (count <= 0)
			return interrupted || fail(error, CONTROL_NO_DAEMON,
						   "the session daemon is gone; the session's last "
						   "events may not have been shown");
		input->size += (size_t)count;
		if (!take_frames(follower, error))
			return false;
		flush(&follower->merge);
	}
	return true;
}

static bool run(struct call *call, struct error *error)
{
	AUTO_JSON json_t *reply = call_ask(call, error, "tail", "{}");
	struct follower follower = {
		.merge = { .deliver = document_is_open() ? write_json : write_text,
			   .printer.for_terminal = document_is_open() || isatty(STDOUT_FILENO) },
		.call = call,
	};

	if (!reply)
		return false;
	catch_signals(call->control.fd);
	/* If this fails, so does the first read. */
	send(call->control.fd, "\n", 1, MSG_NOSIGNAL);

	/* Also with --json: scripts wait for it before they cause events. */
	if (document_is_open())
		fprintf(stderr, "Following session %s.\n", member_text(reply, "session"));
	say_aside("Following session %s.", member_text(reply, "session"));

	const bool followed = follow(&follower, error);
	merge_release(&follower.merge, UINT64_MAX);
	flush(&follower.merge);
	merge_free(&follower.merge);
	buffer_free(&follower.input);
	/* A reader that has seen enough, as `head` soon has, is no failure. */
	if (poll(&(struct pollfd){ STDOUT_FILENO, 0, 0 }, 1, 0) > 0) {
		__fpurge(stdout);
		clearerr(stdout);
	}
	return followed;
}

const struct command tail_command = {
	.name = "tail",
	.summary = "Print a session's events as they happen",
	.example = "tail demo",
	PARAMETERS(parameters),
	.run = run,
};
