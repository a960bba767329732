/*
 * usage: ring_interrupt breakpoints|step < OFFSETS
 *
 * Interrupts writers at the instructions of libfurrow whose offsets, in hex, are on standard input.
 * For each writer it prints "WRITER FATE OFFSET HIT EVENTS"; writer 0 is this process.
 *
 *   breakpoints  finds which of them a writer reaches; then, for each, runs one writer up to it and
 *                kills it, and runs another up to it, writes on the same CPU, and lets it go on.
 *   step         single-steps one writer, and prints a line for each of them that it passes.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <furrow.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIELDS FURROW_INT(uint32_t, writer), FURROW_INT(uint32_t, seq), FURROW_INT(uint32_t, seal)
/* One of each length that is copied in its own way. */
#define STRINGS \
	FURROW_STRING(s0), FURROW_STRING(s3), FURROW_STRING(s5), FURROW_STRING(s9), \
		FURROW_STRING(s40), FURROW_STRING(s1050)

FURROW_EVENT(bare, words, FIELDS);
FURROW_EVENT(bare, pieces, FIELDS, STRINGS);
FURROW_EVENT(bare, piece, FIELDS, FURROW_STRING(s));
FURROW_EVENT(named, piece, FIELDS, FURROW_STRING(s));
FURROW_EVENT(named, words, FIELDS);
FURROW_EVENT(named, pieces, FIELDS, STRINGS);
/* These two pass a filter first. */
FURROW_EVENT(sifted, bare, FIELDS);
FURROW_EVENT(sifted, named, FIELDS);

enum {
	KINDS = 8,
	MOST_EVENTS = 200 * KINDS,
	MOST_OFFSETS = 1 << 14,
	MOST_STEPS = 10000000,
	TRAP = 0xcc,
	OWNER_IN_SPARE_FILE = 4360,
};

static volatile struct {
	uint32_t completed;
	uint32_t limit;
} * shared;

static char letters[1051];
static char *library;
static uintptr_t offsets[MOST_OFFSETS];
static size_t offset_count;
static uint32_t last_writer, own_events;

static void write_event(uint32_t writer, uint32_t seq)
{
	const uint32_t seal = ~(writer * 65599 + seq);
	static const size_t lengths[] = { 0, 3, 5, 9, 40, 1050 };
	const char *end = letters + sizeof(letters) - 1, *one = end - lengths[seq / KINDS % 6];

	if (seq % KINDS == 0)
		FURROW_TRACE(bare, words, writer, seq, seal);
	else if (seq % KINDS == 1)
		FURROW_TRACE(named, words, writer, seq, seal);
	else if (seq % KINDS == 2)
		FURROW_TRACE(bare, pieces, writer, seq, seal, end, end - 3, end - 5, end - 9,
			     end - 40, letters);
	else if (seq % KINDS == 3)
		FURROW_TRACE(sifted, bare, writer, seq, seal);
	else if (seq % KINDS == 4)
		FURROW_TRACE(sifted, named, writer, seq, seal);
	else if (seq % KINDS == 5)
		FURROW_TRACE(bare, piece, writer, seq, seal, one);
	else if (seq % KINDS == 6)
		FURROW_TRACE(named, piece, writer, seq, seal, one);
	else
		FURROW_TRACE(named, pieces, writer, seq, seal, end, end - 3, end - 5, end - 9,
			     end - 40, letters);
}

static pid_t start_writer(uint32_t limit)
{
	const uint32_t writer = ++last_writer;

	shared->completed = 0;
	shared->limit = limit;

	const pid_t child = fork();
	if (!child) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			err(77, "ptrace");
		raise(SIGSTOP);
		for (; shared->completed < shared->limit; shared->completed++)
			write_event(writer, shared->completed);
		_exit(0);
	}

	int status;
	if (child < 0 || waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
		errx(77, "cannot trace a child");
	return child;
}

/* Puts a trap at an offset, or what was there before. */
static void patch(pid_t child, uintptr_t offset, bool trap)
{
	const unsigned long word =
		(unsigned long)ptrace(PTRACE_PEEKTEXT, child, library + offset, 0);
	const unsigned char byte = trap ? TRAP : (unsigned char)library[offset];

	if (ptrace(PTRACE_POKETEXT, child, library + offset, (word & ~0xffUL) | byte))
		err(1, "cannot set a breakpoint");
}

/* Returns false if the writer has finished instead, and otherwise where it is. */
static bool run(pid_t child, enum __ptrace_request how, uintptr_t *offset)
{
	struct user_regs_struct registers;
	int status;

	if (ptrace(how, child, NULL, NULL) || waitpid(child, &status, 0) != child)
		err(1, "cannot run a writer");
	if (!status)
		return false;
	if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP ||
	    ptrace(PTRACE_GETREGS, child, NULL, &registers))
		errx(1, "a writer came to harm, with status %#x", (unsigned)status);
	registers.rip -= how == PTRACE_CONT;
	*offset = registers.rip - (uintptr_t)library;
	if (how == PTRACE_CONT) {
		patch(child, *offset, false);
		ptrace(PTRACE_SETREGS, child, NULL, &registers);
	}
	return true;
}

static void report(const char *fate, uintptr_t offset, bool hit)
{
	printf("%u %s %lx %d %u\n", last_writer, fate, offset, hit, shared->completed);
}

static void keep_reached_offsets(void)
{
	const pid_t child = start_writer(8 * MOST_EVENTS);

	for (size_t i = 0; i < offset_count; i++)
		patch(child, offsets[i], true);
	for (offset_count = 0; run(child, PTRACE_CONT, &offsets[offset_count]);)
		offset_count++;
	report("finished", 0, false);
}

/* The daemon would, but later, and until then no writer would take the way to these rings. */
static void free_spare_rings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	while (maps && fgets(line, sizeof(line), maps)) {
		const char *name = strrchr(line, '/');

		if (strstr(line, "/sessions/") && strchr(name, '.'))
			*(volatile uint64_t *)(strtoul(line, NULL, 16) + OWNER_IN_SPARE_FILE) = 0;
	}
	if (maps)
		fclose(maps);
}

static void interrupt(uintptr_t offset, bool fatally)
{
	const pid_t child = start_writer(MOST_EVENTS);
	uintptr_t reached;

	patch(child, offset, true);

	const bool hit = run(child, PTRACE_CONT, &reached);
	for (int i = 0; hit && i < KINDS; i++)
		write_event(0, own_events++);
	shared->limit = shared->completed + 2;
	if (hit && fatally && (kill(child, SIGKILL) || waitpid(child, NULL, 0) != child))
		err(1, "kill");
	if (hit && !fatally && run(child, PTRACE_CONT, &reached))
		errx(1, "a writer stopped twice");
	if (hit && fatally) {
		write_event(0, own_events++);
		free_spare_rings();
	}
	report(fatally ? "killed" : "resumed", offset, hit);
}

static void step(void)
{
	static bool passed[MOST_OFFSETS];
	const pid_t child = start_writer(2 * KINDS);
	uintptr_t offset;

	for (long steps = 0; run(child, PTRACE_SINGLESTEP, &offset); steps++) {
		if (steps == MOST_STEPS)
			errx(1, "a single-stepped call does not finish");
		for (size_t i = 0; i < offset_count; i++)
			passed[i] |= offsets[i] == offset;
	}
	for (size_t i = 0; i < offset_count; i++)
		if (passed[i])
			report("stepped", offsets[i], true);
}

int main(int argc, char **argv)
{
	cpu_set_t one_cpu;
	char line[32];
	Dl_info found;

	CPU_ZERO(&one_cpu);
	CPU_SET(sched_getcpu(), &one_cpu);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (argc != 2 || shared == MAP_FAILED || sched_setaffinity(0, sizeof(one_cpu), &one_cpu) ||
	    !dladdr(dlsym(RTLD_DEFAULT, "furrow_emit"), &found))
		errx(2, "cannot set up");
	library = found.dli_fbase;
	for (size_t i = 0; i < sizeof(letters) - 1; i++)
		letters[i] = (char)('a' + i % 26);
	while (offset_count < MOST_OFFSETS && fgets(line, sizeof(line), stdin))
		offsets[offset_count++] = strtoul(line, NULL, 16);

	if (!strcmp(argv[1], "step")) {
		step();
		return 0;
	}
	keep_reached_offsets();
	for (size_t i = 0; i < 2 * offset_count; i++)
		interrupt(offsets[i / 2], i % 2);
	printf("0 finished 0 0 %u\n", own_events);
	return 0;
}
