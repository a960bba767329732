#include "daemon/triggers/triggers.h"

#include "daemon/commands.h"
#include "daemon/listener.h"

void triggers_close(struct daemon *daemon)
{
	(void)daemon;
}
void listener_event(uint64_t session, const struct seen_event *event)
{
	(void)session, (void)event;
}
void listener_usage(const char *session, const char *channel, uint64_t used, uint64_t capacity)
{
	(void)session, (void)channel, (void)used, (void)capacity;
}
void listener_rotation(const char *session, uint64_t number, const char *path)
{
	(void)session, (void)number, (void)path;
}
void listener_consumed(const char *session, uint64_t bytes)
{
	(void)session, (void)bytes;
}

bool command_add_trigger(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'add-trigger' is not built yet");
}

bool command_remove_trigger(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'remove-trigger' is not built yet");
}

bool command_list_triggers(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'list-triggers' is not built yet");
}

bool command_watch(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'watch' is not built yet");
}
