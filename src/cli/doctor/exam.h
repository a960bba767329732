/* One run of `doctor`: its findings so far, and what later checks need from earlier ones. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "control/client.h"

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE, /* Tracing works, with a drawback. */
	VERDICT_FAIL,
};

struct exam {
	json_t *checks;
	bool failed;
	bool out_of_memory;
	char rundir[PATH_MAX];
	/* From exam_ask_daemon(), for this user's daemon and root's; null for one that did not
	 * answer. */
	json_t *own_daemon;
	json_t *system_daemon;
};

void exam_find(struct exam *exam, const char *check, enum verdict verdict, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* Says what to do about the last finding. */
void exam_advise(struct exam *exam, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The replies of a daemon to `version` and to `list`, as one object. */
json_t *exam_ask_daemon(const char *rundir, struct error *error);

void examine_system(struct exam *exam);
void examine_kernel(struct exam *exam);
void examine_process(struct exam *exam, pid_t pid);
void examine_binary(struct exam *exam, const char *name);
