/* The findings of a report, as tables on standard output. Main thread only. */
#pragma once

#include <jansson.h>

/* Shows at most `top` rows of each table. */
void report_show(const json_t *findings, size_t top);
