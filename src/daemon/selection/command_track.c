/* Which processes a session records. */
#include <inttypes.h>
#include <string.h>

#include "base/util.h"
#include "daemon/commands.h"
#include "daemon/diagnosis/survey.h"

struct track_change {
	const char *name; /* Of the attribute. */
	struct tracker *tracker;
	bool children;	      /* What `kernel_children` is to be. */
	struct tracker given; /* Not limited for "all". */
};

static void sort_out(struct tracker *tracker)
{
	size_t kept = 0;

	qsort(tracker->values, tracker->count, sizeof(*tracker->values), tracker_compare_values);
	for (size_t i = 0; i < tracker->count; i++)
		if (!kept || tracker->values[kept - 1] != tracker->values[i])
			tracker->values[kept++] = tracker->values[i];
	tracker->count = kept;
}

static bool find_tracker(const struct request *request, struct track_change *change,
			 struct error *error)
{
	struct selection *selection = &request->session->selection;
	const bool kernel = request_is_kernel(request);
	const char *const *names = kernel ? kernel_attribute_names : track_attribute_names;

	if (!request_required_text(request, "attribute", &change->name, error))
		return false;
	for (int i = 0; i < (kernel ? KERNEL_ATTRIBUTES : TRACK_ATTRIBUTES); i++)
		if (!strcmp(change->name, names[i])) {
			change->tracker =
				kernel ? &selection->kernel_trackers[i] : &selection->trackers[i];
			return true;
		}
	fail(error, "usage", "processes are tracked by %s, not by '%.100s'",
	     kernel ? "pid, vpid, uid, vuid, gid or vgid" : "vpid, vuid or vgid", change->name);
	return false;
}

static bool is_about_pids(const struct track_change *change)
{
	return !strcmp(change->name, "pid") || !strcmp(change->name, "vpid");
}

/* Descendants are followed from the time that is asked for, until all pids come or go. */
static bool read_children(const struct request *request, struct track_change *change, bool adding,
			  struct error *error)
{
	const bool kernel_pids = request_is_kernel(request) && is_about_pids(change);

	if (!request_flag(request, "children", &change->children, error))
		return false;
	if (change->children && !(kernel_pids && adding && change->given.limited))
		return fail(error, "usage", "'children' is for tracking given pids in the kernel");
	if (!kernel_pids || change->given.limited)
		change->children |= request->session->selection.kernel_children;
	return true;
}

static bool read_change(const struct request *request, struct track_change *change,
			struct error *error)
{
	const json_t *values = json_object_get(request->arguments, "values");
	const size_t count = json_array_size(values);
	bool all = false;

	if (!find_tracker(request, change, error) || !request_flag(request, "all", &all, error))
		return false;
	if (all == (count > 0))
		return fail(error, "usage", "give either 'values', a list of numbers, or 'all'");
	if (all)
		return true;

	const json_int_t most = is_about_pids(change) ? INT32_MAX : UINT32_MAX - 1;
	change->given = (struct tracker){ true, count, calloc(count, sizeof(uint32_t)) };
	if (!change->given.values)
		return fail_memory(error);
	for (size_t i = 0; i < count; i++) {
		const json_t *value = json_array_get(values, i);

		if (!json_is_integer(value) || json_integer_value(value) < 0 ||
		    json_integer_value(value) > most)
			return fail(error, "usage", "a %s is a whole number from 0 to %lld",
				    change->name, (long long)most);
		change->given.values[i] = (uint32_t)json_integer_value(value);
	}
	sort_out(&change->given);
	return true;
}

/* Values that are as they should be are refused if there are no others, and else mentioned. */
static bool check_idle(struct request *request, const struct track_change *change, bool adding,
		       struct error *error)
{
	const struct tracker *now = change->tracker;
	const char *name = change->name;
	const char *state = adding ? "already tracked" : "not tracked";
	uint32_t first = 0;
	size_t idle = 0;

	if (!now->limited)
		return adding || fail(error, "not-tracked",
				      "session %s tracks every %s, and cannot leave one out; track "
				      "those that you want, or use a filter such as '$ctx.%s != "
				      "%" PRIu32 "'",
				      request->session->name, name, name, change->given.values[0]);
	for (size_t i = 0; i < change->given.count; i++)
		if (tracker_accepts(now, change->given.values[i]) == adding && !idle++)
			first = change->given.values[i];
	if (idle == change->given.count)
		return fail(error, adding ? "already-tracked" : "not-tracked",
			    "%s %" PRIu32 " is %s", name, first, state);
	if (idle)
		warn_user(request->warnings, "The %s %" PRIu32 "%s %s.", name, first,
			  idle > 1 ? " and others were" : " was", state);
	return true;
}

static bool combine(const struct tracker *now, const struct tracker *given, bool adding,
		    struct tracker *next, struct error *error)
{
	next->values = calloc(now->count + given->count + 1, sizeof(*next->values));
	if (!next->values)
		return fail_memory(error);
	for (size_t i = 0; i < now->count; i++)
		if (!tracker_accepts(given, now->values[i]))
			next->values[next->count++] = now->values[i];
	for (size_t i = 0; adding && i < given->count; i++)
		next->values[next->count++] = given->values[i];
	sort_out(next);
	return next->count <= MAX_TRACKED ||
	       fail(error, "usage", "a session tracks at most %d values of a kind", MAX_TRACKED);
}

static bool apply(struct request *request, const struct track_change *change, bool adding,
		  struct error *error)
{
	struct selection *selection = &request->session->selection;
	const bool children = selection->kernel_children;
	struct tracker *tracker = change->tracker;
	struct tracker other = { .limited = change->given.limited || !adding };
	bool done =
		!change->given.limited || (check_idle(request, change, adding, error) &&
					   combine(tracker, &change->given, adding, &other, error));

	if (done) {
		survey_before_narrowing(request->daemon, request->session);
		other = TAKE(*tracker, other);
		selection->kernel_children = change->children;
		done = request_publish(request, error);
		if (!done) {
			other = TAKE(*tracker, other);
			selection->kernel_children = children;
		}
	}
	free(other.values);
	return done;
}

static bool run(struct request *request, bool adding, struct error *error)
{
	struct track_change change = { 0 };
	const bool done = read_change(request, &change, error) &&
			  read_children(request, &change, adding, error) &&
			  apply(request, &change, adding, error);

	free(change.given.values);
	return done;
}

bool command_track(struct request *request, struct error *error)
{
	return run(request, true, error);
}

bool command_untrack(struct request *request, struct error *error)
{
	return run(request, false, error);
}
