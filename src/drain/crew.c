#include "drain/crew.h"

#include <sched.h>
#include <semaphore.h>

#include "base/os.h"

/* Less than this is converted in about the time that it takes to wake a thread. */
#define LEAST_SHARE (128 * KIB)
#define IDLE_TIME NS_PER_S

/* All sessions together, which bounds the daemon's memory. */
static _Atomic uint32_t helpers_hired;

struct crew_job {
	struct source *source;
	struct lane *lane;
	enum drain_depth depth;
};

struct crew_helper {
	pthread_t thread;
	sem_t begin, done;
	struct crew *crew; /* Null tells it to end. */
	struct drain drain;
};

static size_t job_count(const struct crew *crew)
{
	return crew->jobs.size / sizeof(struct crew_job);
}

static void take_jobs(struct crew *crew, struct drain *drain)
{
	const struct crew_job *jobs = (const struct crew_job *)crew->jobs.data;

	for (size_t i; (i = atomic_fetch_add(&crew->next_job, 1)) < job_count(crew);) {
		drain_lane(drain, jobs[i].source, jobs[i].lane, jobs[i].depth, NULL);
		jobs[i].lane->with_crew = true;
	}
}

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static void *help(void *argument)
{
	struct crew_helper *helper = argument;

	pthread_setname_np(pthread_self(), "drain");
	for (await(&helper->begin); helper->crew; await(&helper->begin)) {
		/* The recorder may have dropped the line that this clock was on. */
		helper->drain.clock.span = 0;
		take_jobs(helper->crew, &helper->drain);
		sem_post(&helper->done);
	}
	return NULL;
}

static bool make_logs(struct crew *crew, struct sources *sources)
{
	struct error ignored;

	credentials_restore();
	journal_open_helper_logs(sources->folder, JOURNAL_CREATE, &crew->logs, &ignored);
	sources_act_as_owner(sources);
	return crew->logs;
}

/* A thread starts with the rights of the one that makes it: here, those of the session's owner. */
static bool hire(struct crew *crew, struct sources *sources, struct drain *lead)
{
	AUTO_FREE struct crew_helper *helper = NULL;

	if (atomic_fetch_add(&helpers_hired, 1) < JOURNAL_HELPERS &&
	    (crew->logs || make_logs(crew, sources)) && (helper = calloc(1, sizeof(*helper)))) {
		helper->crew = crew;
		sem_init(&helper->begin, 0, 0);
		sem_init(&helper->done, 0, 0);
		drain_init_helper(&helper->drain, lead,
				  journal_helper_log(crew->logs, crew->helper_count));
		if (!pthread_create(&helper->thread, NULL, help, helper)) {
			crew->helpers[crew->helper_count++] = TAKE(helper, NULL);
			return true;
		}
	}
	helpers_hired--;
	return false;
}

/* The fullest ring is the recorder's share, as it were. */
static uint32_t helpers_wanted(const struct crew *crew)
{
	uint64_t wanted = (crew->total_fill - crew->largest_fill) / LEAST_SHARE;
	cpu_set_t cpus;

	if (!wanted || crew->jobs.failed)
		return 0;
	wanted = SMALLER(wanted, job_count(crew) - 1);
	/* That fails only where there are more CPUs than a set has room for. */
	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		wanted = SMALLER(wanted, (uint64_t)CPU_COUNT(&cpus) - 1);
	return (uint32_t)SMALLER(wanted, (uint64_t)JOURNAL_HELPERS);
}

static uint32_t muster(struct crew *crew, struct sources *sources, struct drain *lead)
{
	const uint32_t wanted = helpers_wanted(crew);

	if (!wanted)
		return 0;
	crew->last_needed = os_monotonic_ns();
	while (crew->helper_count < wanted && crew->last_needed >= crew->next_hiring)
		if (!hire(crew, sources, lead))
			crew->next_hiring = crew->last_needed + IDLE_TIME;
	return SMALLER(wanted, crew->helper_count);
}

void crew_add_lane(struct crew *crew, struct source *source, struct lane *lane, uint64_t fill,
		   enum drain_depth depth)
{
	buffer_append(&crew->jobs, &(struct crew_job){ source, lane, depth },
		      sizeof(struct crew_job));
	crew->total_fill += fill;
	crew->largest_fill = LARGER(crew->largest_fill, fill);
}

void crew_drain(struct crew *crew, struct sources *sources, struct drain *lead)
{
	const uint32_t count = muster(crew, sources, lead);

	STORE(crew->next_job, 0);
	for (uint32_t i = 0; i < count; i++)
		sem_post(&crew->helpers[i]->begin);
	if (count)
		take_jobs(crew, lead);
	for (uint32_t i = 0; i < count; i++) {
		struct crew_helper *helper = crew->helpers[i];

		/* One that has not got a CPU yet is not waited for. */
		if (sem_trywait(&helper->begin))
			await(&helper->done);
		lead->packer.bytes += TAKE(helper->drain.packer.bytes, 0);
	}
	crew->jobs.size = crew->total_fill = crew->largest_fill = 0;
	crew->jobs.failed = false;
}

void crew_rest(struct crew *crew, bool now)
{
	if (!crew->helper_count || (!now && os_monotonic_ns() - crew->last_needed < IDLE_TIME))
		return;
	while (crew->helper_count) {
		struct crew_helper *helper = crew->helpers[--crew->helper_count];

		helper->crew = NULL;
		sem_post(&helper->begin);
		pthread_join(helper->thread, NULL);
		buffer_free(&helper->drain.window);
		free(helper);
		helpers_hired--;
	}
}

void crew_free(struct crew *crew)
{
	crew_rest(crew, true);
	buffer_free(&crew->jobs);
	journal_close_helper_logs(crew->logs);
}
