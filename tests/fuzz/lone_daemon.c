#include "lone_daemon.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/rundir.h"
#include "daemon/selection/publish.h"

struct daemon lone_daemon = { .group = (gid_t)-1,
			      .lock = PTHREAD_MUTEX_INITIALIZER,
			      .session_released = PTHREAD_COND_INITIALIZER };
static struct client client;

int __wrap_port_announce(const struct daemon *daemon, struct error *error)
{
	(void)daemon;
	fail(error, "unsupported", "this daemon has no port");
	return -1;
}

char *__wrap_elsewhere_search(int own_rundir, struct timespec since)
{
	(void)own_rundir, (void)since;
	return NULL;
}

void lone_daemon_start(void)
{
	struct daemon *daemon = &lone_daemon;
	struct error error;
	int ends[2];

	/* The client has hung up, so `watch` ends at once. */
	signal(SIGPIPE, SIG_IGN);
	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	REQUIRE(credentials_of_peer(ends[0], &client.credentials) && !close(ends[1]));
	client.fd = ends[0];

	snprintf(daemon->rundir_path, sizeof(daemon->rundir_path), "%s/run", fuzz_folder);
	daemon->rundir = rundir_open(daemon->rundir_path, true, &error);
	daemon->processes = os_open_directory(daemon->rundir, RUNDIR_PROCESSES);
	REQUIRE(daemon->processes >= 0);
	REQUIRE(!mkdirat(daemon->rundir, RUNDIR_SESSIONS, 0755) || errno == EEXIST);
	REQUIRE(publish_state(daemon, &error));
}

json_t *lone_daemon_ask(json_t *request)
{
	AUTO_JSON json_t *message = request;

	if (!json_object_get(message, "version"))
		json_object_set_new(message, "version", json_integer(1));

	AUTO_JSON json_t *reply = commands_run(&lone_daemon, &client, message);
	AUTO_FREE char *text = json_dumps(reply, JSON_COMPACT);
	REQUIRE(text);
	return json_object_get(reply, "error") ? NULL : json_incref(reply);
}
