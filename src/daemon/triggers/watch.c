#include "daemon/triggers/watch.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/os.h"
#include "base/util.h"
#include "daemon/commands.h"
#include "daemon/triggers/triggers.h"

enum {
	MAX_WATCHERS = 32,
	MAX_NAMES = 256,
	MAX_QUEUED_BYTES = 1 << 20,
	FAREWELL_MS = 1000,
};

struct watcher {
	struct watcher *next;
	const struct request *request;
	const json_t *names; /* Empty or null for all. */
	int doorbell;
	struct buffer queue;
	uint64_t missed; /* Since the end of the queue. */
};

static struct watcher *watchers;
static size_t watcher_count;
static bool ending;

static bool follows(const struct watcher *watcher, const struct trigger *trigger)
{
	bool named = !json_array_size(watcher->names);

	for (size_t i = 0; i < json_array_size(watcher->names) && !named; i++)
		named = !strcmp(json_string_value(json_array_get(watcher->names, i)),
				trigger->name);
	return named && request_may_control(watcher->request, trigger->owner.credentials.uid);
}

bool watchers_follow(const struct trigger *trigger)
{
	LIST_FOR_EACH(watcher, watchers)
		if (follows(watcher, trigger))
			return true;
	return false;
}

static void queue_missed(struct watcher *watcher)
{
	if (watcher->missed)
		buffer_printf(&watcher->queue, "{\"missed\":%" PRIu64 "}\n",
			      TAKE(watcher->missed, 0));
}

void watchers_tell(const struct trigger *trigger, const char *line, size_t size)
{
	LIST_FOR_EACH(watcher, watchers) {
		if (!follows(watcher, trigger))
			continue;
		if (!watcher->queue.size)
			eventfd_write(watcher->doorbell, 1);
		if (watcher->queue.size >= MAX_QUEUED_BYTES) {
			watcher->missed++;
			continue;
		}
		queue_missed(watcher);
		buffer_append(&watcher->queue, line, size);
		buffer_append(&watcher->queue, "\n", 1);
	}
}

void watchers_tell_missed(const struct trigger *trigger, uint64_t count)
{
	LIST_FOR_EACH(watcher, watchers)
		if (follows(watcher, trigger)) {
			watcher->missed += count;
			eventfd_write(watcher->doorbell, 1);
		}
}

void watchers_close(void)
{
	ending = true;
	LIST_FOR_EACH(watcher, watchers)
		eventfd_write(watcher->doorbell, 1);
	while (watchers)
		pthread_cond_wait(&triggers.progress, &triggers.lock);
}

/* What the thread of a watcher's connection is sending. */
struct stream {
	struct buffer lines;
	size_t sent;
	uint64_t deadline; /* Zero until the daemon ends. */
	bool complete;
};

static void refill(struct watcher *watcher, struct stream *stream)
{
	WITH_TRIGGERS;

	if (ending && !stream->deadline)
		stream->deadline = os_monotonic_ns() + FAREWELL_MS * NS_PER_MS;
	if (stream->sent < stream->lines.size || stream->complete)
		return;
	queue_missed(watcher);
	buffer_free(&stream->lines);
	stream->lines = TAKE(watcher->queue, (struct buffer){ 0 });
	stream->sent = 0;
	stream->complete = ending;
	if (ending)
		buffer_printf(&stream->lines, "{\"ended\":true}\n");
}

/* False once there is nothing more to do. */
static bool send_some(struct watcher *watcher, struct stream *stream)
{
	const size_t left = stream->lines.size - stream->sent;
	const uint64_t now = os_monotonic_ns();
	struct pollfd waits[] = {
		{ watcher->request->client->fd, left ? POLLOUT : 0, 0 },
		{ watcher->doorbell, POLLIN, 0 },
	};
	eventfd_t rings;

	if (stream->lines.failed || (stream->deadline && (!left || now >= stream->deadline)))
		return false;
	poll(waits, COUNT_OF(waits),
	     stream->deadline ? (int)((stream->deadline - now) / NS_PER_MS) + 1 : -1);
	if (waits[1].revents)
		eventfd_read(watcher->doorbell, &rings);
	if (waits[0].revents != POLLOUT)
		return !waits[0].revents;

	const ssize_t count = send(waits[0].fd, stream->lines.data + stream->sent, left,
				   MSG_DONTWAIT | MSG_NOSIGNAL);
	if (count > 0)
		stream->sent += (size_t)count;
	return count >= 0 || errno == EAGAIN;
}

static void serve(struct watcher *watcher)
{
	struct stream stream = { 0 };

	do
		refill(watcher, &stream);
	while (send_some(watcher, &stream));
	buffer_free(&stream.lines);
	/* The stream may have ended within a line, so no reply can follow it. */
	shutdown(watcher->request->client->fd, SHUT_RDWR);

	WITH_TRIGGERS;
	struct watcher **link = &watchers;
	while (*link != watcher)
		link = &(*link)->next;
	*link = watcher->next;
	watcher_count--;
	buffer_free(&watcher->queue);
	pthread_cond_broadcast(&triggers.progress);
}

static bool notifies(const struct trigger *trigger)
{
	for (size_t i = 0; i < trigger->action_count; i++)
		if (!trigger->actions[i].command)
			return true;
	return false;
}

static bool check_watched_name(const struct request *request, const char *name, struct error *error)
{
	bool found = false;

	if (!name)
		return fail(error, "usage", "'names' must be a list of strings");
	LIST_FOR_EACH(trigger, triggers.first)
		if (!strcmp(trigger->name, name) &&
		    request_may_control(request, trigger->owner.credentials.uid)) {
			if (notifies(trigger))
				return true;
			found = true;
		}
	if (found)
		return fail(error, "usage", "trigger %s has no notify action to watch", name);
	return triggers_fail_to_find(request->client->credentials.uid, name, error);
}

static bool admit(struct watcher *watcher, struct error *error)
{
	WITH_TRIGGERS;
	size_t followed = 0;

	if (triggers.closing)
		return fail(error, "system", "the daemon is ending");
	if (watcher_count == MAX_WATCHERS)
		return fail(error, "usage", "a daemon has at most %d watchers", MAX_WATCHERS);
	for (size_t i = 0; i < json_array_size(watcher->names); i++)
		if (!check_watched_name(watcher->request,
					json_string_value(json_array_get(watcher->names, i)),
					error))
			return false;
	LIST_FOR_EACH(trigger, triggers.first)
		followed += follows(watcher, trigger) && notifies(trigger);
	buffer_printf(&watcher->queue, "{\"watching\":%zu}\n", followed);
	watcher->next = TAKE(watchers, watcher);
	watcher_count++;
	return true;
}

bool command_watch(struct request *request, struct error *error)
{
	const json_t *names = json_object_get(request->arguments, "names");

	if (names && !json_is_null(names) && !json_is_array(names))
		return fail(error, "usage", "'names' must be a list of strings");
	if (json_array_size(names) > MAX_NAMES)
		return fail(error, "usage", "a watcher names at most %d triggers", MAX_NAMES);

	AUTO_CLOSE int doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	struct watcher watcher = { .request = request, .names = names, .doorbell = doorbell };
	if (doorbell < 0)
		return fail_errno(error, "cannot make an eventfd");
	if (!admit(&watcher, error))
		return false;
	UNLOCKED(request->daemon, serve(&watcher));
	return true;
}
