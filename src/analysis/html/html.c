#include "analysis/html/html.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "analysis/html/data.h"
#include "base/os.h"
#include "base/util.h"

enum {
	MAX_PAGE = 19 * 1000 * 1000,
	MAX_ROWS = 2000,
	MAX_TEXT = 1024,
};

/* page.html with its style and scripts, from embed.sh. */
extern const unsigned char html_template[];
static const char data_marker[] = "@data";

struct html {
	struct buffer path, temporary;
	struct html_timeline timeline;
};

static int create_temporary(const struct html *html)
{
	return open(html->temporary.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static bool choose_paths(struct html *html, const char *given, struct error *error)
{
	/* A link stays a link. */
	AUTO_FREE char *resolved = realpath(given, NULL);
	const char *path = resolved ? resolved : given, *slash = strrchr(path, '/');
	struct stat status;

	if (!*given)
		return fail(error, "usage", "the name of the page's file is empty");
	if (!stat(given, &status)) {
		if (!S_ISREG(status.st_mode))
			return fail(error, "system", "cannot write %s: it is %s", given,
				    S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
	} else if (errno != ENOENT) {
		return fail_errno(error, "cannot write %s", given);
	}
	buffer_printf(&html->path, "%s", path);
	buffer_printf(&html->temporary, "%.*s.furrow-%016" PRIx64,
		      slash ? (int)(slash + 1 - path) : 0, path, os_unique_id());
	if (html->path.failed || html->temporary.failed)
		return fail_memory(error);

	/* It is removed until there is a page, so that an interrupt leaves nothing behind. */
	AUTO_CLOSE int fd = create_temporary(html);
	if (fd < 0)
		return fail_errno(error, "cannot write %s", given);
	unlink(html->temporary.data);
	return true;
}

struct html *html_new(const char *path, struct error *error)
{
	struct html *html = calloc(1, sizeof(*html));

	if (!html)
		fail_memory(error);
	else if (!choose_paths(html, path, error))
		html_free(&html);
	return html;
}

void html_free(struct html **html)
{
	if (!*html)
		return;
	html_timeline_release(&(*html)->timeline);
	buffer_free(&(*html)->path);
	buffer_free(&(*html)->temporary);
	free(TAKE(*html, NULL));
}

void html_item(struct html *html, const struct ctf_item *item, const struct activity_event *event)
{
	html_timeline_item(&html->timeline, item, event->thread);
}

void html_slice(struct html *html, const struct activity_slice *slice)
{
	html_timeline_slice(&html->timeline, slice);
}

static bool store(const struct html *html, const struct buffer *page, struct error *error)
{
	const char *path = html->path.data;
	struct stat old;

	if (!os_file_size_allowed(page->size)) {
		errno = EFBIG;
		return fail_errno(error, "cannot write %s", path);
	}

	AUTO_CLOSE int fd = create_temporary(html);
	if (fd < 0)
		return fail_errno(error, "cannot write %s", path);
	if ((stat(path, &old) || !fchmod(fd, old.st_mode & 0777)) &&
	    os_write_at(fd, page->data, page->size, 0) && !close(TAKE(fd, -1)) &&
	    !rename(html->temporary.data, path))
		return true;
	fail_errno(error, "cannot write %s", path);
	unlink(html->temporary.data);
	return false;
}

bool html_write(struct html *html, const struct activity *activity, json_t *findings,
		struct error *error)
{
	const char *head = (const char *)html_template, *marker = strstr(head, data_marker);
	struct html_limits limits = { .rows = MAX_ROWS, .text = MAX_TEXT };
	AUTO_BUFFER struct buffer page = { 0 };

	html_timeline_sort(&html->timeline);
	/* The timeline and the flame graph always fit. Tables and names get what room is left. */
	do {
		page.size = 0;
		buffer_append(&page, head, marker - head);
		html_append_data(&page, &html->timeline, activity, findings, limits);
		buffer_printf(&page, "%s", marker + strlen(data_marker));
		limits.rows /= 2;
		limits.text /= 2;
	} while (page.size > MAX_PAGE && limits.rows);
	if (page.failed || html->timeline.failed)
		return fail_memory(error);
	return store(html, &page, error);
}
