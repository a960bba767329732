/* The relay's live sessions. The lock of the list is taken before a session's. */
#include <endian.h>
#include <openssl/crypto.h>
#include <string.h>

#include "base/util.h"
#include "relay/live/protocol.h"
#include "relay/live/session.h"

enum {
	/* Sessions with neither a sender nor a viewer. One that is forgotten is scanned again. */
	MAX_UNUSED = 256
};

struct live {
	pthread_mutex_t lock;
	TAILQ_HEAD(, live_session) sessions; /* The newest first. */
	uint64_t last_id;
};

struct live *live_new(void)
{
	struct live *live = calloc(1, sizeof(*live));

	if (live) {
		pthread_mutex_init(&live->lock, NULL);
		TAILQ_INIT(&live->sessions);
	}
	return live;
}

void live_free(struct live *live)
{
	if (!live)
		return;
	for (struct live_session *session = TAILQ_FIRST(&live->sessions), *next; session;
	     session = next) {
		next = TAILQ_NEXT(session, in_live);
		session_free(session);
	}
	pthread_mutex_destroy(&live->lock);
	free(live);
}

uint64_t live_new_id(struct live *live)
{
	return __atomic_add_fetch(&live->last_id, 1, __ATOMIC_RELAXED);
}

static struct live_session *rejoin(struct live *live, const struct session_identity *identity,
				   const char *folder)
{
	struct live_session *session;

	pthread_mutex_lock(&live->lock);
	TAILQ_FOREACH(session, &live->sessions, in_live)
		if (!CRYPTO_memcmp(session->identity.secret, identity->secret,
				   sizeof(identity->secret)) &&
		    !strcmp(session->folder, folder)) {
			session->references++;
			session->senders++;
			session->superseded = false;
			break;
		}
	pthread_mutex_unlock(&live->lock);
	return session;
}

struct live_session *live_join(struct live *live, const struct session_identity *identity,
			       const char *folder)
{
	struct live_session *session = rejoin(live, identity, folder), *other;

	if (session)
		return session;
	session = session_new(identity, folder);
	if (!session)
		return NULL;
	session_scan(session);
	session->live = live;
	session->id = live_new_id(live);
	session->references = session->senders = 1;

	pthread_mutex_lock(&live->lock);
	/* A viewer attaches to all sessions of a name, and a silent one would hold it up. */
	TAILQ_FOREACH(other, &live->sessions, in_live)
		other->superseded |= !strcmp(other->identity.hostname, identity->hostname) &&
				     !strcmp(other->identity.name, identity->name);
	TAILQ_INSERT_HEAD(&live->sessions, session, in_live);
	pthread_mutex_unlock(&live->lock);
	return session;
}

void live_leave(struct live_session *session)
{
	if (!session)
		return;
	pthread_mutex_lock(&session->live->lock);
	session->senders--;
	pthread_mutex_unlock(&session->live->lock);
	live_release(session);
}

struct live_session *live_hold(struct live *live, uint64_t id)
{
	struct live_session *session;

	pthread_mutex_lock(&live->lock);
	TAILQ_FOREACH(session, &live->sessions, in_live)
		if (session->id == id) {
			session->references++;
			break;
		}
	pthread_mutex_unlock(&live->lock);
	return session;
}

void live_release(struct live_session *session)
{
	struct live *live = session->live;
	size_t unused = 0;

	pthread_mutex_lock(&live->lock);
	session->references--;
	for (struct live_session *each = TAILQ_FIRST(&live->sessions), *next; each; each = next) {
		next = TAILQ_NEXT(each, in_live);
		if (!each->references && (each->ended || ++unused > MAX_UNUSED)) {
			TAILQ_REMOVE(&live->sessions, each, in_live);
			session_free(each);
		}
	}
	pthread_mutex_unlock(&live->lock);
}

static void list_session(struct live_session *session, struct buffer *listings)
{
	const struct session_identity *identity = &session->identity;
	struct live_listing listing = {
		.id = htobe64(session->id),
		.timer_us = htobe32((uint32_t)SMALLER(identity->live_timer_us, UINT32_MAX)),
	};
	const struct live_watch *watch;
	uint32_t viewers = 0;

	memcpy(listing.hostname, identity->hostname,
	       strnlen(identity->hostname, sizeof(listing.hostname) - 1));
	memcpy(listing.name, identity->name, strnlen(identity->name, sizeof(listing.name) - 1));
	pthread_mutex_lock(&session->lock);
	const bool ended = session->ended;
	TAILQ_FOREACH(watch, &session->watches, in_session)
		viewers++;
	listing.viewers = htobe32(viewers);
	listing.streams = htobe32((uint32_t)session->open_count);
	pthread_mutex_unlock(&session->lock);
	if (!ended)
		buffer_append(listings, &listing, sizeof(listing));
}

void live_list(struct live *live, struct buffer *listings)
{
	struct live_session *session;

	pthread_mutex_lock(&live->lock);
	TAILQ_FOREACH(session, &live->sessions, in_live)
		if (session->senders || !session->superseded)
			list_session(session, listings);
	pthread_mutex_unlock(&live->lock);
}
