#include "relay/send/courier.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/os.h"
#include "base/util.h"
#include "relay/send/uplink.h"

enum {
	CONNECT_MS = 10000,
	LEAST_PAUSE_MS = 50,
	MOST_PAUSE_MS = 5000,
	/* While somebody waits: the longest pause, and how long is too long to hear nothing. */
	HURRIED_PAUSE_MS = 200,
	HURRIED_SILENCE_MS = 5 * WIRE_KEEP_ALIVE_MS / 2,
};

static void clear_event(int event)
{
	eventfd_t ignored;

	eventfd_read(event, &ignored);
}

void courier_wait(struct sender *sender, int64_t deadline)
{
	const struct timespec time = { deadline / 1000, (long)(deadline % 1000 * NS_PER_MS) };

	pthread_cond_clockwait(&sender->changed, &sender->mutex, CLOCK_MONOTONIC, &time);
}

bool courier_load_security(struct sender *sender, struct error *error)
{
	const struct link_files *files = &sender->settings.options.tls;

	if (!files->shared_key && !files->certificate && !files->private_key && !files->authority)
		return true;

	struct link_security *security = link_security_new(files, false, error);
	if (security && sender->security)
		link_security_free(sender->security);
	sender->security = security ?: sender->security;
	return sender->security;
}

void courier_add_end(struct sender *sender)
{
	struct error ignored;

	if (!sender->ending || spool_positions(sender->spool).ended)
		return;
	spool_append(sender->spool, &(struct change){ .kind = CHANGE_END, .path = "" }, true,
		     &ignored);
	spool_commit(sender->spool);
}

/* The kernel knows this even while the courier is held up in a write. */
static int64_t silence_ms(const struct link *link)
{
	struct tcp_info info = { 0 };
	socklen_t size = sizeof(info);

	getsockopt(link_socket(link), IPPROTO_TCP, TCP_INFO, &info, &size);
	return info.tcpi_last_data_recv;
}

static void break_off(struct sender *sender)
{
	if (sender->link)
		link_interrupt(sender->link);
	eventfd_write(sender->cancel, 1);
	eventfd_write(sender->wake, 1);
	pthread_cond_broadcast(&sender->changed);
}

void courier_hurry(struct sender *sender)
{
	/* After a partition, a new connection is much sooner than TCP's next retransmission. */
	if (sender->attempt_at &&
	    (sender->connected ? silence_ms(sender->link) : wire_now_ms() - sender->attempt_at) <
		    HURRIED_SILENCE_MS)
		return;
	sender->retry = true;
	break_off(sender);
}

/* What the courier has done on one connection. */
struct delivery {
	struct uplink uplink;
	uint64_t sent;
	uint64_t target; /* The end of a change, at or after `sent`. */
	uint64_t asked;	 /* Where the last request to sync stood. */
};

/* Takes note of an acknowledgement. Returns whether it was the last. */
static bool settle(struct sender *sender, uint64_t acknowledged)
{
	spool_trim(sender->spool, acknowledged);

	pthread_mutex_lock(&sender->mutex);
	courier_add_end(sender);
	const struct spool_positions positions = spool_positions(sender->spool);
	const bool last = sender->ending && positions.ended && acknowledged == positions.committed;
	pthread_mutex_unlock(&sender->mutex);

	/* Before anybody hears of it, so that a flush leaves nothing behind. */
	if (last)
		spool_folder_remove(sender->folder, sender->path);

	pthread_mutex_lock(&sender->mutex);
	sender->finished = last;
	if (last || acknowledged > sender->acknowledged) {
		sender->acknowledged = acknowledged;
		pthread_cond_broadcast(&sender->changed);
	}
	pthread_mutex_unlock(&sender->mutex);
	return last;
}

/* At the end of a change: asks for a sync if one is needed, and finds more to send or waits. */
static bool plan(struct sender *sender, struct delivery *delivery, struct error *error)
{
	clear_event(sender->wake);

	const struct spool_positions positions = spool_positions(sender->spool);
	const uint64_t covered = LARGER(delivery->asked, delivery->uplink.acknowledged);

	pthread_mutex_lock(&sender->mutex);
	const bool awaited = covered < sender->flush_to && sender->flush_to <= delivery->sent;
	pthread_mutex_unlock(&sender->mutex);

	/* For the sake of room, one request at a time is enough. */
	if (awaited || (positions.crowded && covered < delivery->sent &&
			delivery->asked <= delivery->uplink.acknowledged)) {
		delivery->asked = delivery->sent;
		if (!uplink_request_sync(&delivery->uplink, error))
			return false;
	}
	delivery->target = positions.committed;
	return delivery->sent < delivery->target ||
	       uplink_idle(&delivery->uplink, sender->wake, error);
}

/* True once the session's end is acknowledged. */
static bool deliver(struct sender *sender, struct delivery *delivery, struct error *error)
{
	struct uplink *uplink = &delivery->uplink;
	AUTO_FREE void *chunk = malloc(WIRE_MAX_BLOCK);

	if (!chunk)
		return fail_memory(error);
	for (;;) {
		const bool heard = uplink_listen(uplink, error);

		if (uplink->acknowledged > delivery->sent)
			return fail(error, "refused",
				    "the relay at %s acknowledged more than was sent", uplink->url);
		if (settle(sender, uplink->acknowledged))
			return true;
		if (!heard ||
		    (delivery->sent == delivery->target && !plan(sender, delivery, error)))
			return false;
		if (delivery->sent == delivery->target)
			continue;

		const ssize_t size = spool_read(
			sender->spool, delivery->sent, chunk,
			SMALLER(delivery->target - delivery->sent, WIRE_MAX_BLOCK), error);
		if (size < 0 || !uplink_send(uplink, chunk, (size_t)size, error))
			return false;
		delivery->sent += (uint64_t)size;
	}
}

/* Whether there is anything to go on with. If not, either it is finished or this says why. */
static bool resume(struct sender *sender, struct delivery *delivery, struct error *error)
{
	const struct sender_options *options = &sender->settings.options;
	const struct wire_hello hello = { options->identity, spool_positions(sender->spool).oldest,
					  options->spool_size, options->compress };

	if (!uplink_greet(&delivery->uplink, &hello, &delivery->sent, error))
		return false;

	const bool anew = !delivery->sent && hello.oldest;
	if (anew) {
		if (!uplink_begin_anew(&delivery->uplink, spool_preamble(sender->spool),
				       hello.oldest, error))
			return false;
		delivery->sent = hello.oldest;
	}
	delivery->target = delivery->sent;

	const struct spool_positions positions = spool_positions(sender->spool);
	const uint64_t committed = positions.committed;
	/* After a power loss here, the relay may have all that the spool has, and more. */
	if (positions.ended && delivery->sent > committed && settle(sender, committed))
		return false;
	if (delivery->sent < hello.oldest || delivery->sent > committed)
		return fail(error, "refused",
			    "the relay at %s has %" PRIu64
			    " bytes of the session, and the spool has "
			    "bytes %" PRIu64 " to %" PRIu64 ": one of them has lost data",
			    options->url, delivery->sent, hello.oldest, committed);

	pthread_mutex_lock(&sender->mutex);
	sender->connected = true;
	sender->resumed_at = delivery->sent;
	if (anew)
		sender->forgotten = hello.oldest;
	/* A relay that has lost its files gets them again, if the spool still has them all. */
	sender->acknowledged = SMALLER(sender->acknowledged, delivery->sent);
	pthread_cond_broadcast(&sender->changed);
	pthread_mutex_unlock(&sender->mutex);
	return true;
}

static struct link *connect_to_relay(struct sender *sender, struct error *error)
{
	struct error cause;

	/* Each time, so that a renewed certificate is taken up. */
	if (!courier_load_security(sender, error)) {
		error->code = "refused";
		return NULL;
	}

	struct link *link =
		link_connect(&sender->url, sender->security, sender->cancel, CONNECT_MS, &cause);
	if (!link)
		fail(error, strcmp(cause.code, "tls") ? "unreachable" : "refused", "%s",
		     cause.message);
	return link;
}

/* Called with the mutex, which it lets go meanwhile. Returns whether it got anywhere. */
static bool attempt(struct sender *sender)
{
	const uint64_t acknowledged = sender->acknowledged, resumed_at = sender->resumed_at;
	struct error cause;

	sender->retry = false;
	sender->attempt_at = wire_now_ms();
	clear_event(sender->cancel);
	pthread_mutex_unlock(&sender->mutex);
	struct link *link = connect_to_relay(sender, &cause);
	pthread_mutex_lock(&sender->mutex);

	if (link && !sender->stopping) {
		struct delivery delivery = { .uplink = { .link = link,
							 .url = sender->settings.options.url } };

		sender->link = link;
		sender->retry = false;
		pthread_mutex_unlock(&sender->mutex);
		if (resume(sender, &delivery, &cause))
			deliver(sender, &delivery, &cause);
		uplink_free(&delivery.uplink);
		pthread_mutex_lock(&sender->mutex);
		sender->link = NULL;
	}
	if (link)
		link_close(link);

	if (sender->retry || sender->stopping) {
		fail(&sender->cause, "unreachable", "the relay at %s does not answer",
		     sender->settings.options.url);
	} else if (!sender->finished) {
		sender->cause = cause;
		sender->failures++;
	}
	sender->connected = sender->finished;
	sender->attempt_at = 0;
	pthread_cond_broadcast(&sender->changed);
	return sender->acknowledged > acknowledged || sender->resumed_at > resumed_at;
}

void *courier_run(void *context)
{
	struct sender *sender = context;
	int64_t pause_ms = LEAST_PAUSE_MS;

	pthread_mutex_lock(&sender->mutex);
	while (!sender->stopping && !sender->finished) {
		pause_ms = attempt(sender) ? LEAST_PAUSE_MS : SMALLER(2 * pause_ms, MOST_PAUSE_MS);

		/* Senders that lost one relay together should not come back together. */
		const int64_t pause =
			pause_ms - (int64_t)(os_unique_id() % (uint64_t)(pause_ms / 2));
		const int64_t until = wire_now_ms() +
				      (sender->waiters ? SMALLER(pause, HURRIED_PAUSE_MS) : pause);
		while (!sender->stopping && !sender->finished && !sender->retry &&
		       wire_now_ms() < until)
			courier_wait(sender, until);
	}
	pthread_mutex_unlock(&sender->mutex);
	return NULL;
}

void courier_free(struct sender *sender, bool discard)
{
	spool_close(sender->spool);
	if (discard && sender->folder >= 0 && !sender->finished)
		spool_folder_remove(sender->folder, sender->path);
	cleanup_close(&sender->folder);
	if (sender->security)
		link_security_free(sender->security);
	cleanup_close(&sender->wake);
	cleanup_close(&sender->cancel);
	buffer_free(&sender->settings.text);
	free(sender->path);
	free(sender);
}

void courier_stop(struct sender *sender, bool discard)
{
	pthread_mutex_lock(&sender->mutex);
	sender->stopping = true;
	break_off(sender);
	pthread_mutex_unlock(&sender->mutex);
	pthread_join(sender->thread, NULL);
	courier_free(sender, discard);
}
