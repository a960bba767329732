#include "daemon/diagnosis/apps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/os.h"
#include "base/rundir.h"
#include "base/util.h"
#include "daemon/diagnosis/survey.h"
#include "daemon/reply.h"
#include "daemon/store.h"
#include "shm/process_file.h"

/* A command waits this long for the next answer, and that long for all. */
#define PATIENCE NS_PER_S
#define TOTAL_PATIENCE (8 * NS_PER_S)
#define LIVENESS_INTERVAL (10 * NS_PER_MS)
#define READING_TIME (8 * NS_PER_S)

enum {
	MAX_NAMED = 5
};

struct listing {
	int processes;
	void (*visit)(void *context, const struct app *app);
	void *context;
	uint64_t deadline;
};

static bool read_app(void *context, const char *name)
{
	const struct listing *listing = context;
	AUTO_CLOSE int fd = *name == '.' ? -1 : os_open_regular(listing->processes, name, O_RDONLY);
	struct app app = { .file_name = name, .fd = fd, .deadline = listing->deadline };
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return true;
	app.uid = status.st_uid;
	app.gid = status.st_gid;
	app.file_size = (uint64_t)status.st_size;
	app.alive = process_file_alive(fd);
	if (pread(fd, &app.header, sizeof(app.header), 0) != sizeof(app.header) ||
	    !shm_magic_is(app.header.magic, SHM_KIND_PROCESS)) {
		if (app.alive)
			return true;
		memset(&app.header, 0, sizeof(app.header));
	}
	app.header.name[sizeof(app.header.name) - 1] = '\0';
	app.header.problem[sizeof(app.header.problem) - 1] = '\0';
	listing->visit(listing->context, &app);
	return true;
}

void apps_for_each(int processes, void (*visit)(void *context, const struct app *app),
		   void *context)
{
	struct listing listing = { processes, visit, context, os_monotonic_ns() + READING_TIME };

	os_list_directory(processes, read_app, &listing);
}

struct sleeper {
	struct shm_process *shared; /* Null if it has no thread to wake. */
	uint32_t wake;
	uint64_t token;
	int32_t pid;
	char name[16];
};

struct waking {
	int processes;
	struct buffer sleepers;
};

static void wake_one(void *context, const struct app *app)
{
	struct waking *waking = context;
	struct sleeper sleeper = { .token = strtoull(app->file_name, NULL, 16),
				   .pid = app->header.pid };

	if (!app->alive)
		return;
	memcpy(sleeper.name, app->header.name, sizeof(sleeper.name));
	if (!(app->header.flags & PROCESS_NO_THREAD)) {
		AUTO_CLOSE int fd = os_open_regular(waking->processes, app->file_name, O_RDWR);
		struct stat first, second;

		/* It must be the very file that was just checked. */
		if (fd < 0 || fstat(app->fd, &first) || fstat(fd, &second) ||
		    first.st_ino != second.st_ino)
			return;
		sleeper.shared =
			mmap(NULL, sizeof(app->header), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (sleeper.shared == MAP_FAILED)
			return;
		sleeper.wake = atomic_fetch_add(&sleeper.shared->wake, 1) + 1;
		os_futex_wake(&sleeper.shared->wake);
	}
	buffer_append(&waking->sleepers, &sleeper, sizeof(sleeper));
	if (waking->sleepers.failed && sleeper.shared)
		munmap(sleeper.shared, sizeof(*sleeper.shared));
}

static bool has_answered(const struct sleeper *sleeper)
{
	return (int32_t)(LOAD_ACQUIRE(sleeper->shared->done) - sleeper->wake) >= 0;
}

static bool await_one(int processes, const struct sleeper *sleeper, uint64_t *deadline,
		      uint64_t final_deadline)
{
	for (;;) {
		const uint32_t done = LOAD(sleeper->shared->done);
		const uint64_t now = os_monotonic_ns();

		if (has_answered(sleeper)) {
			if (now < *deadline)
				*deadline = SMALLER(now + PATIENCE, final_deadline);
			return true;
		}
		if (processes >= 0 && process_proven_dead(processes, sleeper->token))
			return true;
		if (now >= *deadline)
			return false;
		os_futex_wait(&sleeper->shared->done, done, LIVENESS_INTERVAL);
	}
}

struct roll {
	size_t count;
	struct buffer names;
};

static void add_to_roll(struct roll *roll, const struct sleeper *sleeper)
{
	if (roll->count++ < MAX_NAMED)
		buffer_printf(&roll->names, "%s%s (pid %d)", roll->count > 1 ? ", " : "",
			      sleeper->name, sleeper->pid);
}

static void report_roll(struct roll *roll, json_t *warnings, const char *what)
{
	if (roll->count > MAX_NAMED)
		buffer_printf(&roll->names, " and %zu more", roll->count - MAX_NAMED);
	if (roll->names.data)
		warn_user(warnings, "This change has not reached %s: %s.", roll->names.data, what);
	buffer_free(&roll->names);
}

/* Waits only if there are `warnings`. Without `processes`, one that dies is waited for too. */
static void finish_waking(struct waking *waking, json_t *warnings)
{
	struct roll slow = { 0 }, threadless = { 0 };
	const uint64_t final_deadline = os_monotonic_ns() + TOTAL_PATIENCE;
	uint64_t deadline = os_monotonic_ns() + PATIENCE;
	const struct sleeper *sleepers = (const void *)waking->sleepers.data;
	for (size_t i = 0; i < waking->sleepers.size / sizeof(*sleepers); i++) {
		if (!sleepers[i].shared) {
			add_to_roll(&threadless, &sleepers[i]);
			continue;
		}
		if (warnings &&
		    !await_one(waking->processes, &sleepers[i], &deadline, final_deadline))
			add_to_roll(&slow, &sleepers[i]);
		munmap(sleepers[i].shared, sizeof(*sleepers[i].shared));
	}
	report_roll(&slow, warnings,
		    "a process that is stopped or starved takes it up when it runs");
	report_roll(
		&threadless, warnings,
		"with FURROW_THREAD=0 a process keeps the rules that there were when it started");
	buffer_free(&waking->sleepers);
}

void apps_wake(int processes, json_t *warnings)
{
	struct waking waking = { .processes = processes };

	apps_for_each(processes, wake_one, &waking);
	finish_waking(&waking, warnings);
}

struct users {
	int parent;
	struct waking waking;
};

static bool wake_user(void *context, const char *name)
{
	struct users *users = context;

	if (strncmp(name, RUNDIR_USER_PREFIX, strlen(RUNDIR_USER_PREFIX)) != 0)
		return true;

	AUTO_CLOSE int rundir = os_open_directory(users->parent, name);
	AUTO_CLOSE int processes = rundir < 0 ? -1 : os_open_directory(rundir, RUNDIR_PROCESSES);
	users->waking.processes = processes;
	if (processes >= 0)
		apps_for_each(processes, wake_one, &users->waking);
	users->waking.processes = -1;
	return true;
}

/* One wait serves all, or each user's stopped program would add to it. */
void apps_wake_all_users(void)
{
	AUTO_CLOSE int parent = open(RUNDIR_PARENT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_JSON json_t *ignored = json_array();
	struct users users = { parent, { .processes = -1 } };

	if (parent >= 0)
		os_list_directory(parent, wake_user, &users);
	finish_waking(&users.waking, ignored);
}

uint64_t app_unrecorded(const struct app *app, uint64_t channel)
{
	uint64_t count = 0;

	for (int i = 0; i < PROCESS_UNRECORDED_SLOTS; i++)
		if (app->header.unrecorded[i].channel == channel)
			count += SMALLER((uint64_t)app->header.unrecorded[i].count, UINT64_C(1)
											    << 44);
	return count;
}

bool app_problem(const struct app *app, char *text, size_t size)
{
	const uint64_t elsewhere = app->header.unrecorded_elsewhere;
	char more[160] = "";

	if (elsewhere)
		snprintf(more, sizeof(more),
			 " It lost %" PRIu64 " events that no total includes, in channels beyond "
			 "the %d that it counts apart.",
			 elsewhere, PROCESS_UNRECORDED_SLOTS);
	snprintf(text, size, "%s (pid %d) %s.%s", app->header.name, app->header.pid,
		 app->header.problem[0] ? app->header.problem : "could not map some buffers", more);
	return app->header.problem[0] || elsewhere;
}

static void sweep_one(void *context, const struct app *app)
{
	struct daemon *daemon = context;
	char problem[sizeof(app->header)];

	if (app->alive || unlinkat(daemon->processes, app->file_name, 0))
		return;
	LIST_FOR_EACH(session, daemon->sessions) {
		if (session->was_started && channel_seek(session->selection.channels, false) &&
		    app_problem(app, problem, sizeof(problem)))
			diagnosis_note(&session->diagnosis, problem);
		survey_app(session, app);
		LIST_FOR_EACH(channel, session->selection.channels) {
			const uint64_t count = app_unrecorded(app, channel->config.id);

			channel->unrecorded += count;
			session->counts_unstored |= count > 0;
		}
	}
}

void apps_sweep(struct daemon *daemon)
{
	apps_for_each(daemon->processes, sweep_one, daemon);
	LIST_FOR_EACH(session, daemon->sessions)
		store_counts(daemon, session);
}
