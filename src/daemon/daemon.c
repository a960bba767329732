#include "daemon/daemon.h"

#include <err.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>

#include "base/os.h"
#include "base/rundir.h"
#include "base/util.h"
#include "daemon/diagnosis/apps.h"
#include "daemon/network/network.h"
#include "daemon/store.h"
#include "daemon/tail/tail.h"

struct session *daemon_session(const struct daemon *daemon, const char *name)
{
	LIST_FOR_EACH(session, daemon->sessions)
		if (!strcmp(session->name, name))
			return session;
	return NULL;
}

static struct current_session *find_current(const struct daemon *daemon, uid_t uid,
					    const char *home)
{
	LIST_FOR_EACH(current, daemon->currents)
		if (current->uid == uid && !strcmp(current->home, home))
			return current;
	return NULL;
}

struct session *daemon_current(const struct daemon *daemon, uid_t uid, const char *home)
{
	const struct current_session *current = find_current(daemon, uid, home);

	return current ? current->session : NULL;
}

bool daemon_set_current(struct daemon *daemon, uid_t uid, const char *home, struct session *session)
{
	struct current_session *current = find_current(daemon, uid, home);

	if (!current) {
		current = calloc(1, sizeof(*current) + strlen(home) + 1);
		if (!current)
			return false;
		current->uid = uid;
		memcpy(current->home, home, strlen(home) + 1);
		current->next = TAKE(daemon->currents, current);
	}
	current->session = session;
	return true;
}

struct session *daemon_take_session(struct daemon *daemon, const char *name)
{
	struct session *session;

	while ((session = daemon_session(daemon, name)) && session->busy)
		pthread_cond_wait(&daemon->session_released, &daemon->lock);
	if (session)
		session->busy = true;
	return session;
}

void daemon_release_session(struct daemon *daemon, struct session *session)
{
	session->busy = false;
	store_counts(daemon, session);
	pthread_cond_broadcast(&daemon->session_released);
}

void daemon_remove_session(struct daemon *daemon, struct session *session)
{
	struct session **link = &daemon->sessions;

	while (*link != session)
		link = &(*link)->next;
	*link = session->next;
	daemon->session_count--;
	for (struct current_session **current = &daemon->currents; *current;)
		if ((*current)->session == session)
			free(TAKE(*current, (*current)->next));
		else
			current = &(*current)->next;
	daemon_release_session(daemon, session);
	store_remove_session(session);
	session_free(session);
}

static void close_session(struct daemon *daemon, struct session *session)
{
	struct error error;
	char chunk[PATH_MAX];
	bool drained, lasting;

	recorder_stop(session->recorder);
	UNLOCKED(daemon, drained = recorder_finish(session->recorder, chunk, &error));
	if (drained && recorder_output_error(session->recorder, &error, &lasting))
		drained = !lasting;
	if (!drained)
		daemon_log("session %s: %s", session->name, error.message);
	else
		crashes_settle(daemon, session, true);
	network_end(daemon, session);
	daemon_remove_session(daemon, session);
}

void daemon_close(struct daemon *daemon)
{
	daemon->closing = true;
	LIST_FOR_EACH(session, daemon->sessions)
		recorder_stop(session->recorder);
	while (daemon->sessions) {
		char name[sizeof(daemon->sessions->name)];
		struct session *session = daemon_take_session(
			daemon, memcpy(name, daemon->sessions->name, sizeof(name)));

		if (session)
			close_session(daemon, session);
	}
	unlinkat(daemon->rundir, RUNDIR_STATE, 0);
	store_remove_daemon(daemon);
	unlinkat(daemon->rundir, RUNDIR_SESSIONS, AT_REMOVEDIR);
	apps_wake(daemon->processes, NULL);
	apps_sweep(daemon);
	tails_await();
	network_finish();
}

void daemon_log(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vwarnx(format, arguments);
	va_end(arguments);
}
