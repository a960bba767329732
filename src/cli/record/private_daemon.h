/* The daemon of one `record` command: a child process with a run directory of its own. */
#pragma once

#include <sys/types.h>

#include "base/rundir.h"
#include "control/client.h"

#define PRIVATE_RUNDIR_TEMPLATE RUNDIR_PARENT "/" RUNDIR_USER_PREFIX "record-XXXXXX"

struct private_daemon {
	char rundir[sizeof(PRIVATE_RUNDIR_TEMPLATE)]; /* Empty until it is made. */
	pid_t pid;
	int log;
};

#define PRIVATE_DAEMON_INIT ((struct private_daemon){ .pid = -1, .log = -1 })

/* Starts the daemon and connects to it. Call `private_daemon_end` even if this fails. */
bool private_daemon_start(struct private_daemon *daemon, struct control *control,
			  struct error *error);

/* Continues the daemon if it was stopped. */
bool private_daemon_reconnect(struct private_daemon *daemon, struct control *control,
			      struct error *error);

/* Ends and reaps the daemon, passes on what it said, and removes its run directory. */
void private_daemon_end(struct private_daemon *daemon);
