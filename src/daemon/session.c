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

void session_free(struct session *session)
{
	LIST_FOR_EACH(outlet, session->sending_ended ? recorder_outlets(session->recorder) : NULL)
		outlet_let_go(outlet);
	if (session->recorder)
		recorder_free(session->recorder);
	selection_free(&session->selection);
	diagnosis_free(&session->diagnosis);
	free(session->snapshot_output.path);
	json_decref(session->snapshot_output.network);
	json_decref(session->network);
	free(session->output);
	free(session->shm_path);
	free(session);
}
