/* LTTng's error numbers: the protocol's code that each stands for, and what it means. */
#include "lttng/ctl/ask.h"

static const struct meaning {
	enum lttng_error_code number;
	const char *code; /* Null if the library itself finds the fault. */
	const char *text;
} errors[] = {
	{ LTTNG_OK, NULL, "Success" },
	{ LTTNG_ERR_UNK, "system", "A system call failed in the session daemon or in reaching it" },
	{ LTTNG_ERR_INVALID, "usage", "An argument is missing, malformed or out of range" },
	{ LTTNG_ERR_NOT_SUPPORTED, "unsupported", "furrow does not support this" },
	{ LTTNG_ERR_NO_SESSIOND, CONTROL_NO_DAEMON, "No session daemon is available" },
	{ LTTNG_ERR_FATAL, "timeout", "The session daemon or its output did not answer in time" },
	{ LTTNG_ERR_NOMEM, "no-memory", "The buffers do not fit, or memory ran out" },
	{ LTTNG_ERR_EPERM, "permission", "This user may not do that" },
	{ LTTNG_ERR_SESS_NOT_FOUND, "no-session", "There is no session of that name" },
	{ LTTNG_ERR_EXIST_SESS, "session-exists", "A session of that name already exists" },
	{ LTTNG_ERR_UST_CHAN_NOT_FOUND, "no-channel", "The session has no channel of that name" },
	{ LTTNG_ERR_UST_CHAN_EXIST, "channel-exists", "The channel is already enabled" },
	{ LTTNG_ERR_NEED_CHANNEL_NAME, "need-channel", "The call must name a channel" },
	{ LTTNG_ERR_UST_EVENT_NOT_FOUND, "no-rule", "The channel has no rule of that name" },
	{ LTTNG_ERR_UST_EVENT_ENABLED, "rule-exists", "The rule is already enabled" },
	{ LTTNG_ERR_UST_CONTEXT_INVAL, "no-context", "Applications have no such context" },
	{ LTTNG_ERR_UST_CONTEXT_EXIST, "context-exists", "The context is already recorded" },
	{ LTTNG_ERR_FILTER_INVAL, "filter", "The filter does not parse" },
	{ LTTNG_ERR_NOT_SNAPSHOT_SESSION, "not-snapshot", "The session is not a flight recorder" },
	{ LTTNG_ERR_SNAPSHOT_OUTPUT_EXIST, "output-exists", "The session has a snapshot output" },
	{ LTTNG_ERR_SNAPSHOT_FAIL, "no-output", "The snapshot could not be written anywhere" },
	{ LTTNG_ERR_START_SESSION_ONCE, "never-started", "The session has never been started" },
	{ LTTNG_ERR_SESSION_NOT_STARTED, "not-active", "The session is not active" },
	{ LTTNG_ERR_SESSION_STARTED, NULL, "The session must be stopped first" },
	{ LTTNG_ERR_TRACE_ALREADY_STARTED, NULL, "The session is already started" },
	{ LTTNG_ERR_TRACE_ALREADY_STOPPED, NULL, "The session is already stopped" },
	{ LTTNG_ERR_NO_CHANNEL, NULL, "The session has nothing to record; enable an event first" },
	{ LTTNG_ERR_SESSION_INVALID_CHAR, NULL, "A session's name cannot hold a slash" },
	{ LTTNG_ERR_CREATE_DIR_FAIL, NULL, "The output directory cannot be made or written to" },
	{ LTTNG_ERR_RELAYD_CONNECT_FAIL, NULL,
	  "The relay refuses the session, or it cannot be sent" },
	{ LTTNG_ERR_BUFFER_NOT_SUPPORTED, NULL, "Applications have buffers by user or by process" },
	{ LTTNG_ERR_BUFFER_FLUSH_FAILED, NULL, "The output has not taken all of the trace" },
	{ LTTNG_ERR_KERN_EVENT_ENOSYS, NULL, "The library cannot make a kernel rule of this type" },
	{ LTTNG_ERR_UND, NULL, "The domain has no such call" },
	{ LTTNG_ERR_UNKNOWN_DOMAIN, NULL, "There is no such domain" },
};

/* These come first for a request about the kernel. */
static const struct meaning kernel_errors[] = {
	{ LTTNG_ERR_KERN_NA, "unsupported",
	  "The kernel, or this build of furrow, lacks what that needs" },
	{ LTTNG_ERR_NEED_ROOT_SESSIOND, "permission",
	  "Tracing the kernel needs root's session daemon, and the right to use it" },
	{ LTTNG_ERR_KERN_CHAN_NOT_FOUND, "no-channel",
	  "The session has no kernel channel of that name" },
	{ LTTNG_ERR_KERN_CHAN_EXIST, "channel-exists", "The kernel channel is already enabled" },
	{ LTTNG_ERR_NO_EVENT, "no-rule", "The kernel channel has no rule of that name" },
	{ LTTNG_ERR_KERN_EVENT_EXIST, "rule-exists", "The kernel rule is already enabled" },
	{ LTTNG_ERR_KERN_ENABLE_FAIL, "no-event", "The kernel has no such event or place" },
	{ LTTNG_ERR_KERN_CONTEXT_UNAVAILABLE, "no-context", "Kernel events have no such context" },
	{ LTTNG_ERR_KERN_CONTEXT_FAIL, "context-exists", "The kernel context is already recorded" },
};

int error_number(const struct error *error)
{
	for (size_t i = 0; i < COUNT_OF(errors); i++)
		if (errors[i].code && !strcmp(errors[i].code, error->code))
			return errors[i].number;
	return LTTNG_ERR_UNK;
}

int error_number_for_kernel(const struct error *error)
{
	for (size_t i = 0; i < COUNT_OF(kernel_errors); i++)
		if (!strcmp(kernel_errors[i].code, error->code))
			return kernel_errors[i].number;
	return error_number(error);
}

const char *lttng_strerror(int code)
{
	for (size_t i = 0; i < COUNT_OF(kernel_errors); i++)
		if (code == (int)kernel_errors[i].number || code == -(int)kernel_errors[i].number)
			return kernel_errors[i].text;
	for (size_t i = 0; i < COUNT_OF(errors); i++)
		if (code == (int)errors[i].number || code == -(int)errors[i].number)
			return errors[i].text;
	return code ? "An error number that furrow does not use" : "Success";
}
