/* Finds the files that an earlier relay wrote for a session. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"
#include "relay/live/session.h"

enum {
	MAX_DEPTH = 12
};

struct walk {
	struct live_session *session;
	int directory;
	const char *prefix;
	unsigned depth;
};

static void adopt(const struct walk *walk, const char *name, const char *path)
{
	AUTO_CLOSE int fd = os_open_regular(walk->directory, name, O_RDONLY);
	struct ctf_packet_header first;
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status) &&
	    pread(fd, &first, sizeof(first), 0) == (ssize_t)sizeof(first) &&
	    first.magic == CTF_MAGIC)
		session_adopt(walk->session, path, (uint64_t)status.st_size, &first);
}

static bool visit(void *context, const char *name)
{
	const struct walk *walk = context;
	char path[CHANGE_MAX_PATH + 1];

	if (*name == '.' || (size_t)snprintf(path, sizeof(path), "%s%s%s", walk->prefix,
					     walk->depth ? "/" : "", name) >= sizeof(path))
		return true;

	AUTO_CLOSE int directory = os_open_directory(walk->directory, name);
	struct walk inner = { walk->session, directory, path, walk->depth + 1 };
	if (directory < 0)
		adopt(walk, name, path);
	else if (inner.depth < MAX_DEPTH)
		os_list_directory(directory, visit, &inner);
	return true;
}

void session_scan(struct live_session *session)
{
	AUTO_CLOSE int directory = os_open_path(session->folder);
	struct walk walk = { session, directory, "", 0 };

	if (directory >= 0)
		os_list_directory(directory, visit, &walk);
}
