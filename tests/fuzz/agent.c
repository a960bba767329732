/* What a logging agent sends, over a socket pair. */
#include <endian.h>
#include <sys/socket.h>

#include "lone_daemon.h"
#include "lttng/agents/peer.h"

bool fuzz_one(const char *data, size_t size)
{
	bool listed = false;
	char commands[4096];
	int ends[2];

	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
	REQUIRE(write(ends[1], data, size) >= 0 && !shutdown(ends[1], SHUT_WR));

	struct peer *peer = peer_new(ends[0], geteuid());
	REQUIRE(peer);
	peer->list_wanted = true;
	pthread_mutex_lock(&lone_daemon.lock);
	for (size_t turn = 0; turn <= size && peer_advance(peer, &lone_daemon, true); turn++) {
		listed = listed || (peer->loggers.size && !peer->list_wanted);
		while (read(ends[1], commands, sizeof(commands)) > 0)
			;
	}
	listed = listed || peer->loggers.size;
	pthread_mutex_unlock(&lone_daemon.lock);
	peer_free(peer);
	close(ends[1]);
	return listed;
}

void fuzz_prepare(void)
{
	/* A registration of domain, pid and version; then a list's status, size and count. */
	const struct {
		uint32_t words[7];
		char names[8];
	} talk = { { htobe32(5), htobe32(17), htobe32(2), 0, htobe32(1), htobe32(8), htobe32(2) },
		   "app\0web" };

	lone_daemon_start();
	fuzz_seed(&talk, sizeof(talk));
}
