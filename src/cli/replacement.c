#include "cli/replacement.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"

static char draft[PATH_MAX];

static void remove_draft(int number)
{
	unlink(draft);
	raise(number);
}

static void catch_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	const struct sigaction action = { .sa_handler = remove_draft, .sa_flags = SA_RESETHAND };
	struct sigaction old;

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (!sigaction(numbers[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
	/* Past the limit of a file's size, a write then fails like any other. */
	signal(SIGXFSZ, SIG_IGN);
}

static int open_draft(struct replacement *file, const struct stat *old)
{
	if (old && (!realpath(file->name, file->path) || access(file->path, W_OK)))
		return -1;
	if (!old)
		snprintf(file->path, sizeof(file->path), "%s", file->name);

	const char *slash = strrchr(file->path, '/');

	if (snprintf(draft, sizeof(draft), "%.*s.furrow-%" PRIx64,
		     slash ? (int)(slash + 1 - file->path) : 0, file->path,
		     os_unique_id()) >= (int)sizeof(draft)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	catch_signals();
	return open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
}

bool replacement_open(struct replacement *file, const char *path, struct error *error)
{
	struct stat old;
	const bool exists = !stat(path, &old);
	const bool is_missing = !exists && errno == ENOENT;

	*file = (struct replacement){ .fd = -1, .name = path };
	if (exists && !S_ISREG(old.st_mode))
		file->fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	else if (exists || is_missing)
		file->fd = open_draft(file, exists ? &old : NULL);
	file->is_open = file->fd >= 0;
	if (!file->is_open || (exists && *file->path && fchmod(file->fd, old.st_mode & 0777)))
		return fail_errno(error, "cannot write to %s", path);
	return true;
}

bool replacement_commit(struct replacement *file, struct error *error)
{
	if (close(TAKE(file->fd, -1)) || (*file->path && rename(draft, file->path)))
		return fail_errno(error, "cannot write to %s", file->name);
	file->is_open = false;
	return true;
}

void replacement_close(struct replacement *file)
{
	if (!TAKE(file->is_open, false))
		return;
	cleanup_close(&file->fd);
	if (*file->path)
		unlink(draft);
}
