#include "daemon/diagnosis/empty.h"

#include "base/util.h"
#include "daemon/diagnosis/elsewhere.h"
#include "daemon/reply.h"

struct overview {
	bool enabled_rule;
	bool other_rule;       /* An enabled one that is not for libfurrow's own events. */
	bool disabled_channel; /* With an enabled rule. */
	bool matched;
	bool filtered; /* One of those that matched. */
};

static struct overview overview_of(const struct selection *selection)
{
	struct overview overview = { 0 };

	FOR_EACH_CHANNEL_OF(channel, selection, false)
		LIST_FOR_EACH(rule, channel->rules) {
			const bool matched = rule->finding.wants_others;

			overview.enabled_rule |= rule->enabled && channel->enabled;
			overview.other_rule |=
				rule->enabled && channel->enabled && !names_own_events(rule);
			overview.disabled_channel |= rule->enabled && !channel->enabled;
			overview.matched |= matched;
			overview.filtered |= matched && rule->program.size;
		}
	return overview;
}

static const char *cause_of(const struct diagnosis *diagnosis, struct overview overview)
{
	if (!diagnosis->saw_program)
		return "no instrumented program ran with this daemon while it was active";
	if (!diagnosis->saw_tracked)
		return "instrumented programs ran, but it tracks none of them ('furrow track')";
	if (overview.filtered)
		return "instrumented programs ran, but the filter rejected every event, or they "
		       "reached no matching tracepoint while it was active";
	if (overview.matched)
		return "instrumented programs ran, but reached no matching tracepoint while it was "
		       "active";
	if (diagnosis->saw_unreadable)
		return "instrumented programs ran, but no rule matched an event that they reached";
	return "instrumented programs ran, but no rule could record any of their events";
}

void explain_empty(json_t *warnings, const struct daemon *daemon, struct session *session,
		   bool own_events)
{
	const struct overview overview = overview_of(&session->selection);
	const char *verb = session->active ? "has recorded nothing so far" : "recorded nothing";
	struct diagnosis *diagnosis = &session->diagnosis;

	if (own_events && !overview.other_rule)
		return;
	if (!overview.enabled_rule) {
		warn_user(
			warnings, "Session %s %s: %s.", session->name, verb,
			overview.disabled_channel
				? "its rules are in disabled channels; see 'furrow enable-channel'"
				: "it has no enabled rule; see 'furrow enable-event'");
		return;
	}
	warn_user(warnings,
		  "Session %s %s%s: %s. 'furrow doctor PID' or 'furrow doctor PROGRAM' says why a "
		  "program is or is not traced.",
		  session->name, verb, own_events ? ", apart from descriptions of processes" : "",
		  cause_of(diagnosis, overview));
	if (overview.matched)
		return;
	if (diagnosis->watching && !diagnosis->saw_program && !diagnosis->elsewhere)
		diagnosis->elsewhere = elsewhere_search(daemon->rundir, diagnosis->first_started);
	if (diagnosis->elsewhere)
		warn_user(warnings, "%s", diagnosis->elsewhere);
}
