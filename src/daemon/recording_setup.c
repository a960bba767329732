#include "daemon/recording_setup.h"

#include <stdio.h>

#include "base/os.h"
#include "base/rundir.h"
#include "drain/gate.h"
#include "drain/resume.h"
#include "shm/process_file.h"

static bool begin_anew(struct recording *recording, const struct recorder_options *options,
		       _Atomic uint64_t *heartbeat, struct error *error)
{
	struct drain *drain = &recording->drain;
	const char *folder = recording->sources.folder;
	char elsewhere[PATH_MAX];

	snprintf(elsewhere, sizeof(elsewhere), "%s/%.200s-%s", options->shm_path ?: "",
		 options->name, id_name(options->id).text);
	recording->drain.gate = gate_create(folder, options->shm_path ? elsewhere : NULL, error);

	struct journal *journal =
		recording->drain.gate ? journal_open(folder, JOURNAL_CREATE, error) : NULL;
	if (!journal)
		return false;
	drain_init(drain, journal, heartbeat);
	clock_map_sample(&drain->clock);
	journal->time_floor = drain->clock.latest_ns;

	struct ctf_origin *origin = &journal->origin;
	origin->session_id = options->id;
	origin->clock_offset_ns = clock_real_offset();
	origin->created = options->created;
	snprintf(origin->session, sizeof(origin->session), "%s", options->name);
	snprintf(origin->boot_id, sizeof(origin->boot_id), "%s", os_boot_id().text);
	gethostname(origin->hostname, sizeof(origin->hostname) - 1);
	return true;
}

static bool take_over(struct recording *recording, const struct recorder_options *options,
		      _Atomic uint64_t *heartbeat, struct error *error)
{
	struct journal *journal = journal_open(recording->sources.folder, JOURNAL_ADOPT, error);

	if (!journal)
		return false;
	drain_init(&recording->drain, journal, heartbeat);
	if (strcmp(journal->origin.boot_id, os_boot_id().text) != 0)
		return fail(error, "unsupported", "session %s is from before the machine restarted",
			    journal->origin.session);
	if (!journal_open_helper_logs(recording->sources.folder, JOURNAL_ADOPT,
				      &recording->crew.logs, error))
		return false;
	if (!resume_channels(&recording->sources, journal))
		return fail_memory(error);
	for (struct recorded_channel *channel = recording->sources.channels; channel;
	     channel = channel->next)
		if (channel->config.flags & CHANNEL_KERNEL &&
		    !kernel_feeds_adopt(&recording->kernel, channel))
			return fail_memory(error);
	recording->drain.gate = gate_adopt(recording->sources.folder, error);
	if (!recording->drain.gate)
		return false;
	if (options->active)
		gate_open(recording->drain.gate, recording->kernel.first);
	else
		gate_close(recording->drain.gate);
	recording->rotation.schedule = options->schedule;
	return true;
}

bool recording_open(struct recording *recording, const struct recorder_options *options,
		    _Atomic uint64_t *heartbeat, struct error *error)
{
	struct sources *sources = &recording->sources;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" RUNDIR_PROCESSES, options->rundir);
	sources->processes = strdup(path);
	snprintf(path, sizeof(path), "%s/" RUNDIR_SESSIONS "/%s", options->rundir,
		 id_name(options->id).text);
	sources->folder = strdup(path);
	recording->kernel.rundir = strdup(options->rundir);
	if (!sources->processes || !sources->folder || !recording->kernel.rundir ||
	    (options->output &&
	     (!(sources->output = strdup(options->output)) ||
	      !ctf_folder_init(&sources->chunk, NULL, "%s/" CHUNK_FOLDER, options->output) ||
	      !ctf_folder_init(&sources->kernel_chunk, NULL, "%s/" KERNEL_FOLDER,
			       options->output))))
		return fail_memory(error);
	sources->owner = *options->owner;
	sources->keep_descriptions = recording->listened = options->listened;
	recording->id = options->id;
	recording->kernel.folder = sources->folder;
	recording->kernel.drains = recording_drains(recording);
	pthread_mutex_init(&recording->kernel.lock, NULL);

	if (!(options->adopt ? take_over : begin_anew)(recording, options, heartbeat, error))
		return false;
	recording->kernel.gate = recording->drain.gate;
	sources->origin = &recording->drain.journal->origin;
	sources->chunk.note = sources->kernel_chunk.note = recording->drain.journal->chunk;
	sources->kernel_chunk.yields_note = true;
	if (options->outlet) {
		recording->outlet = options->outlet;
		recording->outlet->journal = recording->drain.journal;
		sources->chunk.sink = sources->kernel_chunk.sink = &recording->outlet->sink;
	}
	return true;
}

static bool make_own_rings(const char *path, const struct channel_config *config,
			   struct error *error)
{
	AUTO_CLOSE int folder = os_open_path(path);
	struct shm_rings *file =
		folder < 0 ? NULL
			   : ring_file_join(folder, ring_name_for_user(config->id, geteuid()).text,
					    &config->geometry, 0);

	ring_file_unmap(file, &config->geometry);
	if (file)
		return true;
	fail_errno(error, "cannot make the buffers of channel %s in %s", config->name, path);
	error->code = "no-memory";
	return false;
}

bool recording_add_channel(struct recording *recording, const struct channel_config *config,
			   struct error *error)
{
	struct sources *sources = &recording->sources;
	struct journal *journal = recording->drain.journal;
	AUTO_FREE struct recorded_channel *channel = calloc(1, sizeof(*channel));

	if (!channel)
		return fail_memory(error);
	if (LOAD(journal->channel_count) == JOURNAL_CHANNELS)
		return fail(error, "usage", "this session has had too many channels");
	channel->config = *config;
	if (config->flags & CHANNEL_KERNEL
		    ? !kernel_feeds_add(&recording->kernel, channel, error)
		    : !(config->flags & CHANNEL_PER_PROCESS) &&
			      !make_own_rings(sources->folder, config, error))
		return false;
	journal_add_channel(journal, channel);
	channel->next = sources->channels;
	sources->channels = TAKE(channel, NULL);
	return true;
}
