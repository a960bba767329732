#include "daemon/crashes.h"

#include <inttypes.h>
#include <semaphore.h>

#include "base/os.h"
#include "base/util.h"
#include "daemon/commands.h"

/* A program that crashes in a loop must not fill the disk: past a few, each pause is doubled. */
#define FIRST_PAUSE (60 * NS_PER_S)
#define QUIET_TIME (3600 * NS_PER_S)

enum {
	PROMPT_SNAPSHOTS = 5,
	MOST_DOUBLINGS = 20,
};

static sem_t news;
static _Atomic bool watching;

void crashes_announce(void)
{
	if (watching)
		sem_post(&news);
}

/* When the session is due a snapshot, or UINT64_MAX. */
static uint64_t due_time(struct session *session)
{
	struct crashes *crashes = &session->crashes;
	const uint64_t count = recorder_crashes(session->recorder), now = os_monotonic_ns();

	if (!session->snapshot || count == crashes->handled)
		return UINT64_MAX;
	if (TAKE(crashes->noticed, count) != count &&
	    now - TAKE(crashes->noticed_at, now) >= QUIET_TIME) {
		crashes->streak = 0;
		crashes->paused_until = 0;
	}
	return crashes->paused_until;
}

static bool take_snapshot(struct daemon *daemon, struct session *session, struct error *error)
{
	AUTO_JSON json_t *arguments = json_object();
	AUTO_JSON json_t *reply = json_object();
	AUTO_JSON json_t *warnings = json_array();
	const struct client owner = { session->owner, -1 };
	struct request request = { daemon, &owner, "", arguments, session, reply, warnings, false };

	if (!arguments || !reply || !warnings)
		return fail_memory(error);
	if (!command_snapshot_record(&request, error))
		return false;
	request_store(&request);
	return true;
}

bool crashes_settle(struct daemon *daemon, struct session *session, bool last_chance)
{
	struct crashes *crashes = &session->crashes;
	const uint64_t due = due_time(session), count = crashes->noticed;
	struct error error;

	if (due == UINT64_MAX || (due > os_monotonic_ns() && !last_chance))
		return false;
	if (!take_snapshot(daemon, session, &error)) {
		crashes->unsaved += count - crashes->handled;
		crashes->failure = error;
		daemon_log("session %s: no snapshot of a crash: %s", session->name, error.message);
	}
	crashes->handled = count;
	if (++crashes->streak >= PROMPT_SNAPSHOTS)
		crashes->paused_until = os_monotonic_ns() +
					(FIRST_PAUSE << SMALLER(crashes->streak - PROMPT_SNAPSHOTS,
								MOST_DOUBLINGS));
	return true;
}

void crashes_warn(json_t *warnings, const struct session *session)
{
	const struct crashes *crashes = &session->crashes;
	const uint64_t now = os_monotonic_ns();

	if (crashes->unsaved)
		warn_user(warnings, "Session %s could not write a snapshot of %" PRIu64 " %s: %s.",
			  session->name, crashes->unsaved,
			  crashes->unsaved == 1 ? "crash" : "crashes", crashes->failure.message);
	if (crashes->noticed != crashes->handled && crashes->paused_until > now)
		warn_user(warnings,
			  "Programs keep crashing, so session %s puts off their next snapshot for "
			  "%" PRIu64 " s; 'snapshot record' takes one now.",
			  session->name, (uint64_t)((crashes->paused_until - now) / NS_PER_S + 1));
}

/* Returns when to look again. */
static uint64_t settle_all(struct daemon *daemon)
{
	while (!daemon->closing) {
		struct session *first = NULL;
		char name[sizeof(first->name)];
		uint64_t earliest = UINT64_MAX;

		LIST_FOR_EACH(session, daemon->sessions) {
			const uint64_t due = due_time(session);

			if (due < earliest) {
				earliest = due;
				first = session;
			}
		}
		if (!first || earliest > os_monotonic_ns())
			return earliest;
		first = daemon_take_session(daemon, memcpy(name, first->name, sizeof(name)));
		if (first) {
			crashes_settle(daemon, first, false);
			daemon_release_session(daemon, first);
		}
	}
	return UINT64_MAX;
}

static void *watch(void *argument)
{
	struct daemon *daemon = argument;

	pthread_setname_np(pthread_self(), "crashes");
	for (;;) {
		pthread_mutex_lock(&daemon->lock);

		const uint64_t next = settle_all(daemon);
		pthread_mutex_unlock(&daemon->lock);
		if (next == UINT64_MAX)
			sem_wait(&news);
		else
			sem_clockwait(&news, CLOCK_MONOTONIC,
				      &(struct timespec){ (time_t)(next / NS_PER_S + 1), 0 });
	}
	return NULL;
}

bool crashes_watch(struct daemon *daemon, struct error *error)
{
	pthread_t thread;

	if (watching)
		return true;
	sem_init(&news, 0, 0);
	errno = pthread_create(&thread, NULL, watch, daemon);
	if (errno)
		return fail_errno(error, "cannot start a thread for snapshots");
	watching = true;
	return !pthread_detach(thread);
}
