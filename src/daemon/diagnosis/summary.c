#include "daemon/diagnosis/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "daemon/diagnosis/apps.h"
#include "daemon/selection/settings.h"
#include "shm/ring.h"

static json_t *describe_channel(const struct channel *channel)
{
	AUTO_JSON json_t *description = settings_describe(&channel->config);
	AUTO_JSON json_t *contexts = json_array();
	AUTO_JSON json_t *rules = json_array();
	int failed = 0;

	for (size_t i = 0; i < channel->context_count; i++)
		failed |= json_array_append_new(contexts, json_string(channel->contexts[i]));
	LIST_FOR_EACH(rule, channel->rules)
		failed |= json_array_append_new(rules, rule_describe(rule));
	failed |= json_object_update_new(description,
					 json_pack("{sb sO sO}", "enabled", channel->enabled,
						   "contexts", contexts, "rules", rules));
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

json_t *description_of(const struct request *request, const struct session *session)
{
	AUTO_JSON json_t *description = request_describe_session(request, session);
	AUTO_JSON json_t *channels = json_array();
	AUTO_JSON json_t *tracked = json_object();
	int failed = 0;

	LIST_FOR_EACH(channel, session->selection.channels)
		failed |= json_array_append_new(channels, describe_channel(channel));
	for (int i = 0; i < TRACK_ATTRIBUTES; i++)
		failed |= json_object_set_new(tracked, track_attribute_names[i],
					      describe_tracker(&session->selection.trackers[i]));
	failed |= json_object_set(description, "tracked", tracked);
	failed |= json_object_set(description, "channels", channels);
	return failed ? NULL : json_incref(description);
}

static void explain_full(const struct channel_config *config, const struct tally *tally, char *text,
			 size_t size)
{
	(void)tally;
	snprintf(text, size,
		 "its buffers were full. Raise --subbuf-size (now %s) or --num-subbuf (now %u)",
		 size_option(config->geometry.block_size).text, config->geometry.block_count);
}

static void explain_too_large(const struct channel_config *config, const struct tally *tally,
			      char *text, size_t size)
{
	uint64_t enough = config->geometry.block_size;
	const int length = snprintf(
		text, size, "of their size. The largest was %s, of %" PRIu64 " bytes (%s); ",
		tally->largest_lost_name, tally->largest_lost, size_text(tally->largest_lost).text);

	while (enough < 2 * (uint64_t)RECORD_MAX_SIZE &&
	       ring_largest_record(enough) < tally->largest_lost)
		enough *= 2;
	if (tally->largest_lost > RECORD_MAX_SIZE)
		snprintf(text + length, size - (size_t)length,
			 "an event holds 4 MiB at most, and that with --subbuf-size=8M");
	else
		snprintf(text + length, size - (size_t)length, "raise --subbuf-size from %s to %s",
			 size_option(config->geometry.block_size).text, size_option(enough).text);
}

static const struct {
	const char *key;
	const char *reason; /* Follows "because". */
	void (*explain)(const struct channel_config *, const struct tally *, char *, size_t);
} causes[LOSS_CAUSES] = {
	[LOSS_RING_FULL] = { "ring_full", NULL, explain_full },
	[LOSS_TOO_LARGE] = { "too_large", NULL, explain_too_large },
	[LOSS_NO_MEMORY] = { "no_memory",
			     "a program could not get buffers for them. Lower --subbuf-size or "
			     "--num-subbuf, or make room in the run directory",
			     NULL },
	[LOSS_DAMAGED] = { "damaged",
			   "a program wrote over them or their description; a damaged stretch "
			   "counts as one",
			   NULL },
	[LOSS_OUTPUT] = { "output", "the trace could not be written", NULL },
};

/* Returns the sum. */
static uint64_t add_losses(json_t *by_cause, json_t *warnings, const struct channel_config *config,
			   const struct tally *tally)
{
	uint64_t sum = 0;

	for (int cause = 0; cause < LOSS_CAUSES; cause++) {
		const uint64_t count = tally->lost[cause];
		char reason[MAX_EVENT_NAME + 256];

		json_object_set_new(by_cause, causes[cause].key, json_integer((json_int_t)count));
		sum += count;
		if (!count)
			continue;
		if (causes[cause].explain)
			causes[cause].explain(config, tally, reason, sizeof(reason));
		warn_user(warnings, "%" PRIu64 " %s discarded in channel %s because %s.", count,
			  count == 1 ? "event was" : "events were", config->name,
			  causes[cause].explain ? reason : causes[cause].reason);
	}
	return sum;
}

static void explain_others(json_t *warnings, const struct channel_config *config,
			   const struct tally *tally)
{
	if (tally->overwritten_blocks)
		warn_user(warnings,
			  "%" PRIu64 " sub-buffers of channel %s were overwritten before they "
			  "could be written out. Raise --subbuf-size or --num-subbuf.",
			  tally->overwritten_blocks, config->name);
}

struct survey {
	const struct session *session;
	json_t *warnings;
	size_t problems;
	uint64_t unrecorded[MAX_CHANNELS];
};

static void count_app(void *context, const struct app *app)
{
	struct survey *survey = context;
	char problem[sizeof(app->header)];
	size_t index = 0;

	if (app_problem(app, problem, sizeof(problem)) && survey->problems++ < MAX_NOTES)
		warn_user(survey->warnings, "%s", problem);
	LIST_FOR_EACH(channel, survey->session->selection.channels)
		survey->unrecorded[index++] += app_unrecorded(app, channel->config.id);
}

static bool set_counts(json_t *object, uint64_t recorded, uint64_t lost)
{
	return !json_object_set_new(object, "recorded", json_integer((json_int_t)recorded)) &&
	       !json_object_set_new(object, "lost", json_integer((json_int_t)lost));
}

json_t *summary_of(struct request *request, struct session *session)
{
	AUTO_JSON json_t *summary = description_of(request, session);
	struct survey survey = { .session = session, .warnings = request->warnings };
	uint64_t recorded = 0, lost = 0;
	struct error error;
	size_t index = 0;
	bool lasting;

	if (session->was_started)
		apps_for_each(request->daemon->processes, count_app, &survey);
	for (size_t i = 0; i < MAX_NOTES && session->diagnosis.notes[i]; i++)
		warn_user(request->warnings, "%s", session->diagnosis.notes[i]);

	LIST_FOR_EACH(channel, session->selection.channels) {
		json_t *described = json_array_get(json_object_get(summary, "channels"), index);
		struct tally tally = recorder_tally(session->recorder, channel->config.id);
		AUTO_JSON json_t *by_cause = json_object();

		tally.lost[LOSS_NO_MEMORY] += channel->unrecorded + survey.unrecorded[index++];

		const uint64_t sum =
			add_losses(by_cause, request->warnings, &channel->config, &tally);
		explain_others(request->warnings, &channel->config, &tally);
		if (!set_counts(described, tally.recorded, sum) ||
		    json_object_update_new(described,
					   json_pack("{sO sI sI}", "lost_by_cause", by_cause,
						     "overwritten_blocks",
						     (json_int_t)tally.overwritten_blocks, "late",
						     (json_int_t)tally.late)))
			return NULL;
		recorded += tally.recorded;
		lost += sum;
	}
	if (recorder_output_error(session->recorder, &error, &lasting))
		warn_user(request->warnings, "The output %s: %s.",
			  lasting ? "is failing" : "failed for a while", error.message);
	return set_counts(summary, recorded, lost) ? json_incref(summary) : NULL;
}
