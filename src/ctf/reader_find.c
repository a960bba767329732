/* Finds the traces under some folders, lists their stream files and parses their metadata. */
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>

#include "base/util.h"
#include "ctf/reader_parts.h"
#include "ctf/repair_memory.h"

#define METADATA "metadata"

enum {
	MAX_FOLDER_DEPTH = 64
};

struct search {
	struct ctf_reader *reader;
	void *visited, *by_uuid; /* Trees of search.h. */
	struct buffer traces, files;
	struct error first_refusal;
	size_t refusals;
};

struct place {
	uint64_t device, inode;
};

static int compare_places(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct place));
}

static int compare_uuids(const void *a, const void *b)
{
	const struct reader_trace *left = a, *right = b;

	return memcmp(left->schema.uuid, right->schema.uuid, TSDL_UUID_SIZE);
}

/* The first refusal is held back, because it is the error if nothing can be read. */
static bool refuse(struct search *search, const struct error *cause)
{
	if (search->refusals++)
		reader_remark(search->reader, "%s", cause->message);
	else
		search->first_refusal = *cause;
	return strcmp(cause->code, "no-memory") != 0;
}

static bool refuse_unreadable(struct search *search, const char *path)
{
	struct error cause;

	fail_errno(&cause, "cannot read %s", path);
	return refuse(search, &cause);
}

static bool parse_metadata(struct ctf_reader *reader, const char *path, struct tsdl *schema,
			   struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO_BUFFER struct buffer file = { 0 }, text = { 0 };
	struct repair_tally tally = { 0 };
	struct error cause;

	for (ssize_t got = 1; got && file.size <= REPAIR_MAX_METADATA; file.size += got) {
		if (!buffer_reserve(&file, 64 * KIB))
			return fail_memory(error);
		got = fd < 0 ? -1 : read(fd, file.data + file.size, 64 * KIB);
		if (got < 0)
			return fail_errno(error, "cannot read %s", path);
	}
	if (!repair_metadata((struct repair_bytes){ (const uint8_t *)file.data, file.size }, schema,
			     &text, &tally, &cause))
		return fail(error, cause.code, "cannot understand %s: %s; try babeltrace2", path,
			    cause.message);
	if (!schema->has_trace)
		return fail(error, "unsupported", "%s declares no trace", path);
	if (tally.bytes)
		reader_remark(reader, "%s is torn, so its incomplete declarations are left out",
			      path);
	return true;
}

static void free_trace(struct reader_trace **trace)
{
	if (!*trace)
		return;
	tsdl_free(&(*trace)->schema);
	free((char *)(*trace)->input.path);
	free(*trace);
}

static int compare_shapes(const void *a, const void *b)
{
	const struct tsdl *left = a, *right = b;

	return (left->shape > right->shape) - (left->shape < right->shape);
}

static void free_model(void *model)
{
	tsdl_free(model);
	free(model);
}

/* With buffers per process, thousands of traces declare the same, which is kept once. */
static bool share_schema(struct ctf_reader *reader, struct tsdl *schema, struct error *error)
{
	struct tsdl *original = malloc(sizeof(*original));

	if (!original)
		return fail_memory(error);
	*original = *schema;

	struct tsdl **model = tsearch(original, &reader->models, compare_shapes);

	if (!model) {
		free(original);
		return fail_memory(error);
	}

	const bool done = tsdl_borrow(schema, original, *model, error);

	if (*model != original)
		free_model(original);
	return done;
}

/* Gives the trace that the folder belongs to. As for babeltrace2, the UUID decides. */
static struct reader_trace *add_trace(struct search *search, const char *folder,
				      const char *metadata, struct error *error)
{
	__attribute__((cleanup(free_trace))) struct reader_trace *trace = calloc(1, sizeof(*trace));

	if (!trace || !(trace->input.path = strdup(folder)) ||
	    !buffer_reserve(&search->traces, sizeof(struct reader_trace *))) {
		fail_memory(error);
		return NULL;
	}
	if (!parse_metadata(search->reader, metadata, &trace->schema, error))
		return NULL;

	struct reader_trace **known =
		trace->schema.has_uuid ? tsearch(trace, &search->by_uuid, compare_uuids) : &trace;
	if (!known) {
		fail_memory(error);
		return NULL;
	}
	if (*known == trace) {
		trace->input.schema = &trace->schema;
		trace->input.number = search->traces.size / sizeof(struct reader_trace *);
		buffer_append(&search->traces, &trace, sizeof(struct reader_trace *));

		struct reader_trace *added = TAKE(trace, NULL);

		return share_schema(search->reader, &added->schema, error) ? added : NULL;
	}
	if (trace->schema.class_count > (*known)->schema.class_count) {
		trace->schema = TAKE((*known)->schema, trace->schema);
		trace->input.path = TAKE((*known)->input.path, trace->input.path);
		if (!share_schema(search->reader, &(*known)->schema, error))
			return NULL;
	}
	return *known;
}

static bool add_file(struct search *search, const char *path)
{
	struct statx status;

	if (statx(AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, &status))
		return errno == ENOENT || refuse_unreadable(search, path);
	if (!S_ISREG(status.stx_mode) || !status.stx_size)
		return true;

	const struct reader_file file = { .path = strdup(path),
					  .size = status.stx_size,
					  .inode = status.stx_ino,
					  .birth = status.stx_btime };
	if (file.path)
		buffer_append(&search->files, &file, sizeof(file));
	if (search->files.failed)
		free(file.path);
	return file.path && !search->files.failed;
}

/* Metadata is read after the sizes are known, so it declares all that a running session wrote. */
static bool claim_files(struct search *search, size_t first, const char *folder,
			const char *metadata)
{
	struct reader_file *files = (struct reader_file *)search->files.data;
	struct error cause;
	struct reader_trace *trace = add_trace(search, folder, metadata, &cause);

	for (size_t i = first; i < search->files.size / sizeof(*files); i++) {
		files[i].trace = trace;
		if (!trace)
			free(files[i].path);
	}
	if (!trace)
		search->files.size = first * sizeof(*files);
	return trace || refuse(search, &cause);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* babeltrace2 passes over hidden files in a trace, but not over hidden folders above one. */
static int is_below(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* False is for want of memory. Links are followed, but no folder is read twice. */
static bool visit(struct search *search, const char *folder, unsigned depth)
{
	AUTO_FREE struct dirent **entries = NULL;
	AUTO_FREE char *metadata = NULL;
	struct stat status;

	if (stat(folder, &status))
		return (depth && (errno == ENOENT || errno == ELOOP)) ||
		       refuse_unreadable(search, folder);
	if (depth && !S_ISDIR(status.st_mode))
		return true;
	if (depth > MAX_FOLDER_DEPTH) {
		reader_remark(search->reader, "%s is more than %d folders deep, so it is left out",
			      folder, MAX_FOLDER_DEPTH);
		return true;
	}

	struct place *place = malloc(sizeof(*place));
	if (!place)
		return false;
	*place = (struct place){ status.st_dev, status.st_ino };

	struct place **known = tsearch(place, &search->visited, compare_places);
	if (!known || *known != place) {
		free(place);
		return known;
	}

	const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
	if (asprintf(&metadata, "%s%s" METADATA, folder, slash) < 0) {
		metadata = NULL;
		return false;
	}

	const bool is_trace = !stat(metadata, &status) && S_ISREG(status.st_mode);
	const size_t first = search->files.size / sizeof(struct reader_file);
	const int count = scandir(folder, &entries, is_trace ? is_visible : is_below, alphasort);
	bool done = true;

	if (count < 0)
		return refuse_unreadable(search, folder);
	for (int i = 0; i < count; i++) {
		AUTO_BUFFER struct buffer path = { 0 };

		buffer_printf(&path, "%s%s%s", folder, slash, entries[i]->d_name);
		done = done && !path.failed &&
		       (is_trace ? !strcmp(path.data, metadata) || add_file(search, path.data)
				 : visit(search, path.data, depth + 1));
		free(entries[i]);
	}
	return done && (!is_trace || claim_files(search, first, folder, metadata));
}

static void leave(void *trace)
{
	(void)trace;
}

bool reader_find(struct ctf_reader *reader, const char *const *paths, size_t count,
		 struct error *error)
{
	struct search search = { .reader = reader };
	bool done = true;

	for (size_t i = 0; i < count; i++)
		if (access(paths[i], F_OK))
			return fail_errno(error, "cannot read %s", paths[i]);
	for (size_t i = 0; done && i < count; i++)
		done = visit(&search, paths[i], 0);
	tdestroy(search.visited, free);
	tdestroy(search.by_uuid, leave);
	reader->traces = (struct reader_trace **)search.traces.data;
	reader->trace_count = search.traces.size / sizeof(struct reader_trace *);
	reader->files = (struct reader_file *)search.files.data;
	reader->file_count = search.files.size / sizeof(*reader->files);
	if (!done)
		return fail_memory(error);
	if (!reader->trace_count && search.refusals) {
		*error = search.first_refusal;
		return false;
	}
	if (search.refusals)
		reader_remark(reader, "%s", search.first_refusal.message);
	return reader->trace_count ||
	       fail(error, "usage", "there is no trace in %s%s", count ? paths[0] : "nothing",
		    count > 1 ? " or the other folders" : "");
}

void reader_forget(struct ctf_reader *reader)
{
	for (size_t i = 0; i < reader->file_count; i++)
		free(reader->files[i].path);
	for (size_t i = 0; i < reader->trace_count; i++)
		free_trace(&reader->traces[i]);
	tdestroy(reader->models, free_model);
	free(reader->files);
	free(reader->traces);
}
