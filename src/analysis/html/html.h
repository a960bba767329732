/*
 * The report as one web page that needs no other file. It joins the report's pass over the trace,
 * and its memory and size do not grow with the events. One thread at a time.
 */
#pragma once

#include <jansson.h>

#include "analysis/activity/activity.h"

struct html;

/* Null if memory ran out. */
struct html *html_new(void);

#define AUTO_HTML __attribute__((cleanup(html_free)))
void html_free(struct html **html);

/* They take each item after activity_feed(), and each slice that ends. */
void html_item(struct html *html, const struct ctf_item *item, const struct activity_event *event);
void html_slice(struct html *html, const struct activity_slice *slice);

/* Once, after activity_finish(), with report_findings(). False if memory ran out. */
bool html_render(struct html *html, const struct activity *activity, json_t *findings,
		 struct buffer *page);
