/* Crashes in the way that its argument names. Tests find lines by the marks after "at:". */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <furrow/crash.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

/* Writing to `sink` after a call keeps it from becoming a jump. */
static volatile int sink, zero, zero_is_due, one = 1;
static volatile int *volatile nowhere;
static void (*volatile no_function)(void);
static const char *argument;
static sem_t ready;

INLINED void inner(void)
{
	*nowhere = 1; /* at:inner */
}

INLINED void middle(void)
{
	inner(); /* at:middle */
	sink++;
}

APART void segv(void)
{
	middle(); /* at:segv */
	sink++;
}

APART void readonly(void)
{
	volatile int *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*page = 1; /* at:readonly */
}

APART void wild(void)
{
	nowhere = (int *)0xdeadbeefdeadbeef;
	*nowhere = 2; /* at:wild */
}

APART void null(void)
{
	no_function(); /* at:null */
	sink++;
}

APART void bus(void)
{
	volatile int *past = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0);

	*past = 1; /* at:bus */
}

APART void divide(void)
{
	sink = sink / zero; /* at:divide */
}

APART void illegal(void)
{
	__asm__ volatile("ud2"); /* at:illegal */
}

APART void trap(void)
{
	__asm__ volatile("int3; nop"); /* at:trap */
}

APART void aborts(void)
{
	abort(); /* at:aborts */
}

APART void refused(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpriority, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, filter });
	sink = (int)syscall(SYS_getpriority, 0, 0); /* at:refused */
}

APART void waits(void)
{
	puts("ready");
	fflush(stdout);
	sink = getchar();
}

APART void pong(void);

APART void ping(void)
{
	if (one)
		pong(); /* at:ping */
	sink++;
}

APART void pong(void)
{
	if (one)
		ping(); /* at:pong */
	sink--;
}

APART void recurse(int depth)
{
	if (depth)
		recurse(depth - 1); /* at:recurse */
	else
		segv();
	sink++;
}

static void deep(void)
{
	recurse(1000);
}

/* The order of the calls has no cycle that repeats much. */
APART void wander(unsigned depth)
{
	static void (*volatile again)(unsigned) = wander;

	if (!depth) {
		segv();
	} else if (__builtin_parity(depth)) {
		again(depth - 1);
		sink += 2;
	} else {
		sink ^= 5;
		wander(depth - 1);
	}
	sink++;
}

static void irregular(void)
{
	wander(3000);
}

APART void late(void)
{
	((void (*)(void))dlsym(dlopen(argument, RTLD_NOW), "plugin_run"))(); /* at:late */
	sink++;
}

APART void *idle(void *name)
{
	prctl(PR_SET_NAME, name);
	sem_post(&ready);
	while (one)
		pause(); /* at:idle */
	return NULL;
}

static void start(void *(*run)(void *), const char *name)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	if (pthread_create(&thread, &small, run, (void *)name))
		exit(3);
	sem_wait(&ready);
}

static void *chatter(void *unused)
{
	sem_post(&ready);
	while (write(STDERR_FILENO, "chatter\n", 8) > 0)
		usleep(200);
	return unused;
}

static int linger(void *unused)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sem_post(&ready);
	return (int)syscall(SYS_pause, unused);
}

/* The parent of a vfork cannot be stopped. */
static void *stuck(void *name)
{
	_Alignas(16) static char stack[1 << 16];

	prctl(PR_SET_NAME, name);
	clone(linger, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, NULL);
	return NULL;
}

static void company(void)
{
	start(idle, "a\033[2J\n\xff");
	start(stuck, "stuck");
	start(chatter, NULL);
	segv();
}

static void crowd(void)
{
	for (long left = strtol(argument, NULL, 10); left; left--)
		start(idle, "idle");
	segv();
}

static void *copy_to_output(void *from)
{
	char bytes[4096];
	ssize_t count;

	sem_post(&ready);
	while ((count = read(*(int *)from, bytes, sizeof(bytes))) > 0)
		sink = (int)write(STDOUT_FILENO, bytes, (size_t)count);
	return NULL;
}

/* As a logger does that takes over standard error. */
static void own_reader(void)
{
	static int ends[2];

	if (pipe(ends) || fcntl(ends[0], F_SETPIPE_SZ, 4096) < 0)
		exit(3);
	dup2(ends[1], STDERR_FILENO);
	start(copy_to_output, (const char *)&ends[0]);
	crowd();
}

static void *outlive(void *first)
{
	pthread_join((pthread_t)first, NULL);
	segv();
	return NULL;
}

static void orphan(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outlive, (void *)pthread_self());
	pthread_exit(NULL);
}

static void *divide_when_told(void *unused)
{
	sem_post(&ready);
	while (!zero_is_due)
		sched_yield();
	divide();
	return unused;
}

static void both(void)
{
	start(divide_when_told, NULL);
	zero_is_due = 1;
	segv();
}

#define WAY(name) \
	{ \
#name, name \
	}

int main(int count, char **words)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = { WAY(segv),	  WAY(readonly), WAY(wild),	  WAY(null),   WAY(bus),
		     WAY(divide), WAY(illegal),	 WAY(trap),	  WAY(aborts), WAY(refused),
		     WAY(waits),  WAY(ping),	 WAY(irregular),  WAY(deep),   WAY(late),
		     WAY(crowd),  WAY(company),	 WAY(own_reader), WAY(orphan), WAY(both) };

	if (count < 2 || furrow_crash_install(NULL))
		return 2;
	argument = words[2];
	sem_init(&ready, 0, 0);
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
		if (!strcmp(words[1], ways[i].name))
			ways[i].run(); /* at:main */
	return 1;
}
