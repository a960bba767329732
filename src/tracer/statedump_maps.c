#include <fcntl.h>
#include <string.h>

#include "base/util.h"
#include "tracer/statedump_image.h"

#define DELETED " (deleted)"

struct scan {
	struct code_mapping mapping;
	void (*visit)(const struct code_mapping *mapping, void *data);
	void *data;
};

static char *after_word(char *text)
{
	text = strchrnul(text, ' ');
	return text + strspn(text, " ");
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static void take_line(struct scan *scan, char *line)
{
	struct code_mapping *mapping = &scan->mapping;
	char *permissions = after_word(line), *offset = after_word(permissions);
	char *inode = after_word(after_word(offset)), *path = after_word(inode);

	if (*path != '/')
		return;

	const uint64_t previous = TAKE(mapping->inode, strtoull(inode, NULL, 10));
	mapping->start = (uintptr_t)strtoull(line, NULL, 16);
	mapping->offset = strtoull(offset, NULL, 16);
	if (mapping->inode != previous)
		mapping->file_start = mapping->offset ? 0 : mapping->start;
	if (permissions[2] != 'x' || permissions[3] != 'p')
		return;

	char *suffix = path + LARGER(strlen(path), strlen(DELETED)) - strlen(DELETED);
	mapping->deleted = !strcmp(suffix, DELETED);
	if (mapping->deleted)
		*suffix = '\0';
	mapping->path = path;
	scan->visit(mapping, scan->data);
}

bool code_mappings_visit(void (*visit)(const struct code_mapping *mapping, void *data), void *data)
{
	static char text[2 * PATH_MAX];
	/* /proc/self has no mappings once the main thread has ended. */
	AUTO_CLOSE int fd = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	struct scan scan = { .visit = visit, .data = data };
	size_t kept = 0;

	for (;;) {
		const ssize_t got = read(fd, text + kept, sizeof(text) - kept);

		if (got <= 0)
			return !got;

		char *line = text, *const end = text + kept + got;
		for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line)));
		     line = stop + 1) {
			*stop = '\0';
			take_line(&scan, line);
		}
		/* A line that fills the buffer has a path that nobody could open. */
		kept = (size_t)(end - line) % sizeof(text);
		memmove(text, line, kept);
	}
}
