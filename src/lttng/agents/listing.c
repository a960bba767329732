#include "lttng/agents/listing.h"

#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"
#include "lttng/agents/service.h"

enum {
	/* Keeps a reply to some tens of megabytes. */
	MAX_LISTED = 100000
};

static json_t *describe_loggers(const struct buffer *names, size_t *listed)
{
	AUTO_JSON json_t *events = json_array();

	for (size_t at = 0; at < names->size && *listed < MAX_LISTED; ++*listed) {
		const char *name = names->data + at;

		/* The last may have been cut short. */
		at += strlen(name) + 1;
		if (at <= names->size &&
		    json_array_append_new(events, json_pack("{so sn s[]}", "name", json_text(name),
							    "level", "fields")))
			return NULL;
	}
	return json_incref(events);
}

static json_t *describe_process(const struct peer *peer, size_t *listed)
{
	char path[32], name[32];

	snprintf(path, sizeof(path), "/proc/%u/comm", peer->pid);
	if (!os_read_text(path, name, sizeof(name)))
		*name = '\0';
	name[strcspn(name, "\n")] = '\0';
	return json_pack("{sI sI so so}", "pid", (json_int_t)peer->pid, "uid",
			 (json_int_t)peer->uid, "name", json_text(name), "events",
			 describe_loggers(&peer->loggers, listed));
}

bool list_loggers(struct request *request, const struct domain *domain, struct error *error)
{
	AUTO_JSON json_t *processes = json_array();
	size_t listed = 0, incomplete = 0;

	if (!service_open(request->daemon, error))
		return false;
	LIST_FOR_EACH(peer, service_peers())
		peer->list_wanted |= peer->domain == domain;
	service_settle(request);
	LIST_FOR_EACH(peer, service_peers()) {
		if (peer->domain != domain)
			continue;
		if (json_array_append_new(processes, describe_process(peer, &listed)))
			return fail_memory(error);
		incomplete += peer->list_wanted || peer->loggers_cut || listed == MAX_LISTED;
	}
	if (incomplete)
		warn_user(
			request->warnings,
			"Loggers may be missing for %zu of the processes: they did not answer, or "
			"have too many.",
			incomplete);
	return request_answer(request, "processes", json_incref(processes), error);
}
