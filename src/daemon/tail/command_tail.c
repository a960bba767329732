#include "base/util.h"
#include "daemon/commands.h"
#include "daemon/tail/tail.h"

bool command_tail(struct request *request, struct error *error)
{
	AUTO_FREE char *reply = json_dumps(request->reply, JSON_COMPACT);

	if (!reply)
		return fail_memory(error);

	/* What a flight recorder holds is for its snapshots. */
	struct tail *tail = tail_new(!request->session->snapshot, error);
	if (!tail)
		return false;
	recorder_attach_tail(request->session->recorder, tail);
	daemon_release_session(request->daemon, TAKE(request->session, NULL));
	UNLOCKED(request->daemon, tail_serve(tail, request->client->fd, reply));
	return true;
}
