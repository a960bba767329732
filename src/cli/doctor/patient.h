/* What /proc and its process files say about a running process. All of it is untrusted. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "control/client.h"
#include "shm/class.h"
#include "shm/state.h"

struct patient {
	pid_t pid;
	char name[64];
	char state; /* The letter that ps shows. */
	uid_t uid;  /* Effective. */
	uint32_t tracked[TRACK_ATTRIBUTES];
	/* The errno for a process that is closed to this user. Then both of these are empty. */
	int denied;
	struct buffer maps; /* The paths of its mapped files, each terminated. */
	struct buffer environment;
};

/* Fills a zeroed patient, which must be freed even after a failure. */
bool patient_read(struct patient *patient, pid_t pid, struct error *error);
void patient_free(struct patient *patient);

/* Walks the mapped files. Start with null. */
const char *patient_next_file(const struct patient *patient, const char *previous);
bool patient_maps(const struct patient *patient, const char *part_of_path);

/* A variable that it was started with, or null. The name ends with '='. */
const char *patient_variable(const struct patient *patient, const char *name);

/* Whether `theirs`, as the process sees it, is the very file that this program sees at `ours`. */
bool patient_shares(const struct patient *patient, const char *theirs, const char *ours);
bool patient_shares_mounts(const struct patient *patient);

struct process_report {
	struct shm_process header;
	struct buffer file;
	struct buffer classes; /* An array of struct class_description, of loaded code. */
};

/* Reads a process file, by the path at which the process has it, into a zeroed report. */
bool process_report_read(struct process_report *report, const struct patient *patient,
			 const char *path, struct error *error);
void process_report_free(struct process_report *report);

#define REPORT_FOR_EACH_CLASS(class, report) \
	for (struct class_description *class = (void *)(report)->classes.data; \
	     class && (char *)class < (report)->classes.data + (report)->classes.size; class ++)
