#include "analysis/html/html.h"

#include "analysis/html/data.h"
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
	struct html_timeline timeline;
};

struct html *html_new(void)
{
	return calloc(1, sizeof(struct html));
}

void html_free(struct html **html)
{
	if (!*html)
		return;
	html_timeline_release(&(*html)->timeline);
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

bool html_render(struct html *html, const struct activity *activity, json_t *findings,
		 struct buffer *page)
{
	const char *head = (const char *)html_template, *marker = strstr(head, data_marker);
	struct html_limits limits = { .rows = MAX_ROWS, .text = MAX_TEXT };

	html_timeline_sort(&html->timeline);
	/* The timeline and the flame graph always fit. Tables and names get what room is left. */
	do {
		page->size = 0;
		buffer_append(page, head, marker - head);
		html_append_data(page, &html->timeline, activity, findings, limits);
		buffer_printf(page, "%s", marker + strlen(data_marker));
		limits.rows /= 2;
		limits.text /= 2;
	} while (page->size > MAX_PAGE && limits.rows);
	return !page->failed && !html->timeline.failed;
}
