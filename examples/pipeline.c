/*
 * Three workers take lines from a queue and count their words. To see it happen:
 *
 *	furrow record -o trace --functions -- ./pipeline
 *	furrow view trace
 *	furrow report trace
 */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include <furrow.h>

enum {
	WORKERS = 3
};

FURROW_EVENT(pipeline, counted, FURROW_INT(int, worker), FURROW_INT(int, words));
FURROW_SPAN(pipeline, job, FURROW_INT(int, worker), FURROW_STRING(line));
FURROW_COUNTER(pipeline, waiting);

static const char *const lines[] = {
	"plough the field",	"sow the seed in rows", "wait for rain", "",
	"pull up the weeds",	"wait for sun",		"reap",		 "thresh and winnow",
	"carry it to the mill",
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int waiting = sizeof(lines) / sizeof(lines[0]);

struct worker {
	pthread_t thread;
	int number;
	int words;
};

static const char *take_line(void)
{
	const char *line = NULL;

	pthread_mutex_lock(&lock);
	if (waiting > 0) {
		line = lines[--waiting];
		FURROW_COUNT(pipeline, waiting, waiting);
	}
	pthread_mutex_unlock(&lock);
	return line;
}

static int count_words(int worker, const char *line)
{
	/* The span ends at either return. */
	FURROW_SCOPE(pipeline, job, worker, line);
	int words = 1;

	if (!*line) {
		FURROW_LOG(FURROW_WARNING, "worker %d got an empty line", worker);
		return 0;
	}
	for (const char *space = strchr(line, ' '); space; space = strchr(space + 1, ' '))
		words++;
	/* Stands for real work, and gives the other workers a turn. */
	nanosleep(&(struct timespec){ .tv_nsec = words * 1000000L }, NULL);
	FURROW_TRACE(pipeline, counted, worker, words);
	return words;
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	for (const char *line = take_line(); line; line = take_line())
		worker->words += count_words(worker->number, line);
	return NULL;
}

int main(void)
{
	struct worker workers[WORKERS] = { 0 };
	int words = 0;

	FURROW_LOG(FURROW_INFO, "starting %d workers", WORKERS);
	for (int i = 0; i < WORKERS; i++) {
		workers[i].number = i;
		errno = pthread_create(&workers[i].thread, NULL, work, &workers[i]);
		if (errno)
			err(1, "cannot start a worker");
	}
	for (int i = 0; i < WORKERS; i++) {
		pthread_join(workers[i].thread, NULL);
		words += workers[i].words;
	}
	FURROW_LOG(FURROW_INFO, "counted %d words", words);
	printf("%d words\n", words);
	return 0;
}
