#include "lttng/agents/port.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/rundir.h"
#include "base/util.h"

#define SYSTEM_FOLDER "/var/run/lttng"
#define PORT_FILE "agent.port"

static struct {
	int listener;
	uint16_t number;
	bool made_folder;
	char folder[PATH_MAX];
} port = { .listener = -1 };

static struct sockaddr_in loopback(uint16_t number)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(number),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

/* Asks the kernel for the TCP socket with these two ends. If there is none, errno is ENOENT. */
static bool find_socket(struct sockaddr_in near, struct sockaddr_in far, int state, uid_t *owner)
{
	const struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} question = {
		{ .nlmsg_len = sizeof(question),
		  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		  .nlmsg_flags = NLM_F_REQUEST },
		{ .sdiag_family = AF_INET,
		  .sdiag_protocol = IPPROTO_TCP,
		  .idiag_states = ~0U,
		  .id = { .idiag_sport = near.sin_port,
			  .idiag_dport = far.sin_port,
			  .idiag_src = { near.sin_addr.s_addr },
			  .idiag_dst = { far.sin_addr.s_addr },
			  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	struct {
		struct nlmsghdr header;
		union {
			struct inet_diag_msg found;
			struct nlmsgerr refusal;
		};
	} answer = { 0 };
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	if (fd < 0 || send(fd, &question, sizeof(question), 0) < 0 ||
	    recv(fd, &answer, sizeof(answer), MSG_DONTWAIT) < 0)
		return false;
	if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
		errno = -answer.refusal.error;
		return false;
	}
	*owner = answer.found.idiag_uid;
	errno = ENOENT;
	/* The state matters: a socket that has been closed passes for root's. */
	return answer.found.idiag_state == state;
}

bool port_peer_uid(int connection, uid_t *uid)
{
	struct sockaddr_in ours = { 0 }, theirs = { 0 };
	socklen_t size = sizeof(ours);

	return !getsockname(connection, (struct sockaddr *)&ours, &size) &&
	       !getpeername(connection, (struct sockaddr *)&theirs, &size) &&
	       find_socket(theirs, ours, TCP_ESTABLISHED, uid);
}

static bool has_listener(uint16_t number)
{
	uid_t owner;

	return find_socket(loopback(number), loopback(0), TCP_LISTEN, &owner);
}

/* Zero if the file is missing or holds no port. */
static uint16_t announced_port(int folder)
{
	AUTO_CLOSE int fd = os_open_regular(folder, PORT_FILE, O_RDONLY);
	char text[16] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return 0;

	const unsigned long number = strtoul(text, NULL, 10);
	return number <= UINT16_MAX ? (uint16_t)number : 0;
}

static void withdraw(void)
{
	AUTO_CLOSE int folder = os_open_path(port.folder);

	/* A daemon of LTTng's that started later has written its own. */
	if (announced_port(folder) == port.number)
		unlinkat(folder, PORT_FILE, 0);
	if (port.made_folder)
		rmdir(port.folder);
}

static bool listen_on(uint16_t number)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_in address = loopback(number);
	socklen_t size = sizeof(address);
	const int on = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    bind(fd, (struct sockaddr *)&address, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&address, &size))
		return false;
	port.number = ntohs(address.sin_port);
	port.listener = TAKE(fd, -1);
	atexit(withdraw);
	return true;
}

static int open_folder(const struct daemon *daemon, struct error *error)
{
	const bool system = !strcmp(daemon->rundir_path, RUNDIR_SYSTEM);

	if (!system && *rundir_home() != '/') {
		fail(error, "usage",
		     "logging agents find the daemon by its $LTTNG_HOME or $HOME, which must be an "
		     "absolute path");
		return -1;
	}
	snprintf(port.folder, sizeof(port.folder), "%s%s", system ? "" : rundir_home(),
		 system ? SYSTEM_FOLDER : "/.lttng");
	if (!mkdir(port.folder, 0700)) {
		port.made_folder = true;
		chmod(port.folder, system ? 0755 : 0750);
	}

	const int folder = errno == EEXIST || port.made_folder ? os_open_path(port.folder) : -1;
	if (folder < 0)
		fail_errno(error, "cannot make %s, where logging agents look", port.folder);
	return folder;
}

static bool announce(int folder, struct error *error)
{
	const uint16_t before = announced_port(folder);
	char text[8];

	if (before && before == port.number)
		return true;
	if (before && has_listener(before))
		return fail(error, "system",
			    "logging agents are served by another daemon, such as LTTng's: "
			    "%s/" PORT_FILE " names its port %u; end that daemon first",
			    port.folder, before);
	/* A Python program reads the file once, and goes on trying the port of a killed daemon. */
	if (port.listener < 0 && !listen_on(before) && !listen_on(0))
		return fail_errno(error, "cannot open a loopback port for logging agents");
	if (!has_listener(port.number))
		return fail_errno(error,
				  "cannot serve logging agents without the kernel's tcp_diag");

	const int length = snprintf(text, sizeof(text), "%u\n", port.number);
	return os_replace_file(folder, PORT_FILE, text, (size_t)length, 0644) ||
	       fail_errno(error, "cannot write %s/" PORT_FILE, port.folder);
}

int port_announce(const struct daemon *daemon, struct error *error)
{
	AUTO_CLOSE int folder = open_folder(daemon, error);

	return folder >= 0 && announce(folder, error) ? port.listener : -1;
}
