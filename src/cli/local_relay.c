#include "cli/local_relay.h"

#include <arpa/inet.h>
#include <string.h>

#include "cli/daemon.h"
#include "cli/face.h"
#include "cli/process.h"
#include "cli/terminal.h"
#include "control/network.h"

enum {
	START_SECONDS = 60
};

static bool is_listening(void)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(RELAY_CONTROL_PORT),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const struct timeval limit = { .tv_sec = 1 };

	return fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) &&
	       !connect(fd, (const struct sockaddr *)&address, sizeof(address));
}

bool local_relay_ensure(const json_t *destination, struct error *error)
{
	const json_t *tls = json_object_get(destination, "tls");
	const char *key = member_text(tls, "key");
	char path[PATH_MAX];

	/* A sender's certificates say nothing of those that a relay should have. */
	if ((tls && !*key) || is_listening())
		return true;
	if (!daemon_find(face.relay, "furrow-relay", "../relay/server", path, error))
		return false;

	AUTO_CLOSE int log = daemon_log_open(error);
	const struct daemon_launch launch = { .options = { "--daemonize", *key ? "--tls-key" : NULL,
							   key },
					      .ready = -1,
					      .log = log };
	if (log < 0)
		return false;
	say("Spawning a relayd daemon");

	const pid_t pid = daemon_spawn_program(path, &launch, error);
	if (pid < 0)
		return false;

	/* Another command may have started one meanwhile. */
	const int status = process_reap(pid, START_SECONDS);
	return !status || is_listening() || daemon_fail_as("relay", log, status, error);
}
