#include <string.h>

#include "cli/call.h"
#include "cli/doctor/exam.h"
#include "cli/options.h"
#include "cli/terminal.h"

enum {
	SUBJECT
};

static const struct parameter parameters[] = {
	[SUBJECT] = { .kind = KIND_TEXT,
		      .placeholder = "PID|BINARY",
		      .help = "Also say why this process or program is traced, or is not" },
};

static bool run(struct call *call, struct error *error)
{
	const char *subject = option_text(call, SUBJECT);
	const bool is_pid = subject && !subject[strspn(subject, "0123456789")];
	const unsigned long long pid = is_pid ? strtoull(subject, NULL, 10) : 0;
	struct exam exam = { 0 };

	if (is_pid && (!pid || pid > INT_MAX))
		return fail(error, "usage", "%.40s is not a process id; for a file, write ./%.40s",
			    subject, subject);

	AUTO_JSON json_t *checks = exam.checks = json_array();
	examine_system(&exam);
	if (is_pid)
		examine_process(&exam, (pid_t)pid);
	else if (subject)
		examine_binary(&exam, subject);
	json_decref(exam.own_daemon);
	json_decref(exam.system_daemon);
	call->status = exam.failed;
	return (!exam.out_of_memory &&
		call_present(call,
			     json_pack("{sb sO}", "healthy", !exam.failed, "checks", checks))) ||
	       fail_memory(error);
}

static void show(const struct call *call, const json_t *result)
{
	const json_t *check;
	size_t i;

	(void)call;
	json_array_foreach(json_object_get(result, "checks"), i, check) {
		const char *verdict = member_text(check, "verdict");
		const char *remedy = member_text(check, "remedy");

		say("%-4s  %-14s  %s%s%s", strcmp(verdict, "fail") ? verdict : "FAIL",
		    member_text(check, "check"), member_text(check, "message"), *remedy ? "; " : "",
		    remedy);
	}
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check that tracing can work, and why a program is not traced",
	.example = "doctor ./server",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
