/*
 * Saved sessions, in LTTng's XML format; docs/saving.md describes it. In memory a session is a
 * description, which is a `summary` of docs/protocol.md without its counts. One thread at a time.
 */
#pragma once

#include "base/buffer.h"
#include "control/client.h"

#define SAVED_SUFFIX ".lttng"

/* Appends the document for one description. */
bool saved_format(const json_t *session, struct buffer *document, struct error *error);

/*
 * Returns an array of the descriptions in a file. Each knows its `file` and `line`. One that furrow
 * cannot serve is there too, and saved_load() refuses it.
 */
json_t *saved_read(const char *path, struct error *error);

/* Returns an array of the paths of the saved files in a folder, in order. */
json_t *saved_list(const char *folder, struct error *error);

/* Gives a description another name, another output (an absolute path or a URL), or both. */
bool saved_override(json_t *session, const char *name, const char *output, struct error *error);

struct saved_loader {
	/* As control_call(). */
	json_t *(*send)(void *context, const char *command, json_t *arguments, struct error *error);
	void *context;
	/* An array, which gets those warnings of the replies that concern the user. */
	json_t *warnings;
	/* Whether to replace a session of the same name. */
	bool force;
};

/* Makes the whole session or nothing. It becomes the current one only if there is none. */
bool saved_load(const struct saved_loader *loader, const json_t *session, struct error *error);
