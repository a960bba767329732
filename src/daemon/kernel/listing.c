#include "daemon/kernel/listing.h"

#include "daemon/kernel/rules.h"
#include "kernel/feed.h"

struct kernel_listing {
	enum kernel_rule_type type;
	json_t *events;
	bool failed;
};

static bool list_name(void *context, const char *name)
{
	struct kernel_listing *listing = context;

	listing->failed |= json_array_append_new(
		listing->events, json_pack("{so ss}", "name", json_text(name), "type",
					   kernel_rule_type_names[listing->type]));
	return !listing->failed;
}

bool kernel_request_list(struct request *request, struct error *error)
{
	AUTO_JSON json_t *events = json_array();
	bool syscalls = false, listed;

	if (!request_flag(request, "syscalls", &syscalls, error))
		return false;

	struct kernel_listing listing = { syscalls ? KERNEL_SYSCALL : KERNEL_TRACEPOINT, events,
					  false };
	UNLOCKED(request->daemon, listed = kernel_list(listing.type, list_name, &listing, error));
	if (listing.failed)
		return fail_memory(error);
	return listed && request_answer(request, "events", json_incref(events), error);
}
