#include "daemon/recorder.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>

#include "base/os.h"
#include "base/rundir.h"
#include "daemon/gate.h"
#include "daemon/recording.h"
#include "shm/process_file.h"

#define CLOCK_INTERVAL NS_PER_S

enum {
	PATIENCE_SECONDS = 4
};

struct job {
	bool (*run)(struct recording *recording, struct job *job); /* Null when it is done. */
	char path[PATH_MAX];
	uint64_t recorded;
	bool succeeded;
	struct error error;
};

struct recorder {
	struct shm_gate *gate;
	char *output;
	_Atomic uint64_t heartbeat;
	_Atomic bool sync_wanted;

	pthread_mutex_t lock;
	pthread_cond_t job_done;
	struct job job; /* The thread's, while it has a function. */
	bool ending;
	bool output_failing;
	struct error output_error;

	struct recording recording;
};

static void release(struct recorder *recorder)
{
	sources_free(&recorder->recording.sources);
	buffer_free(&recorder->recording.drain.window);
	gate_unmap(recorder->gate);
	free(recorder->recording.processes);
	free(recorder->output);
	free(recorder);
}

/* With the lock. */
static void publish_results(struct recorder *recorder)
{
	const struct drain *drain = &recorder->recording.drain;

	for (struct recorded_channel *channel = recorder->recording.sources.channels; channel;
	     channel = channel->next)
		channel->published = channel->tally;
	recorder->output_failing = drain->output_failing;
	if (drain->output_error.code)
		recorder->output_error = drain->output_error;
}

/* Returns false when the thread is to end. */
static bool do_job(struct recorder *recorder)
{
	struct job *job = &recorder->job;

	pthread_mutex_lock(&recorder->lock);
	if (job->run) {
		pthread_mutex_unlock(&recorder->lock);
		job->succeeded = job->run(&recorder->recording, job);
		pthread_mutex_lock(&recorder->lock);
		job->run = NULL;
		pthread_cond_broadcast(&recorder->job_done);
	}
	publish_results(recorder);

	const bool ending = recorder->ending;
	pthread_mutex_unlock(&recorder->lock);
	return !ending;
}

/*
 * Writers cannot change the doorbell, so one that calls just before the wait goes unheard. It calls
 * again at its next stride, and the timer covers one that writes no more.
 */
static void sleep_until(struct recorder *recorder, uint32_t doorbell, uint64_t deadline)
{
	struct shm_gate *gate = recorder->gate;
	const uint64_t now = os_monotonic_ns();

	atomic_store(&gate->sleeping, recorder->output != NULL);
	if (now < deadline && !recording_is_behind(&recorder->recording))
		os_futex_wait(&gate->doorbell, doorbell,
			      deadline == UINT64_MAX ? 0 : deadline - now);
	STORE(gate->sleeping, 0);
}

static void *record(void *argument)
{
	struct recorder *recorder = argument;
	struct recording *recording = &recorder->recording;
	uint64_t next_sample = 0;

	pthread_setname_np(pthread_self(), "recorder");
	for (;;) {
		const uint32_t doorbell = LOAD_ACQUIRE(recorder->gate->doorbell);

		if (atomic_exchange(&recorder->sync_wanted, false))
			recording_sync(recording);
		/* The clock is tended early when that saves a wake-up. */
		if (os_monotonic_ns() + CLOCK_INTERVAL / 4 >= next_sample) {
			clock_map_sample(&recording->drain.clock);
			gate_review_clock(recorder->gate);
			next_sample = os_monotonic_ns() + CLOCK_INTERVAL;
		}

		const uint64_t next_flush = recording_step(recording);
		if (!do_job(recorder))
			break;
		sleep_until(recorder, doorbell,
			    LOAD(recorder->gate->state) == GATE_CLOSED
				    ? UINT64_MAX
				    : SMALLER(next_flush, next_sample));
	}
	release(recorder);
	return NULL;
}

static void describe_origin(struct ctf_origin *origin, const struct recorder_options *options)
{
	const uint64_t before = os_monotonic_ns();
	struct timespec real;

	clock_gettime(CLOCK_REALTIME, &real);
	origin->clock_offset_ns = real.tv_sec * (int64_t)NS_PER_S + real.tv_nsec -
				  (int64_t)(before + os_monotonic_ns()) / 2;
	origin->created = options->created;
	snprintf(origin->session, sizeof(origin->session), "%s", options->name);
	gethostname(origin->hostname, sizeof(origin->hostname) - 1);
	os_read_text("/proc/sys/kernel/random/boot_id", origin->boot_id, sizeof(origin->boot_id));
	origin->boot_id[strcspn(origin->boot_id, "\n")] = '\0';
}

static bool prepare(struct recorder *recorder, const struct recorder_options *options,
		    struct error *error)
{
	struct recording *recording = &recorder->recording;
	char path[PATH_MAX];
	pthread_t thread;

	snprintf(path, sizeof(path), "%s/" RUNDIR_PROCESSES, options->rundir);
	recording->processes = strdup(path);
	snprintf(path, sizeof(path), "%s/" RUNDIR_SESSIONS "/%s", options->rundir,
		 id_name(options->id).text);
	recording->sources.folder = strdup(path);
	recording->sources.output = recorder->output =
		options->output ? strdup(options->output) : NULL;
	if (!recording->processes || !recording->sources.folder ||
	    (options->output && !recorder->output))
		return fail_memory(error);
	describe_origin(&recording->sources.origin, options);
	clock_map_sample(&recording->drain.clock);
	recording->drain.session_start = recording->drain.clock.latest_ns;
	recording->drain.heartbeat = &recorder->heartbeat;
	pthread_mutex_init(&recorder->lock, NULL);
	pthread_cond_init(&recorder->job_done, NULL);

	recorder->gate = gate_create(path, error);
	if (!recorder->gate)
		return false;
	errno = pthread_create(&thread, NULL, record, recorder);
	if (!errno)
		return !pthread_detach(thread);
	fail_errno(error, "cannot start the session's thread");
	gate_end(recorder->gate, path);
	return false;
}

struct recorder *recorder_new(const struct recorder_options *options, struct error *error)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder) {
		fail_memory(error);
		return NULL;
	}
	if (prepare(recorder, options, error))
		return recorder;
	release(recorder);
	return NULL;
}

void recorder_free(struct recorder *recorder)
{
	gate_end(recorder->gate, recorder->recording.sources.folder);
	pthread_mutex_lock(&recorder->lock);
	recorder->ending = true;
	gate_ring_doorbell(recorder->gate);
	pthread_mutex_unlock(&recorder->lock);
}

bool recorder_add_channel(struct recorder *recorder, const struct channel_config *config,
			  struct error *error)
{
	struct sources *sources = &recorder->recording.sources;
	AUTO_FREE struct recorded_channel *channel = calloc(1, sizeof(*channel));
	AUTO_CLOSE int folder = os_open_directory(AT_FDCWD, sources->folder);

	if (!channel)
		return fail_memory(error);

	struct shm_rings *file =
		folder < 0 ? NULL
			   : ring_file_join(folder, ring_name_for_user(config->id, geteuid()).text,
					    &config->geometry, 0);
	if (!file) {
		fail_errno(error, "cannot make the buffers of channel %s in %s", config->name,
			   sources->folder);
		error->code = "no-memory";
		return false;
	}
	ring_file_unmap(file, &config->geometry);
	channel->config = *config;
	channel->next = sources->channels;
	sources->channels = TAKE(channel, NULL);
	atomic_store(&recorder->sync_wanted, LOAD(recorder->gate->state) != GATE_CLOSED);
	gate_ring_doorbell(recorder->gate);
	return true;
}

/* With the lock. */
static bool wait_for_job(struct recorder *recorder, struct error *error)
{
	while (recorder->job.run) {
		const uint64_t heartbeat = LOAD(recorder->heartbeat);
		struct timespec deadline;

		clock_gettime(CLOCK_MONOTONIC, &deadline);
		deadline.tv_sec += PATIENCE_SECONDS;
		if (pthread_cond_clockwait(&recorder->job_done, &recorder->lock, CLOCK_MONOTONIC,
					   &deadline) == ETIMEDOUT &&
		    recorder->job.run && heartbeat == LOAD(recorder->heartbeat))
			return fail(
				error, "timeout",
				"the output has not responded for %d seconds; events wait in the "
				"buffers until it does",
				PATIENCE_SECONDS);
	}
	return true;
}

static bool call(struct recorder *recorder, struct job *job, struct error *error)
{
	pthread_mutex_lock(&recorder->lock);

	bool done = wait_for_job(recorder, error);
	if (done) {
		recorder->job = *job;
		gate_ring_doorbell(recorder->gate);
		done = wait_for_job(recorder, error);
	}
	if (done)
		*job = recorder->job;
	pthread_mutex_unlock(&recorder->lock);
	if (done && !job->succeeded)
		*error = job->error;
	return done && job->succeeded;
}

static bool run_sync(struct recording *recording, struct job *job)
{
	(void)job;
	recording_sync(recording);
	return true;
}

bool recorder_sync(struct recorder *recorder, struct error *error)
{
	return call(recorder, &(struct job){ .run = run_sync }, error);
}

bool recorder_start(struct recorder *recorder, struct error *error)
{
	if (!recorder_sync(recorder, error))
		return false;
	gate_open(recorder->gate);
	gate_ring_doorbell(recorder->gate);
	return true;
}

void recorder_stop(struct recorder *recorder)
{
	if (atomic_exchange(&recorder->gate->state, GATE_CLOSED) == GATE_CLOSED)
		return;
	atomic_store(&recorder->sync_wanted, true);
	gate_ring_doorbell(recorder->gate);
}

static bool run_snapshot(struct recording *recording, struct job *job)
{
	return recording_snapshot(recording, job->path, &job->recorded, &job->error);
}

bool recorder_snapshot(struct recorder *recorder, const char *path, uint64_t *recorded,
		       struct error *error)
{
	struct job job = { .run = run_snapshot };

	snprintf(job.path, sizeof(job.path), "%s", path);
	const bool succeeded = call(recorder, &job, error);
	*recorded = job.recorded;
	return succeeded;
}

struct tally recorder_tally(struct recorder *recorder, uint64_t id)
{
	struct tally tally = { 0 };

	pthread_mutex_lock(&recorder->lock);
	for (const struct recorded_channel *channel = recorder->recording.sources.channels; channel;
	     channel = channel->next)
		if (channel->config.id == id)
			tally = channel->published;
	pthread_mutex_unlock(&recorder->lock);
	return tally;
}

bool recorder_output_error(struct recorder *recorder, struct error *error, bool *lasting)
{
	pthread_mutex_lock(&recorder->lock);
	*error = recorder->output_error;
	*lasting = recorder->output_failing;
	pthread_mutex_unlock(&recorder->lock);
	return error->code;
}
