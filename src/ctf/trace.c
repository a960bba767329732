#include "ctf/trace.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"

enum {
	METADATA_MODE = 0640,
	MAX_METADATA = 1 << 30,
};

bool ctf_trace_init(struct ctf_trace *trace, struct ctf_metadata *metadata,
		    struct ctf_folder *parent, const char *subpath)
{
	*trace = (struct ctf_trace){ .metadata = metadata };
	return ctf_folder_init(&trace->folder, parent, "%s", subpath);
}

void ctf_trace_free(struct ctf_trace *trace)
{
	ctf_folder_free(&trace->folder);
}

bool ctf_trace_sync(struct ctf_trace *trace, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (trace->revision == trace->metadata->revision)
		return true;
	if (!ctf_folder_make(&trace->folder, error))
		return false;
	ctf_metadata_render(trace->metadata, &text);
	if (text.failed)
		return fail_memory(error);

	AUTO_CLOSE int directory = os_open_directory(AT_FDCWD, trace->folder.path);
	if (directory < 0 ||
	    !os_replace_file(directory, "metadata", text.data, text.size, METADATA_MODE))
		return fail_errno(error, "cannot write %s/metadata", trace->folder.path);

	struct ctf_sink *sink = trace->folder.sink;
	if (sink && !sink->metadata(sink, trace->folder.path, text.data, text.size, error))
		return false;
	trace->revision = trace->metadata->revision;
	return true;
}

void ctf_trace_commit(struct ctf_trace *trace)
{
	if (trace->folder.sink)
		trace->folder.sink->commit(trace->folder.sink);
}

void ctf_trace_seal(struct ctf_trace *trace)
{
	if (trace->folder.sink && trace->folder.path && trace->folder.parent->path)
		trace->folder.sink->seal(trace->folder.sink, trace->folder.path);
}

void ctf_trace_forget(struct ctf_trace *trace)
{
	ctf_folder_forget(&trace->folder);
	trace->revision = 0;
}

bool ctf_trace_resume(struct ctf_trace *trace, const char *path)
{
	AUTO_CLOSE int directory = os_open_directory(AT_FDCWD, path);
	AUTO_CLOSE int fd = directory < 0 ? -1 : os_open_regular(directory, "metadata", O_RDONLY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || status.st_size > MAX_METADATA)
		return false;

	AUTO_FREE char *text = calloc(1, (size_t)status.st_size + 1);
	AUTO_FREE char *copy = strdup(path);
	if (!text || !copy || pread(fd, text, (size_t)status.st_size, 0) != status.st_size ||
	    !ctf_metadata_resume(trace->metadata, text))
		return false;
	trace->folder.path = TAKE(copy, NULL);
	/* A kill may have come between the local copy and the sink's. */
	trace->revision = trace->folder.sink ? 0 : trace->metadata->revision;
	return true;
}
