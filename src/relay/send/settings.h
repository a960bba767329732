/* A spool's folder, its lock, and the file in it that says where its changes go. Any thread. */
#pragma once

#include "base/buffer.h"
#include "relay/send/sender.h"

struct settings {
	struct sender_options options; /* Its strings are in `text`. */
	struct buffer text;
};

/* Both return the folder, locked. The first makes it and its parents, for the caller alone. */
int spool_folder_make(const char *path, struct error *error);
int spool_folder_open(const char *path, struct error *error);
void spool_folder_remove(int folder, const char *path);

bool settings_write(int folder, const char *path, const struct sender_options *options,
		    struct error *error);
/* Free `text` afterwards, even if this fails. */
bool settings_read(int folder, const char *path, struct settings *settings, struct error *error);
