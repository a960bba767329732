/* The events and helpers that the test programs share. tests/support/ticks.py reads the events. */
#pragma once

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <furrow.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

FURROW_EVENT(test, tick, FURROW_INT(uint32_t, writer), FURROW_INT(uint64_t, seq),
	     FURROW_INT(uint64_t, seal));
FURROW_EVENT(test, text, FURROW_INT(int, seq), FURROW_STRING(text));

#define CHECK(condition) \
	do { \
		if (!(condition)) { \
			fprintf(stderr, "%s:%d: %s is false (errno: %m)\n", __FILE__, __LINE__, \
				#condition); \
			_exit(99); \
		} \
	} while (0)

/* Shows whether an event is whole. */
static inline uint64_t seal(uint64_t writer, uint64_t seq)
{
	return ~(seq * 0x2545f4914f6cdd1d + writer);
}

static inline void tick(uint32_t writer, uint64_t seq)
{
	FURROW_TRACE(test, tick, writer, seq, seal(writer, seq));
}

static inline void ticks(uint32_t writer, uint64_t count)
{
	for (uint64_t seq = 0; seq < count; seq++)
		tick(writer, seq);
}

static inline long number(const char *text)
{
	return strtol(text, NULL, 10);
}

/* Bypasses stdout's buffer, which some tests need left alone. */
static inline void say_ready(void)
{
	CHECK(dprintf(STDOUT_FILENO, "ready %d\n", getpid()) > 0);
}

/* Says "ready PID". Then, for each number on the input, writes that many ticks and says "done". */
static inline void serve(uint32_t writer)
{
	uint64_t seq = 0;
	char line[32];

	say_ready();
	while (fgets(line, sizeof(line), stdin)) {
		for (long left = number(line); left > 0; left--)
			tick(writer, seq++);
		CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
	}
}

static inline void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK(!sched_setaffinity(0, sizeof(set), &set));
}

/* One page of a file, which is made if it is missing. */
static inline void *map_shared(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT, 0644);

	CHECK(fd >= 0 && !ftruncate(fd, 4096));
	void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(memory != MAP_FAILED && !close(fd));
	return memory;
}

static inline pthread_t start_thread(void *(*function)(void *), long argument)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, function, (void *)argument));
	return thread;
}

/* A program with several scenarios has a table of these, which a null name ends. */
struct scenario {
	const char *name;
	void (*play)(void);
};

static inline int play(const struct scenario *scenario, int argc, char **argv)
{
	CHECK(argc == 2);
	while (scenario->name && strcmp(scenario->name, argv[1]) != 0)
		scenario++;
	CHECK(scenario->name);
	scenario->play();
	return 0;
}
