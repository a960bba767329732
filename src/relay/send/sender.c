#include "relay/send/sender.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/random.h>

#include "base/util.h"
#include "relay/send/courier.h"
#include "relay/wire.h"

enum {
	/* How often a caller that waits looks at the health of the link. */
	CHECK_MS = 250
};

/* Released senders. Its mutex is taken before a sender's. */
static struct sender *background;
static pthread_mutex_t background_mutex = PTHREAD_MUTEX_INITIALIZER;

static struct sender *sender_new(const char *path, struct error *error)
{
	struct sender *sender = malloc(sizeof(*sender));

	if (!sender) {
		fail_memory(error);
		return NULL;
	}
	*sender = (struct sender){ .path = strdup(path),
				   .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				   .cancel = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				   .mutex = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER,
				   .folder = -1 };
	if (sender->path && sender->wake >= 0 && sender->cancel >= 0)
		return sender;
	fail_errno(error, "cannot start sending");
	courier_free(sender, false);
	return NULL;
}

static bool open_spool(struct sender *sender, bool fresh, struct error *error)
{
	const struct sender_options *options = &sender->settings.options;

	return settings_read(sender->folder, sender->path, &sender->settings, error) &&
	       url_parse(options->url, RELAY_CONTROL_PORT, &sender->url, error) &&
	       (sender->spool = spool_open(sender->folder, sender->path, options->spool_size, fresh,
					   error));
}

static bool start(struct sender *sender, struct error *error)
{
	sigset_t all, before;

	sender->acknowledged = spool_positions(sender->spool).oldest;
	fail(&sender->cause, "unreachable", "the relay at %s has not answered yet",
	     sender->settings.options.url);

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	const int result = pthread_create(&sender->thread, NULL, courier_run, sender);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = result;
	return !result || fail_errno(error, "cannot start a thread to send the session");
}

struct sender *sender_create(const char *spool, const struct sender_options *options,
			     struct error *error)
{
	struct sender_options complete = *options;
	struct session_identity *identity = &complete.identity;
	struct url url;

	if (!url_parse(options->url, RELAY_CONTROL_PORT, &url, error))
		return NULL;
	snprintf(identity->base_path, sizeof(identity->base_path), "%s", url.path);
	if (getrandom(identity->secret, sizeof(identity->secret), 0) != sizeof(identity->secret)) {
		fail_errno(error, "cannot make the session's secret");
		return NULL;
	}

	struct sender *sender = sender_new(spool, error);
	if (!sender)
		return NULL;
	if ((sender->folder = spool_folder_make(spool, error)) >= 0 &&
	    settings_write(sender->folder, spool, &complete, error) &&
	    open_spool(sender, true, error) && courier_load_security(sender, error) &&
	    start(sender, error))
		return sender;
	courier_free(sender, true);
	return NULL;
}

struct sender *sender_resume(const char *spool, struct error *error)
{
	struct sender *sender = sender_new(spool, error);

	if (!sender)
		return NULL;
	if ((sender->folder = spool_folder_open(spool, error)) >= 0 &&
	    open_spool(sender, false, error) && start(sender, error))
		return sender;
	courier_free(sender, false);
	return NULL;
}

const char *sender_spool_end(const struct sender *sender, uint64_t *size)
{
	return spool_end(sender->spool, size);
}

bool sender_append(struct sender *sender, const struct change *change, bool urgent,
		   struct error *error)
{
	if (sender->ending)
		return fail(error, "invalid", "the session has ended");
	return spool_append(sender->spool, change, urgent, error);
}

void sender_commit(struct sender *sender)
{
	if (!sender->ending && spool_commit(sender->spool))
		eventfd_write(sender->wake, 1);
}

/* With the mutex. */
static void describe(struct sender *sender, struct sender_status *status)
{
	const struct spool_positions positions = spool_positions(sender->spool);

	status->connected = sender->connected;
	status->forgotten = sender->forgotten;
	status->unsent = positions.committed - sender->acknowledged;
	if (sender->ending && !positions.ended)
		status->unsent += CHANGE_HEADER_SIZE;
	status->cause = sender->connected ? (struct error){ 0 } : sender->cause;
}

void sender_status(struct sender *sender, struct sender_status *status)
{
	pthread_mutex_lock(&sender->mutex);
	describe(sender, status);
	pthread_mutex_unlock(&sender->mutex);
}

/* These three are called with the mutex. */
static void begin_waiting(struct sender *sender)
{
	sender->waiters++;
	if (!sender->finished)
		courier_hurry(sender);
}

static uint64_t begin_flush(struct sender *sender)
{
	sender->flush_to = spool_positions(sender->spool).committed;
	eventfd_write(sender->wake, 1);
	begin_waiting(sender);
	return sender->flush_to;
}

static bool end_flush(struct sender *sender, uint64_t position, int64_t deadline)
{
	bool done;

	while (!(done = sender->ending ? sender->finished : sender->acknowledged >= position) &&
	       wire_now_ms() < deadline) {
		if (sender->attempt_at)
			courier_hurry(sender);
		courier_wait(sender, SMALLER(deadline, wire_now_ms() + CHECK_MS));
	}
	sender->waiters--;
	return done;
}

bool sender_flush(struct sender *sender, int timeout_ms, struct sender_status *status)
{
	pthread_mutex_lock(&sender->mutex);
	const bool done = end_flush(sender, begin_flush(sender), wire_now_ms() + timeout_ms);
	describe(sender, status);
	pthread_mutex_unlock(&sender->mutex);
	return done;
}

bool sender_connect(struct sender *sender, int timeout_ms, struct sender_status *status)
{
	const int64_t deadline = wire_now_ms() + timeout_ms;

	pthread_mutex_lock(&sender->mutex);
	const unsigned failures = sender->failures;
	begin_waiting(sender);
	while (!sender->connected && sender->failures == failures && wire_now_ms() < deadline)
		courier_wait(sender, deadline);
	sender->waiters--;
	describe(sender, status);
	pthread_mutex_unlock(&sender->mutex);
	return status->connected;
}

void sender_end(struct sender *sender)
{
	pthread_mutex_lock(&sender->mutex);
	sender->ending = true;
	courier_add_end(sender);
	pthread_mutex_unlock(&sender->mutex);
	eventfd_write(sender->wake, 1);
}

/* With the background's mutex: frees the senders whose work is done. */
static void reap(void)
{
	for (struct sender **place = &background; *place;) {
		struct sender *sender = *place;

		pthread_mutex_lock(&sender->mutex);
		const bool finished = sender->finished;
		pthread_mutex_unlock(&sender->mutex);
		if (finished)
			courier_stop(TAKE(*place, sender->next), false);
		else
			place = &sender->next;
	}
}

void sender_release(struct sender *sender, bool discard)
{
	if (!sender->ending) {
		courier_stop(sender, discard);
		return;
	}
	pthread_mutex_lock(&background_mutex);
	LIST_APPEND(background, sender);
	reap();
	pthread_mutex_unlock(&background_mutex);
}

void senders_in_background(void (*visit)(void *context, const char *session, const char *url,
					 const struct sender_status *status),
			   void *context)
{
	pthread_mutex_lock(&background_mutex);
	reap();
	LIST_FOR_EACH(sender, background) {
		const struct sender_options *options = &sender->settings.options;
		struct sender_status status;

		sender_status(sender, &status);
		visit(context, options->identity.name, options->url, &status);
	}
	pthread_mutex_unlock(&background_mutex);
}

void senders_finish(int timeout_ms)
{
	const int64_t deadline = wire_now_ms() + timeout_ms;

	pthread_mutex_lock(&background_mutex);
	struct sender *senders = TAKE(background, NULL);
	pthread_mutex_unlock(&background_mutex);

	LIST_FOR_EACH(sender, senders) {
		pthread_mutex_lock(&sender->mutex);
		begin_flush(sender);
		pthread_mutex_unlock(&sender->mutex);
	}
	while (senders) {
		struct sender *sender = TAKE(senders, senders->next);

		pthread_mutex_lock(&sender->mutex);
		end_flush(sender, sender->flush_to, deadline);
		pthread_mutex_unlock(&sender->mutex);
		courier_stop(sender, false);
	}
}
