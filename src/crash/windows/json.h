/* The report as a JSON file. The reporting thread only, while the stacks are open. */
#pragma once

#include "crash/windows/threads.h"

/* Makes the folder if it must, and says on standard error where the report is or why it is not. */
void crash_json_write(const wchar_t *folder, const struct crash_cause *cause,
		      const struct crash_threads *threads);
