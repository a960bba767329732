#include "relay/send/spool.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/os.h"
#include "base/units.h"
#include "base/util.h"

enum {
	NAME_LENGTH = 16,
	SEGMENTS_IN_BOUND = 16,
	LARGEST_SEGMENT = 16 << 20,
};

struct segment {
	struct segment *next;
	uint64_t start;
};

struct spool {
	int folder;
	uint64_t bound;
	char *path;

	/* The appender's. */
	int file;
	char file_path[PATH_MAX];
	struct segment *last;
	uint64_t end;
	bool has_end;
	bool refused; /* Since the last commit, for lack of room. */

	/* The reader's. */
	int read_file;
	uint64_t read_start;
	struct preamble preamble;

	pthread_mutex_t mutex; /* Guards the rest, and is never held over a system call. */
	struct segment *first;
	uint64_t committed, acknowledged;
	uint64_t crowded_until;
	bool ended;
};

struct name {
	char text[NAME_LENGTH + 1];
};

static struct name segment_name(uint64_t start)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64, start);
	return name;
}

static void append_to(struct spool *spool, struct segment *segment, int file)
{
	cleanup_close(&spool->file);
	spool->file = file;
	spool->last = segment;
	snprintf(spool->file_path, sizeof(spool->file_path), "%s/%s", spool->path,
		 segment_name(segment->start).text);
}

static bool add_segment(struct spool *spool)
{
	AUTO_FREE struct segment *segment = calloc(1, sizeof(*segment));
	const int file = segment ? openat(spool->folder, segment_name(spool->end).text,
					  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
				 : -1;

	if (file < 0)
		return false;
	segment->start = spool->end;
	pthread_mutex_lock(&spool->mutex);
	*(spool->last ? &spool->last->next : &spool->first) = segment;
	pthread_mutex_unlock(&spool->mutex);
	append_to(spool, TAKE(segment, NULL), file);
	return true;
}

struct listing {
	struct spool *spool;
	bool failed;
};

static bool list_segment(void *context, const char *name)
{
	struct listing *listing = context;

	if (strspn(name, "0123456789abcdef") != NAME_LENGTH || name[NAME_LENGTH])
		return true;

	struct segment *segment = malloc(sizeof(*segment)), **place = &listing->spool->first;
	if (!segment) {
		listing->failed = true;
		return false;
	}
	segment->start = strtoull(name, NULL, 16);
	while (*place && (*place)->start < segment->start)
		place = &(*place)->next;
	segment->next = *place;
	*place = segment;
	return true;
}

/* Sets the end to that of the last whole change in the last segment, and cuts the rest off. */
static bool cut_torn_change(struct spool *spool, uint64_t file_size)
{
	uint64_t size = 0;

	while (!spool->has_end && file_size - size >= CHANGE_HEADER_SIZE) {
		uint8_t header[CHANGE_HEADER_SIZE] = { 0 };
		struct change change;
		struct error ignored;
		size_t path_size;

		if (pread(spool->file, header, sizeof(header), (off_t)size) < 0)
			return false;
		if (!change_decode_header(header, &change, &path_size, &ignored) ||
		    sizeof(header) + path_size + change.size > file_size - size)
			break;
		size += sizeof(header) + path_size + change.size;
		spool->has_end = change.kind == CHANGE_END;
	}
	spool->committed = spool->end = spool->last->start + size;
	spool->ended = spool->has_end;
	return !ftruncate(spool->file, (off_t)size);
}

static bool recover(struct spool *spool)
{
	struct listing listing = { spool, false };
	struct stat status;

	if (!os_list_directory(spool->folder, list_segment, &listing) || listing.failed)
		return false;
	if (!spool->first) {
		errno = ENOENT;
		return false;
	}
	LIST_FOR_EACH(segment, spool->first) {
		const int file =
			os_open_regular(spool->folder, segment_name(segment->start).text, O_RDWR);

		append_to(spool, segment, file);
		if (file < 0 || fstat(file, &status))
			return false;
		if (segment->next &&
		    segment->next->start - segment->start > (uint64_t)status.st_size)
			break;
	}
	/* A power loss can leave a hole, and nothing after one can be applied. */
	while (spool->last->next) {
		AUTO_FREE struct segment *lost = spool->last->next;

		spool->last->next = lost->next;
		if (unlinkat(spool->folder, segment_name(lost->start).text, 0))
			return false;
	}
	spool->acknowledged = spool->first->start;
	preamble_load(&spool->preamble, spool->first->start);
	return cut_torn_change(spool, (uint64_t)status.st_size);
}

struct spool *spool_open(int folder, const char *path, uint64_t bound, bool fresh,
			 struct error *error)
{
	struct spool *spool = malloc(sizeof(*spool));

	if (!spool) {
		fail_memory(error);
		return NULL;
	}
	*spool = (struct spool){ .folder = folder,
				 .bound = bound,
				 .path = strdup(path),
				 .file = -1,
				 .read_file = -1,
				 .preamble.folder = folder,
				 .mutex = PTHREAD_MUTEX_INITIALIZER };
	if (strlen(path) + 1 + NAME_LENGTH >= sizeof(spool->file_path))
		errno = ENAMETOOLONG;
	else if (spool->path && (fresh ? add_segment(spool) : recover(spool)))
		return spool;
	fail_errno(error, "cannot open the changes in the spool %s", path);
	spool_close(spool);
	return NULL;
}

void spool_close(struct spool *spool)
{
	if (!spool)
		return;
	while (spool->first)
		free(TAKE(spool->first, spool->first->next));
	cleanup_close(&spool->file);
	cleanup_close(&spool->read_file);
	preamble_free(&spool->preamble);
	free(spool->path);
	free(spool);
}

const char *spool_end(const struct spool *spool, uint64_t *size)
{
	*size = spool->end - spool->last->start;
	return spool->file_path;
}

static bool has_room(struct spool *spool, size_t size)
{
	pthread_mutex_lock(&spool->mutex);
	/* A change that is larger than the bound must still have its turn. */
	const bool room = spool->end - spool->first->start + size <= spool->bound ||
			  spool->acknowledged == spool->end;
	pthread_mutex_unlock(&spool->mutex);
	return room;
}

static bool write_parts(int file, const struct iovec *parts, int count, uint64_t offset)
{
	const ssize_t written = pwritev(file, parts, count, (off_t)offset);
	size_t done = (size_t)LARGER(written, 0);

	/* After a short write, the next one either goes on or names the cause. */
	for (int i = 0; i < count; offset += parts[i++].iov_len) {
		const size_t have = SMALLER(done, parts[i].iov_len);

		done -= have;
		if (have < parts[i].iov_len &&
		    !os_write_at(file, (const char *)parts[i].iov_base + have,
				 parts[i].iov_len - have, offset + have))
			return false;
	}
	return true;
}

bool spool_append(struct spool *spool, const struct change *change, bool urgent,
		  struct error *error)
{
	const uint64_t offset = spool->end - spool->last->start;
	uint8_t header[CHANGE_HEADER_SIZE];
	size_t path_size = strlen(change->path);
	const size_t size = sizeof(header) + path_size + change->size;
	struct change decoded;

	if (spool->has_end)
		return fail(error, "invalid", "the session in the spool %s has ended", spool->path);
	/* What the relay would refuse must not get in, for nothing after it could ever be sent. */
	if (path_size > CHANGE_MAX_PATH || change->size > UINT32_MAX)
		return fail(error, "invalid", "a path or a file is too long to be sent");
	change_encode_header(change, header);
	if (!change_decode_header(header, &decoded, &path_size, error))
		return false;

	if (!urgent && (change->kind == CHANGE_PACKETS || change->kind == CHANGE_BEACON) &&
	    !has_room(spool, size)) {
		spool->refused = true;
		errno = ENOSPC;
		return fail(error, "spool-full", "the spool %s has reached its bound of %s",
			    spool->path, size_text(spool->bound).text);
	}

	const struct iovec parts[] = { { header, sizeof(header) },
				       { (void *)change->path, path_size },
				       { (void *)change->data, change->size } };
	if (write_parts(spool->file, parts, COUNT_OF(parts), offset)) {
		spool->end += size;
		spool->has_end = change->kind == CHANGE_END;
		return true;
	}

	const int cause = errno;
	fail_errno(error, "cannot write to the spool %s", spool->path);
	if (!ftruncate(spool->file, (off_t)offset) &&
	    (cause == ENOSPC || cause == EDQUOT || cause == EFBIG)) {
		spool->refused = true;
		error->code = "spool-full";
	}
	errno = cause;
	return false;
}

bool spool_commit(struct spool *spool)
{
	const uint64_t size = spool->end - spool->last->start;
	const bool refused = TAKE(spool->refused, false);

	/*
	 * Only a closed segment can be removed, so a lack of room closes one early. CHANGE_END
	 * stays in the last, where recovery looks. If no file can be made, the present one grows
	 * on.
	 */
	if (size && !spool->has_end &&
	    (refused || size >= SMALLER(spool->bound / SEGMENTS_IN_BOUND, LARGEST_SEGMENT)))
		add_segment(spool);

	pthread_mutex_lock(&spool->mutex);
	const bool news = refused || spool->committed != spool->end;
	spool->committed = spool->end;
	spool->ended = spool->has_end;
	if (refused)
		spool->crowded_until = spool->end;
	pthread_mutex_unlock(&spool->mutex);
	return news;
}

struct spool_positions spool_positions(struct spool *spool)
{
	pthread_mutex_lock(&spool->mutex);
	const struct spool_positions positions = {
		.oldest = spool->first->start,
		.committed = spool->committed,
		.ended = spool->ended,
		.crowded = spool->acknowledged < spool->crowded_until ||
			   spool->committed - SMALLER(spool->first->start, spool->committed) >
				   spool->bound / 4,
	};
	pthread_mutex_unlock(&spool->mutex);
	return positions;
}

ssize_t spool_read(struct spool *spool, uint64_t position, void *data, size_t size,
		   struct error *error)
{
	pthread_mutex_lock(&spool->mutex);
	const struct segment *segment = spool->first;
	while (segment->next && segment->next->start <= position)
		segment = segment->next;
	const uint64_t start = segment->start;
	const uint64_t end = segment->next ? segment->next->start : spool->committed;
	pthread_mutex_unlock(&spool->mutex);

	if (spool->read_file < 0 || spool->read_start != start) {
		cleanup_close(&spool->read_file);
		spool->read_file =
			os_open_regular(spool->folder, segment_name(start).text, O_RDONLY);
		spool->read_start = start;
	}

	const ssize_t count = spool->read_file < 0
				      ? -1
				      : pread(spool->read_file, data, SMALLER(size, end - position),
					      (off_t)(position - start));
	if (count > 0)
		return count;
	if (!count)
		errno = ENODATA;
	fail_errno(error, "cannot read %s/%s", spool->path, segment_name(start).text);
	return -1;
}

void spool_trim(struct spool *spool, uint64_t acknowledged)
{
	for (;;) {
		AUTO_FREE struct segment *done = NULL;

		pthread_mutex_lock(&spool->mutex);
		spool->acknowledged = LARGER(spool->acknowledged, acknowledged);
		if (spool->first->next && spool->first->next->start <= acknowledged)
			done = TAKE(spool->first, spool->first->next);

		const uint64_t oldest = spool->first->start;
		pthread_mutex_unlock(&spool->mutex);
		if (!done)
			return;

		/* An open file would keep its blocks. */
		if (spool->read_file >= 0 && spool->read_start == done->start)
			close(TAKE(spool->read_file, -1));

		const struct name name = segment_name(done->start);
		AUTO_CLOSE int file = os_open_regular(spool->folder, name.text, O_RDONLY);
		preamble_absorb(&spool->preamble, file, done->start, oldest);
		unlinkat(spool->folder, name.text, 0);
		preamble_prune(&spool->preamble);
	}
}

const struct preamble *spool_preamble(const struct spool *spool)
{
	return &spool->preamble;
}
