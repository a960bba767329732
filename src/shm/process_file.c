#include "shm/process_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/os.h"
#include "base/util.h"

struct id_name id_name(uint64_t id)
{
	struct id_name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64, id);
	return name;
}

bool process_file_alive(int fd)
{
	return flock(fd, LOCK_SH | LOCK_NB) != 0;
}

bool process_proven_dead(int processes, uint64_t token)
{
	if (token == RING_OWNER_UNKNOWN)
		return false;

	AUTO_CLOSE int fd = os_open_regular(processes, id_name(token).text, O_RDONLY);
	return fd < 0 ? errno == ENOENT : !process_file_alive(fd);
}
