/* The checks of the machine and of the user's set-up. None changes anything. */
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include "base/os.h"
#include "base/platform.h"
#include "base/rundir.h"
#include "base/units.h"
#include "base/util.h"
#include "cli/doctor/exam.h"
#include "cli/paths.h"
#include "cli/terminal.h"
#include "config.h"
#include "control/buffer_plan.h"
#include "control/network.h"
#include "shm/ticks.h"

#define TRACING_GROUP "tracing"

static bool is_set(const char *variable)
{
	const char *value = secure_getenv(variable);

	return value && *value;
}

static void check_platform(struct exam *exam)
{
	struct utsname system;
	struct error error;

	if (!platform_check(&error))
		exam_find(exam, "platform", VERDICT_FAIL, "%s", error.message);
	else if (!uname(&system))
		exam_find(exam, "platform", VERDICT_OK, "Linux %s on %s, glibc %s", system.release,
			  system.machine, gnu_get_libc_version());
}

static const char *rundir_reason(void)
{
	if (is_set("FURROW_RUNDIR"))
		return "from FURROW_RUNDIR";
	if (!geteuid())
		return "root's";
	return is_set("LTTNG_HOME") ? "named after the uid and LTTNG_HOME"
	       : is_set("HOME")	    ? "named after the uid and HOME"
				    : "named after the uid, since HOME is not set";
}

static void parent_of(const char *path, char parent[PATH_MAX])
{
	const char *slash = strrchr(path, '/');

	snprintf(parent, PATH_MAX, "%.*s", slash && slash > path ? (int)(slash - path) : 1, path);
}

static bool check_rundir(struct exam *exam)
{
	static const char check[] = "run directory";
	const char *path = exam->rundir;
	char parent[PATH_MAX];
	struct error error;
	struct stat status;

	if (!rundir_path(exam->rundir, &error)) {
		exam->rundir[0] = '\0';
		exam_find(exam, check, VERDICT_FAIL, "%s", error.message);
		return false;
	}
	parent_of(path, parent);
	if (lstat(path, &status)) {
		if (errno == ENOENT && !access(parent, W_OK | X_OK)) {
			exam_find(exam, check, VERDICT_OK, "%s (%s) will be made at first use",
				  path, rundir_reason());
			return true;
		}
		exam_find(exam, check, VERDICT_FAIL, "%s (%s) cannot be made: %s", path,
			  rundir_reason(), strerror(errno));
		exam_advise(exam, "set FURROW_RUNDIR to a path in a folder that you can write to");
		return false;
	}

	AUTO_CLOSE int fd = rundir_open(path, false, &error);
	const bool refused = fd < 0 && !strcmp(error.code, "permission");
	exam_find(exam, check, fd < 0 ? VERDICT_FAIL : VERDICT_OK,
		  "%s (%s) has owner %u and mode %04o%s%s", path, rundir_reason(), status.st_uid,
		  status.st_mode & 07777, fd < 0 ? ": " : "", fd < 0 ? error.message : "");
	if (fd < 0 && !refused)
		exam_advise(exam, "remove it, or set FURROW_RUNDIR to a folder that is not a link");
	return fd >= 0;
}

static void check_relays(struct exam *exam, const json_t *daemon)
{
	const json_t *session;
	size_t i;

	json_array_foreach(json_object_get(daemon, "sessions"), i, session) {
		const json_t *network = network_of(session);
		const char *name = member_text(session, "name"), *url = member_text(network, "url");

		if (member_flag(network, "connected")) {
			exam_find(exam, "relay", VERDICT_OK, "session %s is connected to %s", name,
				  url);
		} else if (network) {
			exam_find(
				exam, "relay", VERDICT_NOTE,
				"session %s is not connected to %s, and %lld bytes wait in %s%s%s",
				name, url, member_number(network, "unsent"),
				member_text(network, "spool"),
				*member_text(network, "error") ? ": " : "",
				member_text(network, "error"));
			exam_advise(exam,
				    "check that furrow-relay runs there; the session keeps trying");
		}
	}
}

static void report_running(struct exam *exam, const char *check, const json_t *daemon,
			   const char *remark)
{
	const char *version = member_text(daemon, "version");
	const bool same = !strcmp(version, FURROW_VERSION);

	exam_find(exam, check, same ? VERDICT_OK : VERDICT_NOTE,
		  "furrowd %s answers, as process %lld, with %zu session%s%s", version,
		  member_number(daemon, "pid"),
		  json_array_size(json_object_get(daemon, "sessions")),
		  json_array_size(json_object_get(daemon, "sessions")) == 1 ? "" : "s", remark);
	if (!same)
		exam_advise(exam, "this is furrow " FURROW_VERSION
				  ", so save its sessions and start it again");
	check_relays(exam, daemon);
}

static void check_daemon(struct exam *exam)
{
	struct error error;

	exam->own_daemon = exam_ask_daemon(exam->rundir, &error);
	if (exam->own_daemon)
		report_running(exam, "daemon", exam->own_daemon, "");
	else if (!strcmp(error.code, CONTROL_NO_DAEMON))
		exam_find(exam, "daemon", VERDICT_OK,
			  "not running; '%s create' starts one, and '%s record' brings its own",
			  program_name(), program_name());
	else
		exam_find(exam, "daemon", VERDICT_FAIL, "%s", error.message);
}

static void check_system_daemon(struct exam *exam)
{
	static const char check[] = "root's daemon";
	struct error error;

	exam->system_daemon = exam_ask_daemon(RUNDIR_SYSTEM, &error);
	if (exam->system_daemon) {
		report_running(
			exam, check, exam->system_daemon,
			is_set("FURROW_RUNDIR")
				? "; it admits you, but FURROW_RUNDIR sends commands elsewhere"
				: "; it admits you, so your commands go to it");
	} else if (!strcmp(error.code, CONTROL_NO_DAEMON)) {
		exam_find(exam, check, VERDICT_OK,
			  "not running; only tracing the kernel or other users needs it");
	} else if (!strcmp(error.code, "timeout")) {
		exam_find(exam, check, is_set("FURROW_RUNDIR") ? VERDICT_NOTE : VERDICT_FAIL, "%s",
			  error.message);
	} else {
		exam_find(exam, check, VERDICT_NOTE, "you cannot use it: %s", error.message);
		exam_advise(exam, "members of the group " TRACING_GROUP " can");
	}
}

static void check_shared_memory(struct exam *exam)
{
	static const char check[] = "shared memory";
	char place[PATH_MAX];
	struct statvfs space;

	if (access(exam->rundir, F_OK))
		parent_of(exam->rundir, place);
	else
		snprintf(place, sizeof(place), "%s", exam->rundir);
	if (statvfs(place, &space)) {
		exam_find(exam, check, VERDICT_FAIL, "cannot measure %s: %s", place,
			  strerror(errno));
		return;
	}

	const struct buffer_plan plan = buffer_plan_make(place, buffer_defaults, false);
	char room[PATH_MAX + 100];
	if (plan.where == place)
		snprintf(room, sizeof(room), "%s has %s free of %s", place,
			 size_text(plan.free).text,
			 size_text((uint64_t)space.f_blocks * space.f_frsize).text);
	else
		snprintf(room, sizeof(room), "%s is bound by %s, which has %s free", place,
			 plan.where, size_text(plan.free).text);
	if (plan.fits)
		exam_find(exam, check, plan.shrunk ? VERDICT_NOTE : VERDICT_OK,
			  "%s, and default buffers get %s%u x %s for each of %u CPUs", room,
			  plan.shrunk ? "only " : "", (unsigned)plan.chosen.count.value,
			  size_text(plan.chosen.size.value).text, plan.cpus);
	else
		exam_find(exam, check, VERDICT_FAIL, "%s, too little for any buffers", room);
	if (plan.shrunk && plan.where == place)
		exam_advise(exam, "make room, enlarge it (--shm-size for a container), or set "
				  "FURROW_RUNDIR to a roomier place");
	else if (plan.shrunk)
		exam_advise(exam, "free some memory, or raise the limit");
}

static void check_rseq(struct exam *exam)
{
	const unsigned *size = dlsym(RTLD_DEFAULT, "__rseq_size");
	const char *tunables = getenv("GLIBC_TUNABLES");

	if (TICKS_SUPPORTED && size && *size) {
		exam_find(exam, "rseq", VERDICT_OK, "available, so events take the fastest path");
		return;
	}
	exam_find(exam, "rseq", VERDICT_NOTE,
		  "not available, so events go to spare rings and cost more");
	if (!TICKS_SUPPORTED)
		exam_advise(exam, "furrow uses it on x86-64 and AArch64 only");
	else if (!size)
		exam_advise(exam, "it needs glibc 2.35 or later");
	else if (tunables && strstr(tunables, "glibc.pthread.rseq=0"))
		exam_advise(exam, "take glibc.pthread.rseq=0 out of GLIBC_TUNABLES");
	else
		exam_advise(exam, "allow the rseq system call in this sandbox or emulator");
}

static void check_clock(struct exam *exam)
{
	char source[64] = "unknown";

	os_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
		     sizeof(source));
	source[strcspn(source, "\n")] = '\0';
	if (!TICKS_SUPPORTED) {
		exam_find(exam, "clock", VERDICT_OK, "the source is %s, read by clock_gettime",
			  source);
	} else if (!strcmp(source, TICKS_CLOCK_SOURCE)) {
		exam_find(exam, "clock", VERDICT_OK, "the source is %s, read directly", source);
	} else {
		exam_find(exam, "clock", VERDICT_NOTE,
			  "the source is %s, so each event calls clock_gettime and costs more",
			  source);
		exam_advise(exam, "boot with clocksource=" TICKS_CLOCK_SOURCE
				  " if that counter is stable here");
	}
}

static bool names_this_user(char *const *members)
{
	const struct passwd *user = getpwuid(geteuid());

	for (; user && *members; members++)
		if (!strcmp(*members, user->pw_name))
			return true;
	return false;
}

static void check_group(struct exam *exam)
{
	static const char check[] = "permissions";
	const struct group *group = getgrnam(TRACING_GROUP);

	if (!geteuid()) {
		exam_find(exam, check, VERDICT_OK, "you are root, and can trace every user");
	} else if (group && (getegid() == group->gr_gid || group_member(group->gr_gid))) {
		exam_find(exam, check, VERDICT_OK,
			  "you are in the group " TRACING_GROUP ", which may use root's daemon");
	} else if (group && names_this_user(group->gr_mem)) {
		exam_find(exam, check, VERDICT_NOTE,
			  "you were added to the group " TRACING_GROUP " after this login");
		exam_advise(exam, "log in again to use root's daemon");
	} else {
		exam_find(exam, check, VERDICT_OK,
			  "you can trace your own programs; those of others take root's daemon and "
			  "the group " TRACING_GROUP ", which %s",
			  group ? "you are not in" : "does not exist");
	}
}

static void check_counters(struct exam *exam)
{
	static const char check[] = "perf counters";
	char text[24];

	if (!os_read_text("/proc/sys/kernel/perf_event_paranoid", text, sizeof(text))) {
		exam_find(
			exam, check, VERDICT_NOTE,
			"this kernel shows no perf_event_paranoid, so perf contexts will not work");
		return;
	}

	const long level = strtol(text, NULL, 10);
	const bool barred = level > 2 && geteuid();
	exam_find(exam, check, barred ? VERDICT_NOTE : VERDICT_OK,
		  "perf_event_paranoid is %ld, which %s", level,
		  barred ? "bars perf contexts" : "allows you perf contexts");
	if (barred)
		exam_advise(exam, "to use them, run 'sysctl kernel.perf_event_paranoid=2' as root");
}

static void check_reader(struct exam *exam)
{
	char path[PATH_MAX];

	if (path_find_program("babeltrace2", path)) {
		exam_find(exam, "babeltrace2", VERDICT_OK, "%s", path);
		return;
	}
	exam_find(exam, "babeltrace2", VERDICT_NOTE, "not in PATH");
	exam_advise(exam, "install it to follow live sessions with 'view'");
}

void examine_system(struct exam *exam)
{
	check_platform(exam);

	const bool usable = check_rundir(exam);
	if (usable)
		check_daemon(exam);
	if (strcmp(exam->rundir, RUNDIR_SYSTEM) != 0)
		check_system_daemon(exam);
	if (usable)
		check_shared_memory(exam);
	check_rseq(exam);
	check_clock(exam);
	check_group(exam);
	check_counters(exam);
	examine_kernel(exam);
	check_reader(exam);
}
