/* Text as editors save it. Any thread. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The size of the UTF-8 byte order mark with which it starts, or zero. */
static inline size_t text_mark_size(const char *text)
{
	return strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) ? 0
								       : strlen(BYTE_ORDER_MARK);
}

/* Cuts blanks and line ends from its end, and returns it. */
static inline char *text_trim_end(char *text)
{
	for (char *end = strchr(text, '\0'); end > text && strchr(" \t\r\n", end[-1]);)
		*--end = '\0';
	return text;
}

/* Whether a variable's value, which may be null, switches something off. */
static inline bool text_means_off(const char *value)
{
	return value && (!strcmp(value, "0") || !strcasecmp(value, "no") ||
			 !strcasecmp(value, "off") || !strcasecmp(value, "false"));
}
