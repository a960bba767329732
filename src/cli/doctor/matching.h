/* Which sessions record the events of a process, and why the others do not. */
#pragma once

#include "cli/doctor/exam.h"
#include "cli/doctor/patient.h"

/* Makes a finding for each of a daemon's sessions, and returns whether any records the process. */
bool match_sessions(struct exam *exam, const json_t *daemon, const struct patient *patient,
		    const struct process_report *report);
