/* Who somebody is, and acting for them with their rights alone. Any thread. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

enum {
	MAX_GROUPS = 256
};

struct credentials {
	uid_t uid;
	gid_t gid;
	size_t group_count;
	gid_t groups[MAX_GROUPS];
};

bool credentials_of_peer(int socket, struct credentials *credentials);
bool credentials_in_group(const struct credentials *credentials, gid_t group);

/* In root's daemon, gives the calling thread that user's rights until credentials_restore(). */
bool credentials_assume(const struct credentials *credentials, struct error *error);
void credentials_restore(void);
