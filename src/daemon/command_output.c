/* What a session has written: rotating, clearing and regenerating it. */
#include <string.h>

#include "base/util.h"
#include "daemon/commands.h"
#include "daemon/network/network.h"

#define LONGEST_PERIOD_US (UINT64_C(365) * 24 * 3600 * 1000000)

enum {
	SHORTEST_PERIOD_US = 1000
};

static bool check_can_rotate(const struct session *session, struct error *error)
{
	return session->output ||
	       fail(error, "cannot-rotate", "session %s writes no trace that could be rotated%s",
		    session->name, session->snapshot ? "; take a snapshot instead" : "");
}

bool command_rotate(struct request *request, struct error *error)
{
	const struct session *session = request->session;
	bool wait = true, rotated;
	char path[PATH_MAX];

	if (!request_flag(request, "wait", &wait, error) || !check_can_rotate(session, error) ||
	    !request_was_started(request, error))
		return false;
	UNLOCKED(request->daemon,
		 rotated = recorder_rotate(session->recorder, wait ? path : NULL, error));
	if (!rotated || !wait)
		return rotated;
	network_wait(request, NULL);
	network_warn(request, NULL);
	return network_answer_path(request, session->network, path, error);
}

static bool set_schedule(struct request *request, struct rotation_schedule schedule,
			 struct error *error)
{
	struct session *session = request->session;
	bool set;

	UNLOCKED(request->daemon, set = recorder_schedule(session->recorder, schedule, error));
	if (set)
		session->rotation = schedule;
	return set;
}

static bool add_condition(const struct request *request, const char *key, uint64_t *condition,
			  struct error *error)
{
	const uint64_t before = *condition;

	if (!json_object_get(request->arguments, key))
		return true;
	if (!request_number(request, key, condition, error))
		return false;
	if (!*condition)
		return fail(error, "usage", "a rotation's %s cannot be zero", key);
	return !before || fail(error, "schedule-exists",
			       "session %s already rotates by %s; use disable-rotation first",
			       request->session->name, key);
}

bool command_enable_rotation(struct request *request, struct error *error)
{
	const struct session *session = request->session;
	struct rotation_schedule schedule = session->rotation;

	if (!check_can_rotate(session, error) ||
	    !add_condition(request, "timer", &schedule.timer_us, error) ||
	    !add_condition(request, "size", &schedule.size, error))
		return false;
	if (!memcmp(&schedule, &session->rotation, sizeof(schedule)))
		return fail(error, "usage", "a rotation needs a timer or a size");
	if (schedule.timer_us &&
	    (schedule.timer_us < SHORTEST_PERIOD_US || schedule.timer_us > LONGEST_PERIOD_US))
		return fail(
			error, "usage",
			"a rotation's timer is from 1ms to a year; a bare number is microseconds");
	return set_schedule(request, schedule, error);
}

static bool remove_condition(const struct request *request, const char *key, uint64_t *condition,
			     struct error *error)
{
	bool wanted = false;

	if (!request_flag(request, key, &wanted, error))
		return false;
	return !wanted || TAKE(*condition, 0) ||
	       fail(error, "no-schedule", "session %s does not rotate by %s",
		    request->session->name, key);
}

bool command_disable_rotation(struct request *request, struct error *error)
{
	struct rotation_schedule schedule = request->session->rotation;

	if (!remove_condition(request, "timer", &schedule.timer_us, error) ||
	    !remove_condition(request, "size", &schedule.size, error))
		return false;
	if (!memcmp(&schedule, &request->session->rotation, sizeof(schedule)))
		return fail(error, "usage", "say whether to stop rotating by timer or by size");
	return set_schedule(request, schedule, error);
}

bool command_clear(struct request *request, struct error *error)
{
	struct recorder *recorder = request->session->recorder;
	bool cleared;

	UNLOCKED(request->daemon, cleared = recorder_clear(recorder, error));
	if (!cleared)
		return false;
	/* The trace is now empty because the user said so. */
	request->session->diagnosis.had_events |= request->session->was_started;
	LIST_FOR_EACH(channel, request->session->selection.channels)
		channel->unrecorded = 0;
	return true;
}

bool command_regenerate(struct request *request, struct error *error)
{
	struct session *session = request->session;
	const char *what;
	bool done;

	if (!request_required_text(request, "what", &what, error))
		return false;
	if (!strcmp(what, "metadata")) {
		UNLOCKED(request->daemon, done = recorder_resample_clock(session->recorder, error));
		return done;
	}
	if (strcmp(what, "statedump") != 0)
		return fail(error, "usage", "only metadata and statedump can be regenerated");
	if (!session->active)
		return fail(error, "not-active", "session %s is not active; start it first",
			    session->name);
	session->statedump++;
	recorder_dump_kernel_state(session->recorder);
	return request_publish(request, error);
}
