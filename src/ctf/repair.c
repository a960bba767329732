/* Goes through the folders twice: to see that every trace is understood, and then to write. */
#include "ctf/repair.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/util.h"
#include "ctf/repair_memory.h"

#define METADATA "metadata"
#define INDEX_SUFFIX ".idx"
#define AUTO_UNMAP __attribute__((cleanup(unmap)))

enum {
	MAX_FOLDER_DEPTH = 32
};

struct folder {
	struct repair *repair;
	const struct folder *parent;
	unsigned depth;
	bool writes;
	bool is_trace, is_lost, is_index;
	char from[PATH_MAX], to[PATH_MAX];
	struct tsdl schema;
};

struct source {
	char path[PATH_MAX];
	struct stat status;
	struct repair_bytes bytes;
	size_t released;
	FILE *copy;
};

static bool join(char path[PATH_MAX], const char *folder, const char *name, struct error *error)
{
	return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX ||
	       fail(error, "usage", "a path under %s is too long", folder);
}

static bool map(struct source *source, const char *folder, const char *name, struct error *error)
{
	source->bytes = (struct repair_bytes){ (const uint8_t *)"", 0 };
	if (!join(source->path, folder, name, error))
		return false;

	AUTO_CLOSE int fd = open(source->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &source->status))
		return fail_errno(error, "cannot read %s", source->path);
	if (!source->status.st_size)
		return true;

	const void *data = mmap(NULL, source->status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return fail_errno(error, "cannot read %s", source->path);
	source->bytes = (struct repair_bytes){ data, source->status.st_size };
	return true;
}

static void unmap(struct source *source)
{
	if (source->bytes.size)
		munmap((void *)source->bytes.data, source->bytes.size);
}

static bool put(struct source *source, struct repair_bytes bytes)
{
	return !source->copy || fwrite(bytes.data, 1, bytes.size, source->copy) == bytes.size;
}

static bool put_packet(void *context, struct repair_bytes head, struct repair_bytes rest)
{
	struct source *source = context;
	const size_t passed = round_down(rest.data - source->bytes.data, MIB);

	/* Pages that were read would otherwise stay resident. */
	if (passed > source->released)
		madvise((void *)(source->bytes.data + source->released), passed - source->released,
			MADV_DONTNEED);
	source->released = passed;
	return put(source, head) && put(source, rest);
}

/* Writes `bytes`, or the mended stream if they are null. The file appears only when it is whole. */
static bool write_file(const struct folder *folder, const char *name, struct source *source,
		       const struct repair_bytes *bytes, struct repair_tally *tally,
		       struct error *error)
{
	char temporary[PATH_MAX], path[PATH_MAX];

	if (!join(temporary, folder->to, ".repair-XXXXXX", error) ||
	    !join(path, folder->to, name, error))
		return false;

	const int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return fail_errno(error, "cannot write %s", path);
	source->copy = fdopen(fd, "w");

	bool done = source->copy &&
		    (bytes ? put(source, *bytes)
			   : repair_stream(&folder->schema, source->bytes, put_packet, source,
					   tally)) &&
		    !fflush(source->copy) && !fchmod(fd, source->status.st_mode & 0777);
	if (done && !folder->repair->output)
		done = (geteuid() || !fchown(fd, source->status.st_uid, source->status.st_gid)) &&
		       !fsync(fd);
	done = (done && !rename(temporary, path)) || fail_errno(error, "cannot write %s", path);
	if (source->copy ? fclose(TAKE(source->copy, NULL)) : close(fd))
		done = done && fail_errno(error, "cannot write %s", path);
	if (!done)
		unlink(temporary);
	return done;
}

static bool keep(const struct folder *folder, const char *name, struct source *source,
		 struct error *error)
{
	return !folder->repair->output ||
	       write_file(folder, name, source, &source->bytes, NULL, error);
}

static bool account(const struct folder *folder, const char *path, const char *reason,
		    const struct repair_tally *tally, struct error *error)
{
	struct repair *repair = folder->repair;

	repair->total.changed |= tally->changed;
	repair->total.events += tally->events;
	repair->total.mended += tally->mended;
	repair->total.packets += tally->packets;
	repair->total.files += tally->files;
	repair->total.bytes += tally->bytes;
	repair->total.declarations += tally->declarations;
	return !tally->changed ||
	       repair->note(repair->context, path + strlen(repair->input) + 1, reason, tally) ||
	       fail_memory(error);
}

/* In place, a file is only hidden from readers, since it may be somebody's notes. */
static bool drop(const struct folder *folder, const char *name, const struct source *source,
		 const char *reason, struct error *error)
{
	const struct repair_tally tally = { .changed = true,
					    .files = 1,
					    .bytes = source->bytes.size };

	for (unsigned attempt = 1; !folder->repair->output; attempt++) {
		char hidden[NAME_MAX + 1], path[PATH_MAX];

		snprintf(hidden, sizeof(hidden), ".%.200s.dropped-%u", name, attempt);
		if (!join(path, folder->from, hidden, error))
			return false;
		if (!access(path, F_OK))
			continue;
		if (rename(source->path, path))
			return fail_errno(error, "cannot rename %s", source->path);
		break;
	}
	return account(folder, source->path, reason, &tally, error);
}

static bool visit_stream(const struct folder *folder, const char *name, struct source *source,
			 struct error *error)
{
	struct repair_tally tally = { 0 }, again = { 0 };

	if (!repair_stream(&folder->schema, source->bytes, put_packet, source, &tally))
		return fail_memory(error);
	if (tally.changed && tally.bytes == source->bytes.size)
		return drop(folder, name, source, "no readable packet", error);
	if ((tally.changed || folder->repair->output) &&
	    !write_file(folder, name, source, NULL, &again, error))
		return false;
	return account(folder, source->path, "damaged packets", &tally, error);
}

/* It is held against the stream as that was written. */
static bool index_is_sound(const struct folder *trace, const char *name, const struct source *index)
{
	const size_t length = strlen(name) - strlen(INDEX_SUFFIX);
	AUTO_UNMAP struct source stream = { 0 };
	char stream_name[NAME_MAX + 1];
	struct error ignored;

	snprintf(stream_name, sizeof(stream_name), "%.*s", (int)length, name);
	return map(&stream, trace->to, stream_name, &ignored) &&
	       repair_index_matches(&trace->schema, index->bytes, stream.bytes, put_packet,
				    &stream);
}

static bool visit_file(const struct folder *folder, const char *name, struct error *error)
{
	AUTO_UNMAP struct source source = { 0 };
	const char *suffix = strrchr(name, '.');

	if (!map(&source, folder->from, name, error))
		return false;
	if (name[0] == '.')
		return keep(folder, name, &source, error);
	if (folder->is_lost)
		return drop(folder, name, &source, "its metadata declares no stream", error);
	if (folder->is_trace)
		return visit_stream(folder, name, &source, error);
	if (folder->is_index && suffix && !strcmp(suffix, INDEX_SUFFIX) &&
	    !index_is_sound(folder->parent, name, &source))
		return drop(folder, name, &source, "an index that does not match its stream",
			    error);
	return keep(folder, name, &source, error);
}

static bool visit_metadata(struct folder *folder, struct error *error)
{
	AUTO_UNMAP struct source source = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	struct repair_tally tally = { 0 };
	struct error cause;

	if (!map(&source, folder->from, METADATA, error))
		return false;
	if (!repair_metadata(source.bytes, &folder->schema, &text, &tally, &cause))
		return fail(error, cause.code, "cannot understand %s: %s", source.path,
			    cause.message);
	folder->is_lost = !folder->schema.has_trace || (tally.changed && !folder->schema.streams);
	folder->is_trace = !folder->is_lost;
	if (!folder->writes) {
		folder->repair->traces += folder->is_trace;
		return true;
	}
	if (folder->is_lost)
		return drop(folder, METADATA, &source, "it declares no stream", error);
	if (!tally.changed)
		return keep(folder, METADATA, &source, error);
	return write_file(folder, METADATA, &source,
			  &(struct repair_bytes){ (const uint8_t *)text.data, text.size }, NULL,
			  error) &&
	       account(folder, source.path, "torn metadata", &tally, error);
}

static bool visit_folder(struct folder *folder, struct error *error);

static bool descend(const struct folder *parent, const char *name, struct error *error)
{
	struct folder folder = { .repair = parent->repair,
				 .parent = parent,
				 .depth = parent->depth + 1,
				 .writes = parent->writes,
				 .is_index = parent->is_trace && !strcmp(name, "index") };

	if (folder.depth > MAX_FOLDER_DEPTH)
		return fail(error, "usage", "%s is more than %d folders deep", parent->from,
			    MAX_FOLDER_DEPTH);
	return join(folder.from, parent->from, name, error) &&
	       join(folder.to, parent->to, name, error) && visit_folder(&folder, error);
}

/* A link to a file is followed; a link to a folder is not, since it may lead in a circle. */
static bool visit_entry(const struct folder *folder, const char *name, bool wants_folders,
			struct error *error)
{
	const struct repair_tally left_out = { .changed = true, .files = 1 };
	char path[PATH_MAX];
	struct stat status;

	if (!strcmp(name, ".") || !strcmp(name, ".."))
		return true;
	if (!join(path, folder->from, name, error))
		return false;
	if (lstat(path, &status))
		return errno == ENOENT || fail_errno(error, "cannot read %s", path);
	if (S_ISDIR(status.st_mode))
		return !wants_folders || descend(folder, name, error);
	if (wants_folders || !folder->writes)
		return true;
	if (!stat(path, &status) && S_ISREG(status.st_mode))
		return !strcmp(name, METADATA) || visit_file(folder, name, error);
	return !folder->repair->output ||
	       account(folder, path, "not a file or folder", &left_out, error);
}

static bool visit_folder(struct folder *folder, struct error *error)
{
	AUTO_FREE struct dirent **entries = NULL;
	char path[PATH_MAX];
	struct stat status;

	if (stat(folder->from, &status))
		return fail_errno(error, "cannot read %s", folder->from);
	if (folder->writes && mkdir(folder->to, (status.st_mode & 0777) | 0700) && errno != EEXIST)
		return fail_errno(error, "cannot create %s", folder->to);

	const int count = scandir(folder->from, &entries, NULL, alphasort);
	if (count < 0)
		return fail_errno(error, "cannot read %s", folder->from);

	bool done = join(path, folder->from, METADATA, error);
	if (done && !stat(path, &status) && S_ISREG(status.st_mode))
		done = visit_metadata(folder, error);
	/* Streams come before the folder of their indexes. */
	for (int i = 0; done && i < 2 * count; i++)
		done = visit_entry(folder, entries[i % count]->d_name, i >= count, error);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	tsdl_free(&folder->schema);
	return done;
}

static bool visit_all(struct repair *repair, bool writes, struct error *error)
{
	struct folder folder = { .repair = repair, .writes = writes };

	snprintf(folder.from, sizeof(folder.from), "%s", repair->input);
	snprintf(folder.to, sizeof(folder.to), "%s", repair->output ?: repair->input);
	return visit_folder(&folder, error);
}

static bool is_inside(const char *path, const char *folder)
{
	char inner[PATH_MAX], outer[PATH_MAX];

	if (!realpath(path, inner) || !realpath(folder, outer))
		return false;

	const size_t length = strlen(outer);
	return !strncmp(inner, outer, length) &&
	       (length == 1 || !inner[length] || inner[length] == '/');
}

/* Makes the output and the folders above it, none of them within the input. */
static bool prepare_output(const struct repair *repair, struct error *error)
{
	const size_t length = strlen(repair->output);
	char path[PATH_MAX], above[PATH_MAX] = "/";
	struct stat status;

	if (stat(repair->input, &status))
		return fail_errno(error, "cannot read %s", repair->input);
	for (size_t end = 1; end <= length; end++) {
		if (end < length && repair->output[end] != '/')
			continue;
		snprintf(path, sizeof(path), "%.*s", (int)end, repair->output);

		const bool exists = !access(path, F_OK);
		if (exists ? end == length && is_inside(path, repair->input)
			   : is_inside(above, repair->input))
			return fail(error, "usage", "the output %s is inside the trace",
				    repair->output);
		if (!exists && mkdir(path, end < length ? 0777 : (status.st_mode & 0777) | 0700))
			return fail_errno(error, "cannot create %s", path);
		memcpy(above, path, sizeof(above));
	}

	AUTO_CLOSEDIR DIR *directory = opendir(repair->output);
	if (!directory)
		return fail_errno(error, "cannot write to %s", repair->output);
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return fail(error, "usage", "the output %s is not empty", repair->output);
	return true;
}

bool repair_traces(struct repair *repair, struct error *error)
{
	if (!visit_all(repair, false, error))
		return false;
	if (!repair->traces)
		return fail(error, "usage",
			    "%s holds no metadata that declares a stream, so nothing can be read",
			    repair->input);
	return (!repair->output || prepare_output(repair, error)) && visit_all(repair, true, error);
}
