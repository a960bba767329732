#include "crash/helper/stand_in.h"

#include <sys/prctl.h>

#include "base/util.h"
#include "tracer/crash.h"

bool crash_stand_in(const struct crash_program *program, struct error *error)
{
	const struct crash_fault *fault = &program->request.fault;
	const struct crash_reply *reply = &program->request.reply;
	const struct crash_facts facts = {
		.signal = fault->signal,
		.tid = fault->tid,
		.address = fault->address,
		.cause = reply->cause,
		.frames = reply->frames,
		.frame_count = SMALLER(reply->frame_count, CRASH_REPLY_FRAMES),
		.stack = reply->text,
		.stack_length = strnlen(reply->text, sizeof(reply->text) - 1),
	};
	struct identity thread = { .pid = program->pid, .tid = fault->tid };
	char name[2 * sizeof(thread.name)] = "";

	crash_task_text(program->pid, fault->tid, "comm", name, sizeof(name));
	memcpy(thread.name, name, strnlen(name, sizeof(thread.name) - 1));
	crash_task_text(program->pid, program->pid, "comm", name, sizeof(name));
	prctl(PR_SET_NAME, name);
	return tracer_record_crash_of(&thread, &facts) || fail_memory(error);
}
