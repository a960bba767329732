#include "shm/ring_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/os.h"

enum {
	CHANNEL_DIGITS = 16
};

static bool narrow;
static shared_u64 narrow_total;

struct ring_name ring_name_for_user(uint64_t channel, uid_t uid)
{
	struct ring_name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64 "-u%u", channel, uid);
	return name;
}

struct ring_name ring_name_for_process(uint64_t channel, uint64_t token)
{
	struct ring_name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64 "-p%016" PRIx64, channel, token);
	return name;
}

struct ring_name ring_name_for_spare(const char *set, uint32_t index)
{
	struct ring_name name;

	snprintf(name.text, sizeof(name.text), "%.36s.%u", set, index);
	return name;
}

bool ring_name_parse(const char *name, uint64_t *channel, struct ring_name *set, int *spare)
{
	const size_t length = strcspn(name, ".");

	if (strspn(name, "0123456789abcdef") != CHANNEL_DIGITS || name[CHANNEL_DIGITS] != '-' ||
	    strlen(name) >= RING_NAME_SIZE)
		return false;
	*channel = strtoull(name, NULL, 16);
	snprintf(set->text, sizeof(set->text), "%.*s", (int)length, name);
	*spare = -1;
	if (!name[length])
		return true;

	const unsigned long index = strtoul(name + length + 1, NULL, 10);
	*spare = (int)index;
	return index < MAX_SPARE_RINGS &&
	       !strcmp(name, ring_name_for_spare(set->text, (uint32_t)index).text);
}

static bool power_of_two(uint64_t value)
{
	return value && !(value & (value - 1));
}

bool ring_geometry_valid(const struct ring_geometry *geometry)
{
	return power_of_two(geometry->block_size) && geometry->block_size >= RING_MIN_BLOCK &&
	       power_of_two(geometry->block_count) && geometry->block_count >= 2 &&
	       geometry->block_size <= RING_MAX_SIZE / geometry->block_count &&
	       geometry->ring_count >= 1 && geometry->ring_count <= RECORD_CPU_MASK + 1 &&
	       (!geometry->catalogue_size || geometry->catalogue_size == CATALOGUE_SIZE);
}

uint64_t ring_file_size(const struct ring_geometry *geometry)
{
	return ring_data_offset(geometry) + geometry->ring_count * ring_size(geometry) +
	       geometry->catalogue_size;
}

void ring_files_only_write(void)
{
	narrow = sizeof(void *) < 8;
}

uint64_t ring_file_mapped_data(const struct ring_geometry *geometry)
{
	return narrow && geometry->catalogue_size ? 0 : geometry->ring_count * ring_size(geometry);
}

static uint64_t mapped_size(const struct ring_geometry *geometry)
{
	return ring_data_offset(geometry) + ring_file_mapped_data(geometry) +
	       geometry->catalogue_size;
}

static bool take_addresses(uint64_t size)
{
	if (!narrow)
		return size <= SIZE_MAX / 2;
	if (atomic_fetch_add(&narrow_total, size) + size <= RING_NARROW_LIMIT)
		return true;
	atomic_fetch_sub(&narrow_total, size);
	return false;
}

static void return_addresses(uint64_t size)
{
	if (narrow)
		atomic_fetch_sub(&narrow_total, size);
}

static struct shm_rings *map(int fd, int access, const struct ring_geometry *geometry)
{
	const int protection = PROT_READ | (access == O_RDWR ? PROT_WRITE : 0);
	const uint64_t size = mapped_size(geometry);

	if (!take_addresses(size)) {
		errno = ENOMEM;
		return NULL;
	}

	void *file = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
	if (file == MAP_FAILED) {
		return_addresses(size);
		return NULL;
	}
	/* Without the data, the catalogue moves up to where that would begin. */
	if (!ring_file_mapped_data(geometry) &&
	    mmap((char *)file + ring_data_offset(geometry), geometry->catalogue_size, protection,
		 MAP_SHARED | MAP_FIXED, fd,
		 (off_t)(ring_file_size(geometry) - geometry->catalogue_size)) == MAP_FAILED) {
		ring_file_unmap(file, geometry);
		return NULL;
	}
	/* A core dump would fill every hole, and hold other processes' events. */
	madvise(file, size, MADV_DONTDUMP);
	return file;
}

bool ring_file_is_whole(struct shm_rings *file, const struct ring_geometry *geometry)
{
	const uint64_t last_page = round_down(mapped_size(geometry) - 1, (uint64_t)getpagesize());

	return !madvise((char *)file + last_page, 1, MADV_POPULATE_READ) || errno != EFAULT;
}

void ring_file_unmap(struct shm_rings *file, const struct ring_geometry *geometry)
{
	const int saved = errno;

	if (file) {
		munmap(file, mapped_size(geometry));
		return_addresses(mapped_size(geometry));
	}
	errno = saved;
}

struct shm_rings *ring_file_open(int directory, const char *name, int access,
				 const struct ring_geometry *geometry, uid_t *owner)
{
	AUTO_CLOSE int fd = os_open_regular(directory, name, access);
	struct shm_magic magic;
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return NULL;
	*owner = status.st_uid;
	if ((uint64_t)status.st_size != ring_file_size(geometry) ||
	    pread(fd, &magic, sizeof(magic), 0) != sizeof(magic) ||
	    !shm_magic_is(magic, SHM_KIND_RINGS)) {
		errno = EPROTO;
		return NULL;
	}
	return map(fd, access, geometry);
}

static bool initialise(int fd, struct shm_rings *file, const struct ring_geometry *geometry,
		       uint64_t token)
{
	struct statfs space;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	if (geometry->ring_count == 1 || sched_getaffinity(0, sizeof(cpus), &cpus))
		CPU_SET(0, &cpus);
	/* Filling the file system before giving up would take memory from everybody else. */
	if (!fstatfs(fd, &space) && space.f_blocks &&
	    (uint64_t)space.f_bavail * (uint64_t)space.f_bsize <
		    (uint64_t)CPU_COUNT(&cpus) * ring_size(geometry)) {
		errno = ENOSPC;
		return false;
	}
	if (!os_back_mapping(file, sizeof(*file) + geometry->ring_count * sizeof(file->rings[0])))
		return false;

	for (uint32_t i = 0; i < geometry->ring_count; i++) {
		const struct ring ring = ring_at(file, geometry, i);
		const bool runs =
			ring_file_mapped_data(geometry) && i < CPU_SETSIZE && CPU_ISSET(i, &cpus);

		if (runs && !os_back_mapping(ring.data, ring.size))
			return false;
		STORE(ring.shared->backed, runs);
		STORE(ring.shared->head, ring_origin(ring.size));
		STORE(ring.shared->tail, ring_origin(ring.size));
		ring.shared->progress.position = ring_origin(ring.size);
	}
	file->magic = (struct shm_magic){ SHM_KIND_RINGS, SHM_VERSION };
	file->geometry = *geometry;
	file->pid = getpid();
	file->token = token;
	prctl(PR_GET_NAME, file->process_name);
	return true;
}

/* Builds the file under a temporary name, so that nobody sees it unfinished. */
static struct shm_rings *create(int directory, const char *name,
				const struct ring_geometry *geometry, uint64_t token)
{
	char temporary[RING_NAME_SIZE];

	if (!os_file_size_allowed(ring_file_size(geometry)))
		return NULL;
	snprintf(temporary, sizeof(temporary), ".%016" PRIx64, os_unique_id());

	AUTO_CLOSE int fd =
		openat(directory, temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return NULL;

	struct shm_rings *file = NULL;
	if (!fchmod(fd, 0600) && !ftruncate(fd, (off_t)ring_file_size(geometry)))
		file = map(fd, O_RDWR, geometry);
	if (file && initialise(fd, file, geometry, token) &&
	    !renameat2(directory, temporary, directory, name, RENAME_NOREPLACE))
		return file;

	const int cause = errno;
	ring_file_unmap(file, geometry);
	unlinkat(directory, temporary, 0);
	errno = cause;
	return NULL;
}

struct shm_rings *ring_file_join(int directory, const char *name,
				 const struct ring_geometry *geometry, uint64_t token)
{
	uid_t owner = geteuid();
	struct shm_rings *file = ring_file_open(directory, name, O_RDWR, geometry, &owner);

	if (!file && errno == ENOENT) {
		file = create(directory, name, geometry, token);
		if (file)
			return file;

		/* Whatever went wrong, it may be because another process won the race. */
		const int cause = errno;
		file = ring_file_open(directory, name, O_RDWR, geometry, &owner);
		if (!file && errno == ENOENT) {
			errno = cause;
			return NULL;
		}
	}
	if (owner != geteuid() || (!file && (errno == EACCES || errno == ELOOP))) {
		ring_file_unmap(file, geometry);
		errno = EPERM;
		return NULL;
	}
	return file;
}
