#include "daemon/loop.h"

#include <stdio.h>
#include <sys/inotify.h>
#include <uv.h>

#include "base/rundir.h"
#include "base/util.h"
#include "daemon/diagnosis/apps.h"
#include "daemon/server.h"

enum {
	SWEEP_DELAY_MS = 250,
	SWEEP_INTERVAL_MS = 2000,
	ACCEPT_PAUSE_MS = 50,
};

static const int ending_signals[] = { SIGTERM, SIGINT, SIGHUP };

static struct {
	uv_loop_t uv;
	struct daemon *daemon;
	int listener;
	int inotify;
	uv_poll_t connections;
	uv_timer_t accept_pause;
	uv_poll_t closed_files;
	uv_timer_t sweep;
	uv_signal_t signals[COUNT_OF(ending_signals)];
} loop;

static void on_connection(uv_poll_t *poll, int status, int events);

static void resume_accepting(uv_timer_t *timer)
{
	(void)timer;
	uv_poll_start(&loop.connections, UV_READABLE, on_connection);
}

static void on_connection(uv_poll_t *poll, int status, int events)
{
	(void)status, (void)events;
	if (server_accept(loop.daemon, loop.listener))
		return;
	uv_poll_stop(poll);
	uv_timer_start(&loop.accept_pause, resume_accepting, ACCEPT_PAUSE_MS, 0);
}

static void on_closed_file(uv_poll_t *poll, int status, int events);

static void on_sweep(uv_timer_t *timer)
{
	char events[4096];

	(void)timer;
	if (loop.inotify >= 0) {
		while (read(loop.inotify, events, sizeof(events)) > 0)
			;
		uv_poll_start(&loop.closed_files, UV_READABLE, on_closed_file);
	}
	pthread_mutex_lock(&loop.daemon->lock);
	apps_sweep(loop.daemon);
	pthread_mutex_unlock(&loop.daemon->lock);
}

/* A process file is closed when its process ends. Waiting a little lets one sweep take many. */
static void on_closed_file(uv_poll_t *poll, int status, int events)
{
	(void)status, (void)events;
	uv_poll_stop(poll);
	uv_timer_start(&loop.sweep, on_sweep, SWEEP_DELAY_MS, 0);
}

static int watch_processes(void)
{
	char path[PATH_MAX + sizeof(RUNDIR_PROCESSES)];

	snprintf(path, sizeof(path), "%s/" RUNDIR_PROCESSES, loop.daemon->rundir_path);
	loop.inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (loop.inotify >= 0 && inotify_add_watch(loop.inotify, path, IN_CLOSE_WRITE) < 0)
		close(TAKE(loop.inotify, -1));
	/* A user gets few inotify instances, and editors take many. */
	if (loop.inotify < 0)
		return uv_timer_start(&loop.sweep, on_sweep, 0, SWEEP_INTERVAL_MS);
	return uv_poll_init(&loop.uv, &loop.closed_files, loop.inotify)
		       ?: uv_timer_start(&loop.sweep, on_sweep, 0, 0);
}

static void on_signal(uv_signal_t *signal, int number)
{
	(void)number;
	uv_stop(signal->loop);
}

bool loop_run(struct daemon *daemon, int listener, void (*ready)(void), struct error *error)
{
	loop.daemon = daemon;
	loop.listener = listener;

	int status = uv_loop_init(&loop.uv)
			     ?: uv_timer_init(&loop.uv, &loop.accept_pause)
			     ?: uv_timer_init(&loop.uv, &loop.sweep)
			     ?: uv_poll_init(&loop.uv, &loop.connections, listener)
			     ?: uv_poll_start(&loop.connections, UV_READABLE, on_connection)
			     ?: watch_processes();
	for (size_t i = 0; !status && i < COUNT_OF(ending_signals); i++)
		status = uv_signal_init(&loop.uv, &loop.signals[i])
				 ?: uv_signal_start(&loop.signals[i], on_signal, ending_signals[i]);
	if (status)
		return fail(error, "system", "cannot set up the event loop: %s",
			    uv_strerror(status));
	ready();
	uv_run(&loop.uv, UV_RUN_DEFAULT);
	return true;
}
