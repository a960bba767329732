#include "drain/credentials.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/util.h"

/* glibc's functions would change every thread. */
#ifdef SYS_setresuid32
#define SET_IDS(name, ...) syscall(SYS_##name##32, __VA_ARGS__)
#else
#define SET_IDS(name, ...) syscall(SYS_##name, __VA_ARGS__)
#endif

bool credentials_of_peer(int socket, struct credentials *credentials)
{
	socklen_t size = sizeof(struct ucred), groups_size = sizeof(credentials->groups);
	struct ucred peer;

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return false;
	credentials->uid = peer.uid;
	credentials->gid = peer.gid;
	/* Too many groups count as none, which can only take rights away. */
	if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, credentials->groups, &groups_size))
		groups_size = 0;
	credentials->group_count = groups_size / sizeof(gid_t);
	return true;
}

bool credentials_in_group(const struct credentials *credentials, gid_t group)
{
	for (size_t i = 0; i < credentials->group_count; i++)
		if (credentials->groups[i] == group)
			return true;
	return credentials->gid == group;
}

static _Thread_local bool assumed;

bool credentials_assume(const struct credentials *credentials, struct error *error)
{
	if (credentials->uid == geteuid() || credentials->uid == 0)
		return true;
	assumed = true;
	if (!SET_IDS(setgroups, credentials->group_count, credentials->groups) &&
	    !SET_IDS(setresgid, -1, credentials->gid, -1) &&
	    !SET_IDS(setresuid, -1, credentials->uid, -1))
		return true;
	fail_errno(error, "cannot act as user %u", credentials->uid);
	credentials_restore();
	return false;
}

void credentials_restore(void)
{
	const int saved = errno;

	if (TAKE(assumed, false)) {
		SET_IDS(setresuid, -1, 0, -1);
		SET_IDS(setresgid, -1, getgid(), -1);
		SET_IDS(setgroups, 0, NULL);
	}
	errno = saved;
}
