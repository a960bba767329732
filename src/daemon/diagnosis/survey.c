#include "daemon/diagnosis/survey.h"

#include "base/util.h"
#include "daemon/diagnosis/manifest.h"
#include "daemon/diagnosis/unmatched.h"

static bool is_tracked(const struct selection *selection, const struct app *app)
{
	return tracker_accepts(&selection->trackers[TRACK_VPID], (uint32_t)app->header.pid) &&
	       tracker_accepts(&selection->trackers[TRACK_VUID], app->uid) &&
	       tracker_accepts(&selection->trackers[TRACK_VGID], app->gid);
}

static bool is_open(const struct channel *channel, const struct rule *rule)
{
	return !rule->kernel && channel->enabled && rule->enabled &&
	       !finding_is_final(&rule->finding, rule);
}

static bool any_open(const struct selection *selection)
{
	LIST_FOR_EACH(channel, selection->channels)
		LIST_FOR_EACH(rule, channel->rules)
			if (is_open(channel, rule))
				return true;
	return false;
}

struct pass {
	struct selection *selection;
	bool tracked;
};

static void consider_class(void *context, const struct class_description *class)
{
	const struct pass *pass = context;
	size_t unmatched = 0;

	LIST_FOR_EACH(channel, pass->selection->channels)
		LIST_FOR_EACH(rule, channel->rules)
			if (is_open(channel, rule))
				finding_consider(&rule->finding, rule, class, pass->tracked,
						 rule->finding.reach == REACH_NONE &&
							 unmatched++ < MAX_EXPLAINED_RULES);
}

void survey_app(struct session *session, const struct app *app)
{
	struct diagnosis *diagnosis = &session->diagnosis;

	if (!diagnosis->watching || !app->header.magic.kind)
		return;

	struct pass pass = { &session->selection, is_tracked(&session->selection, app) };
	diagnosis->saw_program = true;
	diagnosis->saw_tracked |= pass.tracked;
	if (!any_open(&session->selection))
		return;

	struct manifest_reader reader = manifest_begin(app);
	while (manifest_next(&reader))
		if (!known_tables_add(&diagnosis->known, reader.hash + pass.tracked) &&
		    !manifest_for_each_class(&reader, consider_class, &pass))
			diagnosis->saw_unreadable = true;
	diagnosis->saw_unreadable |= !manifest_was_whole(&reader);
}

void survey_before_widening(struct daemon *daemon, struct session *session)
{
	if (session->diagnosis.watching)
		apps_sweep(daemon);
	known_tables_forget(&session->diagnosis.known);
}

static void visit_app(void *session, const struct app *app)
{
	survey_app(session, app);
}

void survey_before_narrowing(struct daemon *daemon, struct session *session)
{
	if (!session->diagnosis.watching)
		return;
	apps_sweep(daemon);
	apps_for_each(daemon->processes, visit_app, session);
}

struct trial {
	const struct session *session;
	const struct rule *rule;
	struct finding finding;
	struct known_tables known;
};

static void try_class(void *context, const struct class_description *class)
{
	struct trial *trial = context;

	finding_consider(&trial->finding, trial->rule, class, true, false);
}

static void try_app(void *context, const struct app *app)
{
	struct trial *trial = context;

	if (!app->alive || !is_tracked(&trial->session->selection, app))
		return;
	for (struct manifest_reader reader = manifest_begin(app); manifest_next(&reader);)
		if (reader.loaded && !known_tables_add(&trial->known, reader.hash))
			manifest_for_each_class(&reader, try_class, trial);
}

void survey_check_filter(struct request *request, const struct rule *rule)
{
	struct trial trial = { .session = request->session, .rule = rule };

	if (!rule->filter)
		return;
	/* The command has the session to itself, and only findings change under others. */
	UNLOCKED(request->daemon, apps_for_each(request->daemon->processes, try_app, &trial));
	explain_misfits(request->warnings, rule, &trial.finding);
	finding_free(&trial.finding);
	known_tables_forget(&trial.known);
}
