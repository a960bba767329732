#include "daemon/diagnosis/elsewhere.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/os.h"
#include "base/rundir.h"
#include "base/util.h"
#include "daemon/diagnosis/apps.h"

enum {
	MAX_SEARCHED = 1024
};

/* Later ones tell more. */
enum sign {
	SIGN_NONE,
	SIGN_CLOSED,  /* A run directory that this user cannot look into was made or changed. */
	SIGN_RUNNING, /* A program runs there, but it may have for long. */
	SIGN_CHANGED, /* A program came or went. */
};

struct clue {
	enum sign sign;
	uid_t uid;
	char folder[NAME_MAX + 1];
	char program[48]; /* Empty unless one still runs. */
};

struct search {
	int parent;
	struct stat own;
	struct timespec since;
	size_t searched;
	struct clue best;
};

static bool is_before(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_rundir_name(const char *name)
{
	const size_t prefix = strlen(RUNDIR_USER_PREFIX);

	return !strcmp(name, &RUNDIR_SYSTEM[sizeof(RUNDIR_PARENT)]) ||
	       (!strncmp(name, RUNDIR_USER_PREFIX, prefix) && isdigit((unsigned char)name[prefix]));
}

static void name_program(void *context, const struct app *app)
{
	struct clue *clue = context;

	if (!app->alive || *clue->program)
		return;
	snprintf(clue->program, sizeof(clue->program), ", %s (pid %d),", app->header.name,
		 app->header.pid);
	clue->uid = app->uid;
	clue->sign = LARGER(clue->sign, SIGN_RUNNING);
}

/* A daemon makes the folder of process files too, and then its lock. */
static bool saw_programs(int rundir, int processes, struct timespec since)
{
	struct stat folder, lock;

	return !fstat(processes, &folder) && !is_before(folder.st_mtim, since) &&
	       (fstatat(rundir, RUNDIR_LOCK, &lock, AT_SYMLINK_NOFOLLOW) ||
		is_before(lock.st_mtim, folder.st_mtim));
}

static bool inspect(void *context, const char *name)
{
	struct search *search = context;
	struct stat status;

	if (!is_rundir_name(name) || fstatat(search->parent, name, &status, AT_SYMLINK_NOFOLLOW) ||
	    !S_ISDIR(status.st_mode) || is_same_file(&status, &search->own))
		return true;

	AUTO_CLOSE int rundir = os_open_directory(search->parent, name);
	AUTO_CLOSE int processes = rundir < 0 ? -1 : os_open_directory(rundir, RUNDIR_PROCESSES);
	struct clue clue = { .uid = status.st_uid };

	if (rundir < 0 && !is_before(status.st_mtim, search->since))
		clue.sign = SIGN_CLOSED;
	if (processes >= 0 && saw_programs(rundir, processes, search->since))
		clue.sign = SIGN_CHANGED;
	if (processes >= 0)
		apps_for_each(processes, name_program, &clue);
	snprintf(clue.folder, sizeof(clue.folder), "%s", name);
	if (clue.sign > search->best.sign)
		search->best = clue;
	return search->best.sign != SIGN_CHANGED && ++search->searched < MAX_SEARCHED;
}

static char *describe(const struct clue *clue)
{
	struct buffer text = { 0 };

	if (clue->sign == SIGN_CLOSED)
		buffer_printf(&text, "Meanwhile a program or daemon of another user (uid %u) ran",
			      clue->uid);
	else if (clue->uid != geteuid())
		buffer_printf(&text,
			      "Meanwhile an instrumented program%s ran as another user (uid %u)",
			      clue->program, clue->uid);
	else
		buffer_printf(&text,
			      "Meanwhile an instrumented program%s ran with another home or "
			      "FURROW_RUNDIR",
			      clue->program);
	buffer_printf(
		&text,
		", and used the run directory " RUNDIR_PARENT "/%s. A program and its daemon "
		"need the same user, LTTNG_HOME or HOME, and FURROW_RUNDIR, unless the daemon "
		"is the system's.",
		clue->folder);
	return text.data;
}

char *elsewhere_search(int own_rundir, struct timespec since)
{
	AUTO_CLOSE int parent = open(RUNDIR_PARENT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct search search = { .parent = parent, .since = since };
	struct stat system;

	/* Every program follows the system's daemon, whatever else it does. */
	if (parent < 0 || fstat(own_rundir, &search.own) ||
	    (!stat(RUNDIR_SYSTEM, &system) && is_same_file(&system, &search.own)))
		return NULL;
	os_list_directory(parent, inspect, &search);
	return search.best.sign == SIGN_NONE ? NULL : describe(&search.best);
}
