/* Who somebody is to the file system. */
#pragma once

#include <sys/types.h>

enum {
	MAX_GROUPS = 256
};

struct credentials {
	uid_t uid;
	gid_t gid;
	size_t group_count;
	gid_t groups[MAX_GROUPS];
};
