/* Snapshots of flight recorders, and where they go. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/units.h"
#include "base/util.h"
#include "daemon/commands.h"
#include "daemon/network/network.h"

/* Room for the metadata of a few events, and a packet. */
enum {
	SMALLEST_SNAPSHOT = 8 << 10
};

/* What a request may say about an output. */
struct wishes {
	const char *name;
	const char *path;
	json_t *network;
	uint64_t max_size;
};

#define AUTO_WISHES __attribute__((cleanup(wishes_free)))

static void wishes_free(struct wishes *wishes)
{
	json_decref(wishes->network);
}

static bool check_keeps_events(const struct session *session, struct error *error)
{
	return !session->output ||
	       fail(error, "not-snapshot",
		    "session %s writes all its events out; only one created with --snapshot takes "
		    "snapshots",
		    session->name);
}

/* Replaces those that the request has, and checks them all. */
static bool read_wishes(struct request *request, struct wishes *wishes, struct error *error)
{
	const char *path = NULL;
	json_t *network;

	if (!request_text(request, "output", &path, error) ||
	    !destination_read(request, false, &network, error))
		return false;
	if (path || network) {
		wishes->path = path;
		json_decref(TAKE(wishes->network, network));
	}
	if (!request_text(request, "name", &wishes->name, error) ||
	    !request_number(request, "max_size", &wishes->max_size, error) ||
	    !check_name("snapshot", wishes->name, MAX_CHANNEL_NAME, "/", error))
		return false;
	if (!wishes->path && !wishes->network)
		return fail(error, "no-output",
			    "session %s has nowhere to put snapshots; give a path, or use "
			    "'snapshot add-output'",
			    request->session->name);
	if (wishes->max_size && wishes->max_size < SMALLEST_SNAPSHOT)
		return fail(error, "usage", "a snapshot needs a --max-size of at least %s",
			    size_option(SMALLEST_SNAPSHOT).text);
	return wishes->network || request_output(request, wishes->path, error);
}

static struct wishes wishes_of_session(const struct session *session)
{
	const struct snapshot_output *saved = &session->snapshot_output;

	return (struct wishes){ saved->id ? saved->name : "snapshot", saved->path,
				json_incref(saved->network), saved->max_size };
}

bool command_snapshot_check(struct request *request, struct error *error)
{
	AUTO_WISHES struct wishes wishes = wishes_of_session(request->session);

	return read_wishes(request, &wishes, error);
}

bool command_snapshot_record(struct request *request, struct error *error)
{
	struct session *session = request->session;
	AUTO_WISHES struct wishes wishes = wishes_of_session(session);
	const time_t now = time(NULL);
	char path[PATH_MAX], date[32] = "";
	struct outlet *outlet = NULL;
	uint64_t recorded;
	struct tm local;
	bool taken;

	if (!check_keeps_events(session, error) || !request_was_started(request, error) ||
	    !read_wishes(request, &wishes, error))
		return false;
	/* Waiting for the relay first would let the events be overwritten. */
	if (wishes.network &&
	    !(outlet = network_for_snapshots(request, session, wishes.network, false, error)))
		return false;
	if (localtime_r(&now, &local))
		strftime(date, sizeof(date), "%Y%m%d-%H%M%S", &local);
	snprintf(path, sizeof(path), "%s%s%s-%s-%u", wishes.path ?: "", outlet ? "" : "/",
		 wishes.name, date, session->snapshot_count++);
	/* A name that a new daemon used again would replace a snapshot on the relay. */
	if (outlet)
		request_store(request);
	UNLOCKED(request->daemon, taken = recorder_snapshot(session->recorder, outlet, path,
							    wishes.max_size, &recorded, error));
	if (taken && !recorded)
		warn_user(request->warnings, "The snapshot holds no event%s.",
			  wishes.max_size ? ": there was none, or none that fits in --max-size"
					  : "; 'status' may say why");
	if (taken && outlet) {
		network_wait(request, outlet);
		network_warn(request, outlet);
	}
	return taken && network_answer_path(request, wishes.network, path, error) &&
	       request_answer(request, "recorded", json_integer((json_int_t)recorded), error);
}

bool command_snapshot_add_output(struct request *request, struct error *error)
{
	struct session *session = request->session;
	struct snapshot_output *output = &session->snapshot_output;
	char name[32];
	AUTO_WISHES struct wishes wishes = { .name = name };

	snprintf(name, sizeof(name), "snapshot-%u", session->snapshot_outputs_added + 1);
	if (!check_keeps_events(session, error))
		return false;
	if (output->id)
		return fail(error, "output-exists",
			    "session %s already has the snapshot output %s; remove it with "
			    "'snapshot del-output %u'",
			    session->name, output->name, output->id);
	if (!read_wishes(request, &wishes, error))
		return false;
	if (wishes.network && !network_for_snapshots(request, session, wishes.network, true, error))
		return false;
	if (wishes.path && !(output->path = strdup(wishes.path)))
		return fail_memory(error);
	output->network = TAKE(wishes.network, NULL);
	output->id = ++session->snapshot_outputs_added;
	output->max_size = wishes.max_size;
	snprintf(output->name, sizeof(output->name), "%s", wishes.name);
	return request_answer(request, "snapshot_output", snapshot_output_describe(output), error);
}

bool command_snapshot_del_output(struct request *request, struct error *error)
{
	struct snapshot_output *output = &request->session->snapshot_output;
	const char *name = "";
	uint64_t id = 0;

	if (!request_number(request, "id", &id, error) ||
	    !request_text(request, "name", &name, error) ||
	    !check_keeps_events(request->session, error))
		return false;
	if (!output->id || (id != output->id && strcmp(name, output->name) != 0))
		return fail(error, "no-output", "session %s has no such snapshot output",
			    request->session->name);
	if (!request_answer(request, "snapshot_output", snapshot_output_describe(output), error))
		return false;
	free(output->path);
	json_decref(output->network);
	*output = (struct snapshot_output){ 0 };
	return true;
}
