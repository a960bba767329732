/* Which folder of the output a new session gets. Any thread. */
#pragma once

#include "relay/identity.h"
#include "relay/store/tree.h"

bool layout_check(const struct session_identity *identity, struct error *error);

/* Whether `path` is the folder of an unfinished session or, with `or_holds`, has one in it. */
typedef bool layout_reserved(void *context, const char *path, bool or_holds);

/*
 * The path that LTTng would use, but with a neighbour for any part of it that would put the session
 * in or around something else. Makes nothing.
 */
bool layout_choose(int output, const struct session_identity *identity, bool group_by_session,
		   layout_reserved *reserved, void *context, char folder[TREE_FOLDER_SIZE],
		   struct error *error);
