#include "tracer/company.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"

#define TASKS "/proc/self/task"

/* A main thread that has exited is still listed, but no longer has an executable. */
static char witness[sizeof(TASKS "/4294967295/comm")] = "/proc/self/exe";

bool company_remains(void)
{
	char byte;

	return readlink(witness, &byte, 1) >= 0;
}

struct search {
	nlink_t passed_over;
	bool found;
};

static bool consider(void *context, const char *tid)
{
	struct search *search = context;
	char path[sizeof(witness)], name[32];

	snprintf(path, sizeof(path), TASKS "/%.10s/comm", tid);
	if (os_read_text(path, name, sizeof(name)) && strcmp(name, COMPANY_OWN_NAME "\n") != 0) {
		snprintf(witness, sizeof(witness), TASKS "/%.10s/exe", tid);
		search->found = company_remains();
	}
	search->passed_over += !search->found;
	return !search->found;
}

bool company_find(void)
{
	AUTO_CLOSE int tasks = os_open_path(TASKS);
	struct search search = { 0 };
	struct stat status;

	if (tasks < 0 || !os_list_directory(tasks, consider, &search))
		return false;
	/* A listing can miss threads while others end. The folder has two links and one for each.
	 */
	return search.found || (!fstat(tasks, &status) && status.st_nlink > 2 + search.passed_over);
}
