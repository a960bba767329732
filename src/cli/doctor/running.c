/* Why a running process is traced, or is not. */
#include <stdio.h>
#include <string.h>

#include "base/rundir.h"
#include "base/text.h"
#include "base/util.h"
#include "cli/doctor/advice.h"
#include "cli/doctor/matching.h"
#include "cli/elf_file.h"

#define FILES_FOLDER "/" RUNDIR_PROCESSES "/"

enum {
	MAX_EVENTS_NAMED = 6,
	TOKEN_DIGITS = 16
};

/* What has been learnt from the run directories in which the process has announced itself. */
struct outcome {
	char stranger[PATH_MAX]; /* One that is not this user's. */
	bool removed;		 /* One of its process files is gone. */
	bool reached;
	bool described;
	bool recorded;
	size_t sessions;
};

/* If this is a process file, gives its run directory. */
static bool rundir_of(const char *path, char rundir[PATH_MAX], bool *removed)
{
	const char *name = strrchr(path, '/') + 1;
	const size_t folder = strlen(FILES_FOLDER), digits = strspn(name, "0123456789abcdef");

	*removed = !strcmp(name + digits, " (deleted)");
	if ((size_t)(name - path) <= folder || strncmp(name - folder, FILES_FOLDER, folder) != 0 ||
	    digits != TOKEN_DIGITS || (name[digits] && !*removed))
		return false;
	snprintf(rundir, PATH_MAX, "%.*s", (int)(name - folder - path), path);
	return true;
}

static bool check_state(struct exam *exam, const struct patient *patient)
{
	const bool stopped = patient->state == 'T' || patient->state == 't';
	/* A process whose first thread has ended looks the same, and /proc hides the rest of it. */
	const bool ended = patient->state == 'Z' || patient->state == 'X';

	exam_find(exam, "process", stopped || ended ? VERDICT_FAIL : VERDICT_OK,
		  "%d is %s, of uid %u%s", patient->pid, patient->name, patient->uid,
		  stopped ? ", and is stopped, so it emits nothing and takes up no change"
		  : ended ? ", and it or its main thread has ended"
			  : "");
	if (stopped)
		exam_advise(exam, "continue it, with SIGCONT or in its debugger");
	if (ended || !patient->denied)
		return !ended;
	exam_find(exam, "access", VERDICT_FAIL, "cannot look inside %s: %s",
		  patient->uid == geteuid() ? "it" : "a process of another user",
		  strerror(patient->denied));
	exam_advise(
		exam, "check it as root; %s",
		patient->uid == geteuid()
			? "a setuid program, or one with capabilities, follows only root's daemon"
			: "only root's daemon and that user's own can trace it");
	return false;
}

static unsigned traits_of_program(const struct patient *patient)
{
	__attribute__((cleanup(elf_file_free))) struct elf_file elf = { 0 };
	struct error ignored;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", patient->pid);

	AUTO_CLOSE int fd = elf_file_open(path, &ignored);
	return fd >= 0 && elf_file_read(&elf, fd, &ignored) ? elf.traits : 0;
}

static bool check_tracer(struct exam *exam, const struct patient *patient)
{
	const unsigned traits = traits_of_program(patient);
	bool furrow = patient_maps(patient, "/libfurrow.so") || traits & ELF_HOLDS_FURROW, removed;
	char rundir[PATH_MAX];

	for (const char *path = NULL; !furrow && (path = patient_next_file(patient, path));)
		furrow = rundir_of(path, rundir, &removed);
	if (furrow)
		exam_find(exam, "tracer", VERDICT_OK, "libfurrow is loaded");
	if (patient_maps(patient, "/liblttng-ust.so") && !patient_maps(patient, OUR_LTTNG)) {
		exam_find(exam, "tracer", furrow ? VERDICT_NOTE : VERDICT_FAIL,
			  "it has loaded the real LTTng (liblttng-ust), whose events furrow does "
			  "not get");
		exam_advise(exam, ADVICE_SWITCH);
	} else if (!furrow) {
		exam_find(exam, "tracer", VERDICT_FAIL,
			  "it has not loaded libfurrow: it is not instrumented, and no helper is "
			  "preloaded");
		exam_advise(exam, "%s",
			    traits & ELF_CALLS_PROFILER ? "run it under 'furrow record --functions'"
							: ADVICE_HELPERS);
	}
	return furrow;
}

static void describe_events(struct exam *exam, const struct process_report *report)
{
	AUTO_BUFFER struct buffer names = { 0 };
	size_t count = 0;

	REPORT_FOR_EACH_CLASS(class, report)
		if (count++ < MAX_EVENTS_NAMED)
			buffer_printf(&names, "%s%s", count > 1 ? ", " : ": ", class->name);
	exam->out_of_memory |= names.failed;
	exam_find(exam, "events", count ? VERDICT_OK : VERDICT_NOTE, "it has %zu%s%s", count,
		  names.data ? names.data : "", count > MAX_EVENTS_NAMED ? ", ..." : "");
	if (report->header.flags & PROCESS_NO_RSEQ)
		exam_find(exam, "process file", VERDICT_NOTE,
			  "it has no rseq, so its events go to spare rings and cost more");
}

/* Returns whether the process can know of that daemon's sessions. */
static bool check_report(struct exam *exam, const struct patient *patient, const char *rundir,
			 const struct process_report *report)
{
	const char *choice = patient_variable(patient, "FURROW_THREAD=");
	char sessions[PATH_MAX + sizeof("/" RUNDIR_SESSIONS "/")];

	if (report->header.problem[0])
		exam_find(exam, "process file", VERDICT_FAIL, "it %s", report->header.problem);
	if (!(report->header.flags & PROCESS_NO_THREAD))
		return true;
	snprintf(sessions, sizeof(sessions), "%s/" RUNDIR_SESSIONS "/", rundir);

	const bool joined = patient_maps(patient, sessions);
	exam_find(exam, "thread", VERDICT_NOTE,
		  "%s, so it keeps the rules that %s had when it started%s",
		  text_means_off(choice) ? "it runs with FURROW_THREAD=0"
					 : "libfurrow has no thread in it",
		  rundir, joined ? "" : ", and none matched");
	exam_advise(exam, "start it again after the session is set up");
	return joined;
}

static void examine_in(struct exam *exam, const struct patient *patient, const char *path,
		       const char *rundir, const json_t *daemon, struct outcome *outcome)
{
	__attribute__((cleanup(process_report_free))) struct process_report report = { 0 };
	struct error error;

	outcome->reached = true;
	if (!process_report_read(&report, patient, path, &error)) {
		exam_find(exam, "process file", VERDICT_FAIL, "%s", error.message);
		return;
	}
	exam_find(exam, "follows", VERDICT_OK, "%s%s", rundir,
		  daemon ? "" : ", where no daemon answers you");
	if (!TAKE(outcome->described, true))
		describe_events(exam, &report);
	outcome->sessions += json_array_size(json_object_get(daemon, "sessions"));
	if (check_report(exam, patient, rundir, &report))
		outcome->recorded |= match_sessions(exam, daemon, patient, &report);
}

static bool is_recorder(const struct patient *patient, const char *rundir)
{
	const char *recorders = patient_variable(patient, RUNDIR_RECORD_VARIABLE "=");
	char path[PATH_MAX];

	for (const char *at = recorders; at && *at; at += strspn(at, ":")) {
		const size_t length = strcspn(at, ":");

		snprintf(path, sizeof(path), "%.*s", (int)length, at);
		if (patient_shares(patient, rundir, path) &&
		    patient_shares(patient, rundir, rundir))
			return true;
		at += length;
	}
	return false;
}

static void visit_rundirs(struct exam *exam, const struct patient *patient, struct outcome *outcome)
{
	char rundir[PATH_MAX];
	struct error ignored;
	bool removed;

	for (const char *path = NULL; (path = patient_next_file(patient, path));) {
		if (!rundir_of(path, rundir, &removed))
			continue;
		if (removed) {
			outcome->removed = true;
		} else if (patient_shares(patient, rundir, exam->rundir)) {
			examine_in(exam, patient, path, rundir, exam->own_daemon, outcome);
		} else if (patient_shares(patient, rundir, RUNDIR_SYSTEM)) {
			/* Every process follows it, which explains nothing unless it is of use. */
			if (exam->system_daemon &&
			    json_array_size(json_object_get(exam->system_daemon, "sessions")))
				examine_in(exam, patient, path, rundir, exam->system_daemon,
					   outcome);
			else if (!outcome->stranger[0])
				snprintf(outcome->stranger, PATH_MAX, "%s", rundir);
		} else if (is_recorder(patient, rundir)) {
			AUTO_JSON json_t *recorder = exam_ask_daemon(rundir, &ignored);

			examine_in(exam, patient, path, rundir, recorder, outcome);
		} else {
			snprintf(outcome->stranger, PATH_MAX, "%s", rundir);
		}
	}
}

/* The first variable by which the process chose another run directory than this program did. */
static bool explain_variable(struct exam *exam, const struct patient *patient, const char *follows)
{
	static const char *const names[] = { "FURROW_RUNDIR", "LTTNG_HOME", "HOME" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		char key[32];

		snprintf(key, sizeof(key), "%s=", names[i]);

		const char *theirs = patient_variable(patient, key), *ours = getenv(names[i]);
		if (ours && !*ours)
			ours = NULL;
		if (theirs && ours && !strcmp(theirs, ours))
			return false;
		if (!theirs && !ours && !patient->uid)
			return false;
		if (!theirs && !ours)
			continue;
		exam_find(exam, "follows", VERDICT_FAIL,
			  "%s and not %s, because its %s is %s and yours is %s", follows,
			  exam->rundir, names[i], theirs ? theirs : "not set",
			  ours ? ours : "not set");
		exam_advise(exam, "give the program and furrow the same %s", names[i]);
		return true;
	}
	return false;
}

static void explain_absence(struct exam *exam, const struct patient *patient,
			    const struct outcome *outcome)
{
	const char *follows = outcome->stranger[0] ? outcome->stranger : "no run directory";
	const char *chosen = patient_variable(patient, "FURROW_RUNDIR=");

	if (outcome->removed) {
		exam_find(exam, "follows", VERDICT_FAIL,
			  "a run directory from which its process file was removed");
		exam_advise(exam, "start it again");
	} else if (!patient_shares_mounts(patient) &&
		   !patient_shares(patient, RUNDIR_PARENT, RUNDIR_PARENT) &&
		   !patient_shares(patient, exam->rundir, exam->rundir) &&
		   !(chosen && patient_shares(patient, chosen, exam->rundir))) {
		exam_find(exam, "follows", VERDICT_FAIL,
			  "%s in another mount namespace, which lacks your %s", follows,
			  exam->rundir);
		exam_advise(exam, "mount that in the container, and set FURROW_RUNDIR to it there");
	} else if (patient->uid != geteuid()) {
		exam_find(exam, "follows", VERDICT_FAIL,
			  "%s and not %s, because it runs as another user, %u", follows,
			  exam->rundir, patient->uid);
		exam_advise(exam, "trace it as that user, or with root's daemon in " RUNDIR_SYSTEM);
	} else if (!explain_variable(exam, patient, follows)) {
		exam_find(exam, "follows", VERDICT_FAIL,
			  "%s, since it could not leave a file in %s", follows, exam->rundir);
		exam_advise(exam,
			    "check that it can write there and that 'ulimit -f' is not 0, and "
			    "start it again");
	}
}

void examine_process(struct exam *exam, pid_t pid)
{
	__attribute__((cleanup(patient_free))) struct patient patient = { 0 };
	struct outcome outcome = { 0 };
	struct error error;

	if (!patient_read(&patient, pid, &error)) {
		exam_find(exam, "process", VERDICT_FAIL, "%s", error.message);
		return;
	}
	if (!check_state(exam, &patient) || !check_tracer(exam, &patient))
		return;
	visit_rundirs(exam, &patient, &outcome);
	if (outcome.recorded) {
		exam_find(exam, "traced", VERDICT_OK, "yes");
		return;
	}
	if (!outcome.reached) {
		explain_absence(exam, &patient, &outcome);
		return;
	}
	exam_find(exam, "traced", VERDICT_FAIL, "no, since %s",
		  outcome.sessions ? "no active session records it" : "there is no session");
	if (!outcome.sessions)
		exam_advise(exam,
			    "run 'furrow create', 'furrow enable-event --userspace --all' and "
			    "'furrow start'");
}
