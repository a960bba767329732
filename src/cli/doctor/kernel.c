/* Whether the kernel can be traced, and with which kinds of rule. */
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "cli/doctor/exam.h"
#include "kernel/feed.h"

#define CHECK "kernel tracing"
/* The kernel lists a source here for each kind of probe that it has, and anyone may look. */
#define SOURCES "/sys/bus/event_source/devices/"

static bool count_name(void *count, const char *name)
{
	(void)name;
	++*(size_t *)count;
	return true;
}

/* It is the daemon that needs the privilege. One that this user starts has what this process has.
 */
static bool count_events(const struct exam *exam, bool syscalls, size_t *count, struct error *error)
{
	struct control control = CONTROL_INIT;

	/* A daemon that has not answered is not waited for again. */
	if (!(exam->own_daemon || exam->system_daemon) || !control_connect_chosen(&control, error))
		return kernel_check_access(error) &&
		       kernel_list(syscalls ? KERNEL_SYSCALL : KERNEL_TRACEPOINT, count_name, count,
				   error);

	AUTO_JSON json_t *request = json_pack("{ss sb}", "domain", "kernel", "syscalls", syscalls);
	AUTO_JSON json_t *reply =
		request ? control_call(&control, "list-events", request, error) : NULL;
	control_disconnect(&control);
	json_decref(control.warnings);
	*count = json_array_size(json_object_get(reply, "events"));
	return request ? reply != NULL : fail_memory(error);
}

static void check_source(struct exam *exam, const char *check, const char *path,
			 const char *options, const char *setting)
{
	if (access(SOURCES "tracepoint", F_OK))
		return;
	if (access(path, F_OK))
		exam_find(exam, check, VERDICT_NOTE, "this kernel lacks %s, so %s will not work",
			  setting, options);
	else
		exam_find(exam, check, VERDICT_OK, "this kernel has them, for %s", options);
}

void examine_kernel(struct exam *exam)
{
	size_t tracepoints = 0, syscalls = 0;
	struct error error;

	if (!count_events(exam, false, &tracepoints, &error)) {
		exam_find(exam, CHECK, VERDICT_NOTE, "%s", error.message);
		/* A daemon's refusal has the remedy in it. */
		if (!strcmp(error.code, "permission") && !exam->own_daemon && !exam->system_daemon)
			exam_advise(exam,
				    "to trace the kernel, use a daemon that root has started");
		return;
	}
	if (count_events(exam, true, &syscalls, &error) && syscalls)
		exam_find(exam, CHECK, VERDICT_OK, "%zu tracepoints and %zu system calls",
			  tracepoints, syscalls);
	else
		exam_find(exam, CHECK, VERDICT_NOTE,
			  "%zu tracepoints, but no system calls, which need CONFIG_FTRACE_SYSCALLS",
			  tracepoints);
	check_source(exam, "kernel probes", SOURCES "kprobe", "--probe and --function",
		     "CONFIG_KPROBE_EVENTS");
	check_source(exam, "user-space probes", SOURCES "uprobe", "--userspace-probe",
		     "CONFIG_UPROBE_EVENTS");
}
