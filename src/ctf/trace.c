#include "ctf/trace.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"

enum {
	DIRECTORY_MODE = 0770,
	METADATA_MODE = 0640,
	MAX_NEIGHBOURS = 10000,
};

bool ctf_trace_init(struct ctf_trace *trace, struct ctf_metadata *metadata, const char *root,
		    const char *subpath)
{
	*trace = (struct ctf_trace){ .metadata = metadata };
	if (asprintf(&trace->wanted, "%s/%s", root, subpath) >= 0)
		return true;
	trace->wanted = NULL;
	return false;
}

void ctf_trace_free(struct ctf_trace *trace)
{
	free(trace->wanted);
	free(trace->path);
	*trace = (struct ctf_trace){ 0 };
}

static bool make_parents(const char *path, struct error *error)
{
	AUTO_FREE char *copy = strdup(path);

	if (!copy)
		return fail_memory(error);
	for (char *slash = strchr(copy + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(copy, DIRECTORY_MODE) && errno != EEXIST)
			return fail_errno(error, "cannot make the directory %s", copy);
		*slash = '/';
	}
	return true;
}

bool make_directories(const char *path, struct error *error)
{
	if (!make_parents(path, error))
		return false;
	if (mkdir(path, DIRECTORY_MODE) && errno != EEXIST)
		return fail_errno(error, "cannot make the directory %s", path);
	return true;
}

/* An earlier trace in the same place is never overwritten. */
static bool claim_directory(struct ctf_trace *trace, struct error *error)
{
	char path[PATH_MAX + 16];

	if (!make_parents(trace->wanted, error))
		return false;
	for (int i = 0; i < MAX_NEIGHBOURS; i++) {
		snprintf(path, sizeof(path), i ? "%s.%d" : "%s", trace->wanted, i);
		if (!mkdir(path, DIRECTORY_MODE)) {
			trace->path = strdup(path);
			return trace->path || fail_memory(error);
		}
		if (errno != EEXIST)
			break;
	}
	return fail_errno(error, "cannot make the directory %s", path);
}

bool ctf_trace_sync(struct ctf_trace *trace, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (trace->revision == trace->metadata->revision)
		return true;
	ctf_trace_recheck(trace);
	if (!trace->path && !claim_directory(trace, error))
		return false;
	ctf_metadata_render(trace->metadata, &text);
	if (text.failed)
		return fail_memory(error);

	AUTO_CLOSE int directory = os_open_directory(AT_FDCWD, trace->path);
	if (directory < 0 ||
	    !os_replace_file(directory, "metadata", text.data, text.size, METADATA_MODE))
		return fail_errno(error, "cannot write %s/metadata", trace->path);
	trace->revision = trace->metadata->revision;
	return true;
}

void ctf_trace_recheck(struct ctf_trace *trace)
{
	if (trace->path && access(trace->path, F_OK) && errno == ENOENT)
		free(TAKE(trace->path, NULL));
	trace->revision = 0;
}
