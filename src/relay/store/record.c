#include "relay/store/record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"

#define TITLE "furrow-relay session "
#define VERSION "1"

/* The head has a fixed size and lies in one sector, so it is overwritten whole or not at all. */
#define HEAD_FORMAT \
	TITLE VERSION "\nposition %020" PRIu64 "\nreach %020" PRIu64 "\nended %d\nfolder "

enum {
	HEAD_ROOM = 128
};

bool record_is_key(const char *name)
{
	return strspn(name, "0123456789abcdef") == RECORD_KEY_SIZE - 1 &&
	       !name[RECORD_KEY_SIZE - 1];
}

static size_t format_head(const struct progress *progress, char head[HEAD_ROOM])
{
	return (size_t)snprintf(head, HEAD_ROOM, HEAD_FORMAT, progress->position, progress->reach,
				progress->ended);
}

static uint64_t number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

static bool parse(const char *text, struct progress *progress, char folder[TREE_FOLDER_SIZE])
{
	char head[HEAD_ROOM];

	*progress =
		(struct progress){ number_after(text, "\nposition "),
				   number_after(text, "\nreach "), number_after(text, "\nended ") };

	const size_t head_size = format_head(progress, head);
	if (strncmp(text, head, head_size) != 0)
		return false;

	const char *path = text + head_size;
	const size_t size = strcspn(path, "\n");
	if (!size || size >= TREE_FOLDER_SIZE || !path[size])
		return false;
	memcpy(folder, path, size);
	folder[size] = '\0';

	char parts[TREE_FOLDER_SIZE];
	struct error cause;
	memcpy(parts, folder, size + 1);
	for (char *rest = parts; rest;)
		if (!tree_check_path(strsep(&rest, "/"), "the folder", &cause))
			return false;
	return true;
}

bool record_read(int state, const char *key, struct progress *progress,
		 char folder[TREE_FOLDER_SIZE], struct error *error)
{
	char text[HEAD_ROOM + TREE_FOLDER_SIZE + 2] = "";
	AUTO_CLOSE int fd = openat(state, key, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return fail_errno(error, "cannot read " STATE_FOLDER "/%s", key);
	if (parse(text, progress, folder))
		return true;
	if (number_after(text, TITLE) > 1)
		return fail(error, "version", "a later furrow-relay wrote " STATE_FOLDER "/%s",
			    key);
	return fail(error, "damaged", STATE_FOLDER "/%s is damaged", key);
}

/* It is written each time: a relay that was killed may have left it in the page cache only. */
int record_open(int state, const char *key, const struct progress *progress, const char *folder)
{
	char text[HEAD_ROOM + TREE_FOLDER_SIZE + 1];
	size_t size = format_head(progress, text);
	AUTO_CLOSE int fd =
		openat(state, key, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
		       TREE_FILE_MODE);

	size += (size_t)snprintf(text + size, sizeof(text) - size, "%s\n", folder);
	if (fd < 0 || !os_write_at(fd, text, size, 0) || fdatasync(fd) || fsync(state))
		return -1;
	return TAKE(fd, -1);
}

bool record_update(int fd, const struct progress *progress)
{
	char head[HEAD_ROOM];

	return os_write_at(fd, head, format_head(progress, head), 0) && !fdatasync(fd);
}
