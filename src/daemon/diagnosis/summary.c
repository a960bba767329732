#include "daemon/diagnosis/summary.h"

#include <string.h>

#include "base/util.h"
#include "daemon/diagnosis/empty.h"
#include "daemon/diagnosis/loss.h"
#include "daemon/diagnosis/survey.h"
#include "daemon/diagnosis/unmatched.h"
#include "daemon/kernel/explain.h"
#include "daemon/selection/settings.h"

static json_t *describe_channel(const struct channel *channel)
{
	AUTO_JSON json_t *description = settings_describe(&channel->config);
	AUTO_JSON json_t *contexts = json_array();
	AUTO_JSON json_t *rules = json_array();
	const struct domain *domain = channel_domain(channel);
	int failed = 0;

	for (size_t i = 0; i < channel->context_count; i++)
		failed |= json_array_append_new(contexts, json_string(channel->contexts[i]));
	LIST_FOR_EACH(rule, channel->rules)
		failed |= json_array_append_new(rules, rule_describe(rule));
	failed |= json_object_update_new(description,
					 json_pack("{sb sO sO ss*}", "enabled", channel->enabled,
						   "contexts", contexts, "rules", rules, "domain",
						   domain ? domain->name : NULL));
	if (channel_of_kernel(channel))
		failed |= json_object_update_new(description,
						 json_pack("{ss sI}", "domain", KERNEL_DOMAIN,
							   "syscall_buffers",
							   (json_int_t)channel->syscall_buffers));
	return failed ? NULL : json_incref(description);
}

static json_t *describe_tracker(const struct tracker *tracker)
{
	if (!tracker->limited)
		return json_string("all");

	AUTO_JSON json_t *values = json_array();
	for (size_t i = 0; i < tracker->count; i++)
		if (json_array_append_new(values, json_integer(tracker->values[i])))
			return NULL;
	return json_incref(values);
}

static json_t *describe_trackers(const struct tracker *trackers, const char *const *names,
				 int count)
{
	AUTO_JSON json_t *tracked = json_object();

	for (int i = 0; i < count; i++)
		if (json_object_set_new(tracked, names[i], describe_tracker(&trackers[i])))
			return NULL;
	return json_incref(tracked);
}

json_t *description_of(const struct request *request, const struct session *session)
{
	AUTO_JSON json_t *description = request_describe_session(request, session);
	AUTO_JSON json_t *channels = json_array();
	const struct selection *selection = &session->selection;
	int failed = 0;

	LIST_FOR_EACH(channel, session->selection.channels)
		failed |= json_array_append_new(channels, describe_channel(channel));
	failed |= json_object_update_new(
		description, json_pack("{so so sb}", "tracked",
				       describe_trackers(selection->trackers, track_attribute_names,
							 TRACK_ATTRIBUTES),
				       "kernel_trackers",
				       describe_trackers(selection->kernel_trackers,
							 kernel_attribute_names, KERNEL_ATTRIBUTES),
				       "kernel_children", selection->kernel_children));
	failed |= json_object_set(description, "channels", channels);
	return failed ? NULL : json_incref(description);
}

/* What the programs that have not been swept yet add. */
struct census {
	struct session *session;
	json_t *warnings;
	size_t problems;
	uint64_t unrecorded[MAX_CHANNELS];
};

static void count_app(void *context, const struct app *app)
{
	struct census *census = context;
	char problem[sizeof(app->header)];
	size_t index = 0;

	survey_app(census->session, app);
	if (app_problem(app, problem, sizeof(problem)) && census->problems++ < MAX_NOTES)
		warn_user(census->warnings, "%s", problem);
	LIST_FOR_EACH(channel, census->session->selection.channels)
		census->unrecorded[index++] += app_unrecorded(app, channel->config.id);
}

static uint64_t total_lost(const struct tally *tally)
{
	uint64_t sum = 0;

	for (int cause = 0; cause < LOSS_CAUSES; cause++)
		sum += tally->lost[cause];
	return sum;
}

static bool set_counts(json_t *object, uint64_t recorded, uint64_t lost)
{
	return !json_object_update_new(
		object,
		json_pack("{sI sI}", "recorded", (json_int_t)recorded, "lost", (json_int_t)lost));
}

static bool set_tally(json_t *channel, const struct tally *tally)
{
	AUTO_JSON json_t *by_cause = json_object();

	for (int cause = 0; cause < LOSS_CAUSES; cause++)
		if (json_object_set_new(by_cause, loss_key(cause),
					json_integer((json_int_t)tally->lost[cause])))
			return false;
	return set_counts(channel, tally->recorded, total_lost(tally)) &&
	       !json_object_update_new(channel, json_pack("{sO sI sI}", "lost_by_cause", by_cause,
							  "overwritten_blocks",
							  (json_int_t)tally->overwritten_blocks,
							  "late", (json_int_t)tally->late));
}

static bool is_command(const struct request *request, const char *name)
{
	return !strcmp(json_string_value(json_object_get(request->arguments, "command")) ?: "",
		       name);
}

static bool was_said(const json_t *said, const json_t *warning)
{
	for (size_t i = 0; i < json_array_size(said); i++)
		if (json_equal(json_array_get(said, i), warning))
			return true;
	return false;
}

/* `destroy` does not repeat what `stop` has told a user; a trigger's `stop` tells nobody. */
static void deliver(struct request *request, struct diagnosis *diagnosis, json_t *warnings)
{
	const json_t *said = is_command(request, "destroy") ? diagnosis->said_at_stop : NULL;

	for (size_t i = 0; i < json_array_size(warnings); i++)
		if (!was_said(said, json_array_get(warnings, i)))
			json_array_append(request->warnings, json_array_get(warnings, i));
	if (is_command(request, "stop") && request->client->fd >= 0)
		json_decref(TAKE(diagnosis->said_at_stop, json_deep_copy(warnings)));
}

static void explain_selection(const struct request *request, struct session *session,
			      json_t *warnings, const bool *has_events,
			      const bool *only_descriptions)
{
	/* The counts may lag if the command did not wait for the recorder, or had trouble. */
	const bool counted = !json_is_false(json_object_get(request->arguments, "wait")) &&
			     !json_array_size(request->warnings);
	struct diagnosis *diagnosis = &session->diagnosis;
	bool own_events = false, about_programs = false;

	if (!session->was_started || session->hidden)
		return;
	explain_rules(warnings, session, has_events);
	LIST_FOR_EACH(channel, session->selection.channels) {
		if (channel_of_kernel(channel)) {
			diagnosis->had_events |= *has_events;
			channel->had_events |= *has_events;
			if (counted && !channel->had_events)
				kernel_explain_empty(warnings, session, channel);
		} else {
			about_programs = true;
			own_events |= *has_events;
			diagnosis->had_events |= *has_events && !*only_descriptions &&
						 !has_only_own_events(diagnosis, channel);
		}
		has_events++, only_descriptions++;
	}
	if (counted && about_programs && !diagnosis->had_events)
		explain_empty(warnings, request->daemon, session, own_events);
	diagnosis->watching = session->active;
}

json_t *summary_of(struct request *request, struct session *session)
{
	AUTO_JSON json_t *summary = description_of(request, session);
	AUTO_JSON json_t *warnings = json_array();
	struct census census = { .session = session, .warnings = warnings };
	struct diagnosis *diagnosis = &session->diagnosis;
	bool has_events[MAX_CHANNELS] = { 0 }, only_descriptions[MAX_CHANNELS] = { 0 }, lasting;
	uint64_t recorded = 0, lost = 0;
	struct error error;
	size_t index = 0;

	if (session->was_started && channel_seek(session->selection.channels, false))
		apps_for_each(request->daemon->processes, count_app, &census);
	for (size_t i = 0; i < MAX_NOTES && diagnosis->notes[i]; i++)
		warn_user(warnings, "%s", diagnosis->notes[i]);

	LIST_FOR_EACH(channel, session->selection.channels) {
		struct tally tally = recorder_tally(session->recorder, channel->config.id);

		tally.lost[LOSS_NO_MEMORY] += channel->unrecorded + census.unrecorded[index];
		if (!set_tally(json_array_get(json_object_get(summary, "channels"), index), &tally))
			return NULL;
		explain_losses(warnings, session, channel, &tally);
		recorded += tally.recorded;
		lost += total_lost(&tally);
		only_descriptions[index] = tally.descriptions &&
					   tally.descriptions == tally.recorded &&
					   !total_lost(&tally);
		has_events[index++] = tally.recorded || total_lost(&tally) || tally.unsaved_bytes ||
				      tally.overwritten_blocks ||
				      recorder_was_tailed(session->recorder, channel->config.id);
	}
	if (recorder_output_error(session->recorder, &error, &lasting))
		warn_user(warnings, "The output %s: %s.",
			  lasting ? "is failing" : "failed for a while", error.message);
	explain_selection(request, session, warnings, has_events, only_descriptions);
	crashes_warn(warnings, session);
	deliver(request, diagnosis, warnings);

	const uint64_t crashes = recorder_crashes(session->recorder);
	if (crashes && json_object_set_new(summary, "crashes", json_integer((json_int_t)crashes)))
		return NULL;
	return set_counts(summary, recorded, lost) ? json_incref(summary) : NULL;
}
