#include "drain/mend.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/os.h"

/* A full catalogue's count goes on rising as writers try it, but not this far. */
#define IMPLAUSIBLE_CATALOGUE (UINT64_C(1) << 56)

static void count_damage(struct source *source, struct lane *lane)
{
	source->channel->tally.lost[LOSS_DAMAGED]++;
	lane->unreported_losses++;
}

/* The fault guard has put private pages where the file was cut off, so it is mapped afresh. */
static bool mend_size(struct source *source, int folder)
{
	const uint64_t size = ring_file_size(&source->geometry);
	struct stat status;

	if (fstatat(folder, source->name.text, &status, AT_SYMLINK_NOFOLLOW) ||
	    (uint64_t)status.st_size == size)
		return false;

	AUTO_CLOSE int fd = os_open_regular(folder, source->name.text, O_RDWR);
	if (fd < 0 || fstat(fd, &status) || status.st_uid != source->uid ||
	    ftruncate(fd, (off_t)size) ||
	    mmap(source->file, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
		    MAP_FAILED)
		return false;
	madvise(source->file, size, MADV_DONTDUMP);
	LIST_FOR_EACH(lane, source->lanes)
		if (!lane->spare_file)
			STORE(lane->ring.shared->backed, 0);
	return true;
}

/* New classes must neither be refused nor get the ids of those that are known. */
static bool mend_catalogue(struct source *source)
{
	uint64_t used = LOAD(source->file->catalogue_used);

	if (used >= source->catalogue_end && used < IMPLAUSIBLE_CATALOGUE &&
	    used % CATALOGUE_UNIT == 0)
		return false;
	source_load_class(source, 0);
	return atomic_compare_exchange_strong(&source->file->catalogue_used, &used,
					      source->catalogue_end);
}

static bool mend_magic(struct source *source)
{
	if (shm_magic_is(source->file->magic, SHM_KIND_RINGS))
		return false;
	source->file->geometry = source->geometry;
	atomic_thread_fence(memory_order_release);
	source->file->magic = (struct shm_magic){ SHM_KIND_RINGS, SHM_VERSION };
	return true;
}

static bool mend_head(struct lane *lane)
{
	uint64_t head = LOAD(lane->ring.shared->head);

	if (head < IMPLAUSIBLE_POSITION)
		return false;
	if (lane->position >= IMPLAUSIBLE_POSITION)
		lane->position = ring_origin(lane->ring.size);
	STORE_RELEASE(lane->ring.shared->tail, lane->position);
	return atomic_compare_exchange_strong(&lane->ring.shared->head, &head, lane->position);
}

void mend_source(struct source *source, int folder)
{
	/* Nobody else will open a process's own file, and there may be thousands. */
	bool mended =
		!(source->channel->config.flags & CHANNEL_PER_PROCESS) && mend_size(source, folder);

	mended |= mend_catalogue(source);
	LIST_FOR_EACH(lane, source->lanes)
		if (mend_head(lane))
			count_damage(source, lane);
	/* Last, since it lets new programs in. */
	if (mend_magic(source) || mended)
		count_damage(source, source->lanes);
}
