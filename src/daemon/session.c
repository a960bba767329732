#include "daemon/session.h"

#include <ctype.h>
#include <string.h>

#include "base/util.h"

bool check_name(const char *what, const char *name, size_t longest, const char *forbidden,
		struct error *error)
{
	if (!*name || *name == '.')
		return fail(error, "usage", "a %s's name cannot be empty or start with a dot",
			    what);
	if (strlen(name) > longest)
		return fail(error, "usage", "a %s's name has at most %zu bytes", what, longest);
	for (const char *c = name; *c; c++) {
		if (iscntrl((unsigned char)*c))
			return fail(error, "usage", "a %s's name cannot have a control character",
				    what);
		if (strchr(forbidden, *c))
			return fail(error, "usage", "a %s's name cannot have '%c' in it", what, *c);
	}
	return true;
}

struct channel *session_channel(const struct session *session, const char *name)
{
	LIST_FOR_EACH(channel, session->channels)
		if (!strcmp(channel->config.name, name))
			return channel;
	return NULL;
}

void session_note(struct session *session, const char *note)
{
	for (size_t i = 0; i < MAX_NOTES; i++)
		if (!session->notes[i]) {
			session->notes[i] = strdup(note);
			return;
		}
}

void channel_free(struct channel *channel)
{
	while (channel->rules)
		free(TAKE(channel->rules, channel->rules->next));
	free(channel);
}

void session_free(struct session *session)
{
	if (session->recorder)
		recorder_free(session->recorder);
	while (session->channels)
		channel_free(TAKE(session->channels, session->channels->next));
	for (size_t i = 0; i < MAX_NOTES; i++)
		free(session->notes[i]);
	free(session->output);
	free(session);
}
