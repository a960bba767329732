#include "daemon/network/network.h"

#include <inttypes.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"
#include "daemon/network/claims.h"
#include "daemon/store.h"

enum {
	PATIENCE_MS = 5000,
	/* A relay that is told to end at the same moment must not hold the daemon up for long. */
	LAST_FLUSH_MS = 3000,
	MAX_DESTINATIONS = 16,
};

static const char *url_of(const struct outlet *outlet)
{
	return member_text(outlet->destination, "url");
}

static const char *cause_of(const struct sender_status *status)
{
	return status->cause.code ? status->cause.message : "the relay has not answered yet";
}

static bool probe_relay(struct request *request, struct outlet *outlet, struct error *error)
{
	struct sender_status status;

	if (sender_connect(outlet->sender, PATIENCE_MS, &status))
		return true;
	*error = status.cause;
	if (strcmp(status.cause.code, "unreachable") != 0)
		return false;
	warn_user(request->warnings,
		  "The relay at %s cannot be reached: %s. Events wait in %s until it can.",
		  url_of(outlet), cause_of(&status), outlet->spool);
	return true;
}

static bool open_unlocked(struct request *request, const struct session *session,
			  struct outlet *outlet, bool probe, struct error *error)
{
	const bool created = credentials_assume(&session->owner, error) &&
			     outlet_create_spool(outlet, session->name, session->created, error);
	struct error cause;

	credentials_restore();
	if (created && !claims_add(request->daemon, session, outlet, &cause))
		warn_user(request->warnings,
			  "What is unsent when this daemon ends will stay in %s: %s.",
			  outlet->spool, cause.message);
	if (created && (!probe || probe_relay(request, outlet, error)))
		return true;
	network_discard(session, outlet);
	return false;
}

struct outlet *network_open(struct request *request, const struct session *session,
			    const json_t *destination, uint64_t id, bool probe, struct error *error)
{
	struct outlet *outlet = outlet_new(destination, id);
	bool opened;

	if (!outlet) {
		fail_memory(error);
		return NULL;
	}
	UNLOCKED(request->daemon, opened = open_unlocked(request, session, outlet, probe, error));
	return opened ? outlet : NULL;
}

void network_discard(const struct session *session, struct outlet *outlet)
{
	struct error error;

	if (!credentials_assume(&session->owner, &error)) {
		outlet_free(outlet);
		return;
	}

	const uint64_t id = outlet->id;
	outlet_discard(outlet);
	credentials_restore();
	claims_remove(id);
}

struct outlet *network_for_snapshots(struct request *request, struct session *session,
				     const json_t *destination, bool probe, struct error *error)
{
	size_t count = 0;

	LIST_FOR_EACH(outlet, recorder_outlets(session->recorder)) {
		if (outlet->sender && json_equal(outlet->destination, destination))
			return outlet;
		count++;
	}
	if (count >= MAX_DESTINATIONS) {
		fail(error, "usage", "a session sends snapshots to at most %d destinations",
		     MAX_DESTINATIONS);
		return NULL;
	}

	struct outlet *outlet =
		network_open(request, session, destination, os_unique_id(), probe, error);
	if (outlet)
		recorder_add_outlet(session->recorder, outlet);
	return outlet;
}

static void wait_unlocked(struct outlet *first, const struct outlet *only)
{
	const uint64_t deadline = os_monotonic_ns() + PATIENCE_MS * NS_PER_MS;
	struct sender_status status;

	LIST_FOR_EACH(outlet, first) {
		const uint64_t now = os_monotonic_ns();

		/* Even with no time left, each is told to try at once. */
		if (!only || outlet == only)
			outlet->settled = outlet_flush(
				outlet,
				now < deadline ? (int)((deadline - now) / NS_PER_MS) + 1 : 1,
				&status);
	}
}

void network_wait(struct request *request, const struct outlet *only)
{
	struct outlet *first = recorder_outlets(request->session->recorder);

	/* Nobody would hear a trigger's warning, and its next action must not wait. */
	if (first && request->client->fd >= 0)
		UNLOCKED(request->daemon, wait_unlocked(first, only));
}

static void warn_of_outlet(struct request *request, struct outlet *outlet)
{
	const char *session = request->session->name;
	struct sender_status status;

	if (outlet_flush(outlet, 0, &status) || outlet->settled)
		status.unsent = 0;
	if (!outlet->sender && status.cause.code)
		warn_user(request->warnings, "Session %s cannot send to %s: %s.", session,
			  url_of(outlet), status.cause.message);
	if (status.forgotten)
		warn_user(request->warnings,
			  "The relay at %s no longer had the first %" PRIu64
			  " bytes of session %s: it is another relay, or its output was replaced. "
			  "The rest is in a new folder there, without the events in those bytes.",
			  url_of(outlet), status.forgotten, session);
	if (!status.unsent)
		return;
	/* The warning says it too, so the reply is of use without this. */
	json_object_set_new(request->reply, "unsent", json_integer((json_int_t)status.unsent));
	warn_user(request->warnings,
		  "%" PRIu64 " bytes of session %s are still unsent to %s: %s. "
		  "They wait in the spool %s, and the daemon keeps trying.",
		  status.unsent, session, url_of(outlet), cause_of(&status), outlet->spool);
}

void network_warn(struct request *request, const struct outlet *only)
{
	LIST_FOR_EACH(outlet, recorder_outlets(request->session->recorder))
		if (!only || outlet == only)
			warn_of_outlet(request, outlet);
}

void network_end(struct daemon *daemon, struct session *session)
{
	struct error error;

	if (!recorder_outlets(session->recorder))
		return;
	store_remove_session(session);
	/* If the thread is stuck, the next daemon finds the spool by its claim. */
	UNLOCKED(daemon, session->sending_ended = recorder_end_outlets(session->recorder, &error));
}

bool network_answer_path(struct request *request, const json_t *destination, const char *path,
			 struct error *error)
{
	return request_answer(request, "path", json_string(path), error) &&
	       (!destination ||
		(request_answer(request, "url", json_string(member_text(destination, "url")),
				error) &&
		 request_answer(request, "data_url",
				json_deep_copy(json_object_get(destination, "data_url")), error)));
}

json_t *network_describe(const struct session *session)
{
	const json_t *destination =
		session->snapshot ? session->snapshot_output.network : session->network;
	struct sender_status status = { 0 };

	if (!destination)
		return json_null();
	LIST_FOR_EACH(outlet, recorder_outlets(session->recorder))
		if (json_equal(outlet->destination, destination))
			outlet_flush(outlet, 0, &status);

	AUTO_JSON json_t *network = json_deep_copy(destination);
	return json_object_update_new(
		       network,
		       json_pack("{sb sI so}", "connected", status.connected, "unsent",
				 (json_int_t)status.unsent, "error",
				 status.cause.code ? json_text(status.cause.message) : json_null()))
		       ? NULL
		       : json_incref(network);
}

static void warn_of_sender(void *warnings, const char *session, const char *url,
			   const struct sender_status *status)
{
	warn_user(warnings,
		  "Session %s is destroyed, but %" PRIu64
		  " bytes of it are still unsent to %s: %s.",
		  session, status->unsent, url, cause_of(status));
}

void network_warn_of_background(struct request *request)
{
	if (request_may_control(request, geteuid()))
		senders_in_background(warn_of_sender, request->warnings);
}

void network_finish(void)
{
	senders_finish(LAST_FLUSH_MS);
	claims_sweep();
}
