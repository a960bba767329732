#include "daemon/rotation.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/os.h"
#include "daemon/listener.h"
#include "daemon/recording.h"

void rotation_restart(struct recording *recording)
{
	recording->drain.journal->chunk_began = time(NULL);
	recording->rotation.began_ns = os_monotonic_ns();
	recording->rotation.bytes_before = recording->drain.packer.bytes;
}

#define STAGING "%s/archives/.chunk-%016" PRIx64

#define ARCHIVE "archives/%s-%s-%" PRIu64

/* The chunk gets its name last, so that whoever sees one in the archives sees all of it. */
static void name_chunk(struct recording *recording, const char *staging, char path[PATH_MAX])
{
	struct journal *journal = recording->drain.journal;
	const int length = snprintf(path, PATH_MAX, "%s/" ARCHIVE, recording->sources.output,
				    ctf_date(journal->chunk_began).text, ctf_date(time(NULL)).text,
				    journal->rotations++);

	for (int i = 1; rename(staging, path); i++) {
		if (errno != ENOTEMPTY && errno != EEXIST) {
			/* The events are safe, under the name that they have. */
			snprintf(path, PATH_MAX, "%s", staging);
			return;
		}
		snprintf(path + length, PATH_MAX - (size_t)length, ".%d", i);
	}
}

/* The path is relative to the session's folder on the relay. */
static bool archive_on_relay(struct recording *recording, char path[PATH_MAX], struct error *error)
{
	struct journal *journal = recording->drain.journal;

	/* Counted first: a kill may skip a number, but not use one twice. */
	snprintf(path, PATH_MAX, ARCHIVE, ctf_date(journal->chunk_began).text,
		 ctf_date(time(NULL)).text, journal->rotations++);
	if (outlet_retire_chunk(recording->outlet, &recording->sources, path, error))
		return true;
	journal->rotations--;
	return false;
}

static bool move_in(const struct ctf_folder *folder, const char *staging, const char *name,
		    struct error *error)
{
	char inside[PATH_MAX + NAME_MAX];

	snprintf(inside, sizeof(inside), "%s/%s", staging, name);
	return !folder->path || !rename(folder->path, inside) ||
	       fail_errno(error, "cannot move %s to the archives", folder->path);
}

/* Moves both folders, or neither. */
static bool gather(const struct sources *sources, const char *staging, struct error *error)
{
	char inside[PATH_MAX + NAME_MAX];

	if (!move_in(&sources->kernel_chunk, staging, KERNEL_FOLDER, error))
		return false;
	if (move_in(&sources->chunk, staging, CHUNK_FOLDER, error))
		return true;
	snprintf(inside, sizeof(inside), "%s/" KERNEL_FOLDER, staging);
	if (sources->kernel_chunk.path)
		rename(inside, sources->kernel_chunk.path);
	return false;
}

static bool archive(struct recording *recording, char path[PATH_MAX], struct error *error)
{
	__attribute__((cleanup(ctf_folder_free))) struct ctf_folder staging;
	const struct sources *sources = &recording->sources;

	if (!ctf_folder_init(&staging, NULL, STAGING, sources->output, recording->id))
		return fail_memory(error);
	if (!ctf_folder_make(&staging, error))
		return false;
	if (!gather(sources, staging.path, error)) {
		rmdir(staging.path);
		return false;
	}
	name_chunk(recording, staging.path, path);
	return true;
}

void rotation_resume(struct recording *recording)
{
	char staging[PATH_MAX], path[PATH_MAX];
	struct error error;

	recording->rotation.began_ns = os_monotonic_ns();
	if (!recording->sources.output)
		return;
	snprintf(staging, sizeof(staging), STAGING, recording->sources.output, recording->id);
	if (!rmdir(staging) || errno != ENOTEMPTY)
		return;

	/* The kill may have come between the chunk's two folders. */
	const bool gathered = gather(&recording->sources, staging, &error);
	name_chunk(recording, staging, path);
	if (gathered)
		recording_start_chunk(recording);
	else
		rotation_restart(recording);
}

/* A folder that somebody has removed is made again, and a chunk has at least one. */
static bool make_folders(struct sources *sources, struct error *error)
{
	return (!sources->kernel_chunk.path || ctf_folder_make(&sources->kernel_chunk, error)) &&
	       ((sources->kernel_chunk.path && !sources->chunk.path) ||
		ctf_folder_make(&sources->chunk, error));
}

bool rotation_rotate(struct recording *recording, char path[PATH_MAX], struct error *error)
{
	const struct seen_session session = recording_session(recording);
	const uint64_t number = recording->drain.journal->rotations;

	listener_rotation(session, number, NULL);
	recording_sync(recording);
	recording_write_metadata(recording);
	if (!make_folders(&recording->sources, error) ||
	    !(recording->outlet ? archive_on_relay : archive)(recording, path, error))
		return false;
	recording_start_chunk(recording);
	listener_rotation(session, number, path);
	return true;
}

static uint64_t deadline(const struct rotation *rotation)
{
	const uint64_t timer = rotation->schedule.timer_us * 1000;

	return timer ? rotation->began_ns + timer : UINT64_MAX;
}

uint64_t rotation_step(struct recording *recording)
{
	struct rotation *rotation = &recording->rotation;
	struct drain *drain = &recording->drain;
	const uint64_t size = drain->packer.bytes - rotation->bytes_before;
	char path[PATH_MAX];

	if ((os_monotonic_ns() >= deadline(rotation) ||
	     (rotation->schedule.size && size >= rotation->schedule.size)) &&
	    !rotation_rotate(recording, path, &drain->output_error)) {
		/* The chunk goes on, and is tried again after another period. */
		rotation->began_ns = os_monotonic_ns();
		rotation->bytes_before = drain->packer.bytes;
	}
	return deadline(rotation);
}
