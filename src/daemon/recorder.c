#include "daemon/recorder.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>

#include "base/os.h"
#include "daemon/recording.h"
#include "daemon/recording_setup.h"
#include "drain/gate.h"
#include "drain/resume.h"
#include "drain/snapshot.h"

#define CLOCK_INTERVAL NS_PER_S

enum {
	PATIENCE_SECONDS = 4
};

struct job {
	bool (*run)(struct recording *recording, struct job *job); /* Null when it is done. */
	char path[PATH_MAX];
	struct outlet *outlet;
	uint64_t max_size;
	struct rotation_schedule schedule;
	bool unattended;
	uint64_t recorded;
	bool succeeded;
	struct error error;
};

struct recorder {
	struct shm_gate *gate;
	_Atomic uint64_t heartbeat; /* When the thread last made progress; zero while it sleeps. */
	_Atomic bool sync_wanted;
	bool adopted;
	struct outlet *_Atomic outlets;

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
	crew_free(&recorder->recording.crew);
	tap_close(&recorder->recording.tap);
	kernel_feeds_free(&recorder->recording.kernel);
	sources_free(&recorder->recording.sources);
	for (struct outlet *outlet = recorder->outlets; outlet;)
		outlet_free(TAKE(outlet, outlet->next));
	buffer_free(&recorder->recording.drain.window);
	journal_close(recorder->recording.drain.journal);
	gate_unmap(recorder->gate);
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
		if (!job->succeeded && job->unattended)
			recorder->recording.drain.output_error = job->error;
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

	STORE(recorder->heartbeat, 0);
	atomic_store(&gate->sleeping,
		     recording_drains(&recorder->recording) || recorder->recording.tap.tails);
	/* Orders that before the reads of the heads, and pairs with an urgent writer's fence. */
	atomic_thread_fence(memory_order_seq_cst);
	if (now < deadline && !recording_is_behind(&recorder->recording))
		os_futex_wait(&gate->doorbell, doorbell,
			      deadline == UINT64_MAX ? 0 : deadline - now);
	STORE(gate->sleeping, 0);
	STORE(recorder->heartbeat, os_monotonic_ns());
}

static void *record(void *argument)
{
	struct recorder *recorder = argument;
	struct recording *recording = &recorder->recording;
	uint64_t next_sample = 0;

	pthread_setname_np(pthread_self(), "recorder");
	STORE(recorder->heartbeat, os_monotonic_ns());
	/* From here on the thread has the rights of the session's owner. */
	sources_refresh(&recording->sources, true);
	if (recorder->adopted) {
		if (recording->outlet)
			outlet_review_journal(recording->outlet);
		resume_draining(&recording->sources, recording->drain.journal,
				recording->crew.logs);
		if (recording->outlet)
			outlet_resume(recording->outlet);
		rotation_resume(recording);
	}
	for (;;) {
		const uint32_t doorbell = LOAD_ACQUIRE(recorder->gate->doorbell);

		LIST_FOR_EACH(outlet, recorder_outlets(recorder))
			outlet_retry(outlet);
		if (atomic_exchange(&recorder->sync_wanted, false))
			recording_sync(recording);
		/* The clock is tended early when that saves a wake-up. */
		if (os_monotonic_ns() + CLOCK_INTERVAL / 4 >= next_sample) {
			clock_map_sample(&recording->drain.clock);
			gate_review_clock(recorder->gate, recording->kernel.first);
			next_sample = os_monotonic_ns() + CLOCK_INTERVAL;
		}

		if (!do_job(recorder))
			break;

		const uint64_t next = recording_step(recording);
		pthread_mutex_lock(&recorder->lock);
		publish_results(recorder);
		pthread_mutex_unlock(&recorder->lock);
		sleep_until(recorder, doorbell,
			    recording_is_active(recording) ? SMALLER(next, next_sample) : next);
	}
	release(recorder);
	return NULL;
}

static bool prepare(struct recorder *recorder, const struct recorder_options *options,
		    struct error *error)
{
	struct recording *recording = &recorder->recording;
	pthread_t thread;

	pthread_mutex_init(&recorder->lock, NULL);
	pthread_cond_init(&recorder->job_done, NULL);

	const bool opened = recording_open(recording, options, &recorder->heartbeat, error);
	recorder->gate = recording->drain.gate;
	if (!opened)
		return false;
	recorder->sync_wanted = recorder->adopted = options->adopt;
	recorder->outlets = options->outlet;
	errno = pthread_create(&thread, NULL, record, recorder);
	if (errno)
		recorder->outlets = NULL;
	return errno ? fail_errno(error, "cannot start the session's thread")
		     : !pthread_detach(thread);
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
	if (recorder->gate && !options->adopt)
		gate_end(recorder->gate, recorder->recording.sources.folder);
	release(recorder);
	return NULL;
}

void recorder_free(struct recorder *recorder)
{
	kernel_feeds_close(&recorder->recording.kernel);
	gate_end(recorder->gate, recorder->recording.sources.folder);
	pthread_mutex_lock(&recorder->lock);
	recorder->ending = true;
	gate_ring_doorbell(recorder->gate);
	pthread_mutex_unlock(&recorder->lock);
}

bool recorder_add_channel(struct recorder *recorder, const struct channel_config *config,
			  struct error *error)
{
	if (!recording_add_channel(&recorder->recording, config, error))
		return false;
	atomic_store(&recorder->sync_wanted, true);
	gate_ring_doorbell(recorder->gate);
	return true;
}

static bool is_hung(const struct recorder *recorder)
{
	const uint64_t heartbeat = LOAD(recorder->heartbeat);

	return heartbeat && os_monotonic_ns() - heartbeat >= PATIENCE_SECONDS * NS_PER_S;
}

static bool fail_hung(struct error *error)
{
	return fail(error, "timeout",
		    "the output has not responded for %d seconds; events wait in the buffers until "
		    "it does",
		    PATIENCE_SECONDS);
}

/* With the lock. */
static bool wait_for_job(struct recorder *recorder, struct error *error)
{
	while (recorder->job.run) {
		const uint64_t heartbeat = LOAD(recorder->heartbeat);
		struct timespec deadline;

		clock_gettime(CLOCK_MONOTONIC, &deadline);
		deadline.tv_sec++;
		if (pthread_cond_clockwait(&recorder->job_done, &recorder->lock, CLOCK_MONOTONIC,
					   &deadline) == ETIMEDOUT &&
		    recorder->job.run && heartbeat == LOAD(recorder->heartbeat) &&
		    is_hung(recorder))
			return fail_hung(error);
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
		done = job->unattended || wait_for_job(recorder, error);
	}
	if (done && !job->unattended)
		*job = recorder->job;
	pthread_mutex_unlock(&recorder->lock);
	if (done && !job->succeeded)
		*error = job->error;
	return done && job->succeeded;
}

static bool run_sync(struct recording *recording, struct job *job)
{
	return recording_sync(recording) || fail_memory(&job->error);
}

bool recorder_sync(struct recorder *recorder, struct error *error)
{
	return call(recorder, &(struct job){ .run = run_sync }, error);
}

bool recorder_set_kernel_wish(struct recorder *recorder, uint64_t channel,
			      const struct kernel_wish *wish, struct error *error)
{
	return kernel_feeds_apply(&recorder->recording.kernel, channel, wish, error);
}

void recorder_dump_kernel_state(struct recorder *recorder)
{
	kernel_feeds_dump_state(&recorder->recording.kernel);
}

static bool run_start(struct recording *recording, struct job *job)
{
	(void)job;
	recording_sync(recording);
	if (!sources_have_chunk(&recording->sources))
		rotation_restart(recording);
	recording_write_metadata(recording);
	return true;
}

bool recorder_start(struct recorder *recorder, struct error *error)
{
	if (!call(recorder, &(struct job){ .run = run_start }, error))
		return false;
	gate_open(recorder->gate, recorder->recording.kernel.first);
	gate_ring_doorbell(recorder->gate);
	if (kernel_feeds_follow_gate(&recorder->recording.kernel, error))
		return true;
	recorder_stop(recorder);
	return false;
}

void recorder_stop(struct recorder *recorder)
{
	if (!gate_close(recorder->gate))
		return;
	kernel_feeds_follow_gate(&recorder->recording.kernel, NULL);
	atomic_store(&recorder->sync_wanted, true);
	gate_ring_doorbell(recorder->gate);
}

static bool run_snapshot(struct recording *recording, struct job *job)
{
	struct outlet *outlet = job->outlet;

	sources_refresh(&recording->sources, true);
	if (recording->kernel.first)
		recording_flush(recording);

	const bool taken = snapshot_take(&recording->sources, &recording->drain, job->path,
					 outlet ? &outlet->sink : NULL, job->max_size,
					 &job->recorded, &job->error);
	if (outlet)
		os_remove_tree(AT_FDCWD, outlet->tree);
	return taken;
}

bool recorder_snapshot(struct recorder *recorder, struct outlet *outlet, const char *path,
		       uint64_t max_size, uint64_t *recorded, struct error *error)
{
	struct job job = { .run = run_snapshot, .outlet = outlet, .max_size = max_size };

	snprintf(job.path, sizeof(job.path), "%s%s%s", outlet ? outlet->tree : "",
		 outlet ? "/" : "", path);
	const bool succeeded = call(recorder, &job, error);
	*recorded = job.recorded;
	return succeeded;
}

static bool run_rotate(struct recording *recording, struct job *job)
{
	if (!recording_is_active(recording) && recording->drain.journal->rotations &&
	    !sources_have_chunk(&recording->sources))
		return fail(&job->error, "cannot-rotate",
			    "session %s has been rotated since it was stopped",
			    recording->sources.origin->session);
	return rotation_rotate(recording, job->path, &job->error);
}

bool recorder_rotate(struct recorder *recorder, char *path, struct error *error)
{
	struct job job = { .run = run_rotate, .unattended = !path, .succeeded = true };

	if (!call(recorder, &job, error))
		return false;
	if (path)
		memcpy(path, job.path, sizeof(job.path));
	return true;
}

static bool run_finish(struct recording *recording, struct job *job)
{
	if (!recording_sync(recording))
		return fail_memory(&job->error);
	return !recording->drain.journal->rotations || !sources_have_chunk(&recording->sources) ||
	       rotation_rotate(recording, job->path, &job->error);
}

bool recorder_finish(struct recorder *recorder, char path[PATH_MAX], struct error *error)
{
	struct job job = { .run = run_finish };
	const bool succeeded = call(recorder, &job, error);

	kernel_feeds_close(&recorder->recording.kernel);
	snprintf(path, PATH_MAX, "%s", succeeded ? job.path : "");
	return succeeded;
}

static bool run_schedule(struct recording *recording, struct job *job)
{
	if (job->schedule.timer_us != recording->rotation.schedule.timer_us)
		recording->rotation.began_ns = os_monotonic_ns();
	recording->rotation.schedule = job->schedule;
	return true;
}

bool recorder_schedule(struct recorder *recorder, struct rotation_schedule schedule,
		       struct error *error)
{
	return call(recorder, &(struct job){ .run = run_schedule, .schedule = schedule }, error);
}

static bool run_clear(struct recording *recording, struct job *job)
{
	return recording_clear(recording, &job->error);
}

bool recorder_clear(struct recorder *recorder, struct error *error)
{
	return call(recorder, &(struct job){ .run = run_clear }, error);
}

static bool run_resample_clock(struct recording *recording, struct job *job)
{
	(void)job;
	recording_resample_clock(recording);
	return true;
}

bool recorder_resample_clock(struct recorder *recorder, struct error *error)
{
	return call(recorder, &(struct job){ .run = run_resample_clock }, error);
}

void recorder_attach_tail(struct recorder *recorder, struct tail *tail)
{
	tap_attach(&recorder->recording.tap, tail, recorder->gate);
}

static bool run_end_outlets(struct recording *recording, struct job *job)
{
	(void)recording;
	LIST_FOR_EACH(outlet, job->outlet)
		outlet_end(outlet);
	return true;
}

bool recorder_end_outlets(struct recorder *recorder, struct error *error)
{
	return call(recorder, &(struct job){ .run = run_end_outlets, .outlet = recorder->outlets },
		    error);
}

void recorder_add_outlet(struct recorder *recorder, struct outlet *outlet)
{
	outlet->next = recorder->outlets;
	recorder->outlets = outlet;
}

struct outlet *recorder_outlets(const struct recorder *recorder)
{
	return recorder->outlets;
}

const char *recorder_folder(const struct recorder *recorder)
{
	return recorder->recording.sources.folder;
}

static const struct recorded_channel *find_channel(const struct recorder *recorder, uint64_t id)
{
	const struct recorded_channel *channel = recorder->recording.sources.channels;

	while (channel && channel->config.id != id)
		channel = channel->next;
	return channel;
}

bool recorder_channel(const struct recorder *recorder, uint64_t id, struct channel_config *config)
{
	const struct recorded_channel *channel = find_channel(recorder, id);

	if (channel)
		*config = channel->config;
	return channel;
}

struct tally recorder_tally(struct recorder *recorder, uint64_t id)
{
	const struct recorded_channel *channel = find_channel(recorder, id);

	pthread_mutex_lock(&recorder->lock);
	const struct tally tally = channel ? channel->published : (struct tally){ 0 };
	pthread_mutex_unlock(&recorder->lock);
	return tally;
}

bool recorder_was_tailed(struct recorder *recorder, uint64_t id)
{
	const struct recorded_channel *channel = find_channel(recorder, id);

	return channel && channel->tailed;
}

uint64_t recorder_crashes(const struct recorder *recorder)
{
	return recorder->recording.crashes;
}

bool recorder_output_error(struct recorder *recorder, struct error *error, bool *lasting)
{
	pthread_mutex_lock(&recorder->lock);
	*error = recorder->output_error;
	*lasting = recorder->output_failing;
	pthread_mutex_unlock(&recorder->lock);
	if (is_hung(recorder))
		*lasting = !fail_hung(error);
	return error->code;
}
