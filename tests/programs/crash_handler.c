/*
 * Crashes as its arguments say: each names a step, and they run in order. Tests find lines by the
 * comments that start with @.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#ifndef UNLINKED
#include <furrow/crash.h>
#endif

/* The store keeps the last call from becoming a jump. */
#define STEP(name, ...) \
	static __attribute__((noinline)) void name(void) \
	{ \
		__VA_ARGS__; \
		sink = 0; \
	}

static volatile int sink, zero;
static int *volatile nowhere;
static void (*volatile no_function)(void);
static char *volatile page;
static pthread_barrier_t barrier;
static pthread_t threads[4];
static sigjmp_buf recovery;
static struct sigaction replaced;

static void check(int holds)
{
	if (!holds)
		_exit(99);
}

static void say(const char *text)
{
	check(write(STDOUT_FILENO, text, strlen(text)) > 0);
}

static __attribute__((noinline)) int recurse(int depth)
{
	if (depth >= 0)
		sink = recurse(depth + 1); // @recurse
	return sink;
}

static void trap_call(unsigned number)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	check(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	      !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, filter }));
}

static char *map(int protection, int fd)
{
	return mmap(NULL, 4096, protection, MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
}

#ifdef __aarch64__
#define ILLEGAL "udf 0"
#define BREAKPOINT "brk 0"
#else
#define ILLEGAL "ud2"
#define BREAKPOINT "int3; nop"
#endif

STEP(segv, *nowhere = 1)						   // @segv
STEP(bus, sink = (unsigned char)*map(PROT_READ, memfd_create("empty", 0))) // @bus
STEP(ill, __asm__ volatile(ILLEGAL))					   // @ill
STEP(fpe, sink = sink / zero)						   // @fpe
STEP(abrt, abort())							   // @abrt
STEP(trap, __asm__ volatile(BREAKPOINT))				   // @trap
STEP(sys, trap_call(SYS_getsid); syscall(SYS_getsid, 0))		   // @sys
STEP(null_call, no_function())						   // @null_call
STEP(overflow, recurse(0))
STEP(raise_segv, raise(SIGSEGV))
STEP(barrier_fault, page = map(PROT_NONE, -1); *page = 1) // @barrier_fault
STEP(write_fault, page = map(PROT_READ, -1); *page = 1)
STEP(try_segv, if (!sigsetjmp(recovery, 1)) segv())

/* malloc_stats() prints while it holds the lock of the arena. */
static ssize_t write_badly(void *cookie, const char *text, size_t size)
{
	(void)cookie, (void)text;
	segv();
	return (ssize_t)size;
}

STEP(in_malloc, stderr = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_badly });
     setbuf(stderr, NULL); malloc_stats())

static void *run(void *step)
{
	pthread_barrier_wait(&barrier);
	((void (*)(void))step)();
	return NULL;
}

static void start(unsigned count, void (*step)(void))
{
	pthread_barrier_init(&barrier, NULL, count + 1);
	for (unsigned i = 0; i < count; i++)
		check(!pthread_create(&threads[i], NULL, run, step));
}

static int run_c11(void *crashes)
{
	if (crashes)
		overflow();
	return -7;
}

static int c11_result(void *crashes)
{
	thrd_t thread;
	int result = 0;

	check(thrd_create(&thread, run_c11, crashes) == thrd_success);
	thrd_join(thread, &result);
	return result;
}

static int count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	int count = 0;

	for (int byte; (byte = getc(maps)) != EOF;)
		count += byte == '\n';
	fclose(maps);
	return count;
}

STEP(idle, for (;;) pause()) // @idle
STEP(go, pthread_barrier_wait(&barrier))
STEP(join, pthread_join(threads[0], NULL))
STEP(idle_thread, start(1, idle); go())
STEP(overflow_thread, start(1, overflow))
STEP(four_threads, start(4, segv))
STEP(c11_overflow, c11_result(&barrier))
STEP(many_threads, c11_result(NULL); const int before = count_mappings();
     for (int i = 0; i < 200; i++) check(c11_result(NULL) == -7);
     check(count_mappings() < before + 10))
STEP(wait_for_input, check(getchar() == EOF))

static char *own_stack;

STEP(small_stack, const size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 2048;
     own_stack = (char *)mmap(NULL, 4096 + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
		 4096;
     check(!mprotect(own_stack, size, PROT_READ | PROT_WRITE) &&
	   !sigaltstack(&(stack_t){ .ss_sp = own_stack, .ss_size = size }, NULL)))
STEP(same_stack, stack_t now; check(!sigaltstack(NULL, &now) && now.ss_sp == own_stack))
STEP(no_descriptors, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 32 });
     while (open("/dev/null", O_RDONLY) >= 0))
STEP(close_stderr, close(STDERR_FILENO))
STEP(broken_stderr, int ends[2]; check(!pipe(ends)); dup2(ends[1], STDERR_FILENO); close(ends[0]))
STEP(full_stderr, int ends[2]; check(!pipe2(ends, O_NONBLOCK)); while (write(ends[1], ends, 8) > 0);
     fcntl(ends[1], F_SETFL, 0); dup2(ends[1], STDERR_FILENO))
STEP(not_dumpable, prctl(PR_SET_DUMPABLE, 0))
STEP(no_clone, trap_call(SYS_clone))
STEP(damage_modules, _r_debug.r_map->l_next->l_next = (struct link_map *)8)
STEP(in_child, int status; if (!fork()) segv(); wait(&status); check(WTERMSIG(status) == SIGSEGV))

static void handle(void (*handler)(int, siginfo_t *, void *))
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO },
		  &replaced);
}

#define HANDLER(name, ...) \
	static void on_##name(int number, siginfo_t *info, void *context) \
	{ \
		(void)number, (void)info, (void)context; \
		say(#name "\n"); \
		__VA_ARGS__; \
	} \
	STEP(name, handle(on_##name))

HANDLER(returns, check(!info->si_addr))
HANDLER(raises, signal(number, SIG_DFL); raise(number))
HANDLER(aborts, abort())
HANDLER(exits, _exit(42))
HANDLER(jumps, siglongjmp(recovery, 1))
HANDLER(chains, replaced.sa_sigaction(number, info, context))
HANDLER(repairs, mprotect(page, 4096, PROT_READ | PROT_WRITE))
HANDLER(gives_up, signal(number, SIG_DFL))
HANDLER(seeks_children, sigset_t pending; sigpending(&pending);
	check(!sigismember(&pending, SIGCHLD) && waitpid(-1, NULL, __WALL | WNOHANG) < 0 &&
	      errno == ECHILD))
STEP(block_sigchld, sigset_t set; sigemptyset(&set); sigaddset(&set, SIGCHLD);
     sigprocmask(SIG_BLOCK, &set, NULL))
STEP(ignore, signal(SIGSEGV, SIG_IGN); signal(SIGABRT, SIG_IGN); signal(SIGCHLD, SIG_IGN))

#ifdef UNLINKED
STEP(install, check(0))
#else
STEP(install, check(!furrow_crash_install(NULL)))
#endif

#define ROW(name) \
	{ \
#name, name \
	}

static const struct {
	const char *name;
	void (*run)(void);
} steps[] = {
	ROW(segv),
	ROW(bus),
	ROW(ill),
	ROW(fpe),
	ROW(abrt),
	ROW(trap),
	ROW(sys),
	ROW(null_call),
	ROW(overflow),
	ROW(raise_segv),
	ROW(barrier_fault),
	ROW(write_fault),
	ROW(try_segv),
	ROW(in_malloc),
	ROW(go),
	ROW(join),
	ROW(idle_thread),
	ROW(overflow_thread),
	ROW(four_threads),
	ROW(c11_overflow),
	ROW(many_threads),
	ROW(wait_for_input),
	ROW(small_stack),
	ROW(same_stack),
	ROW(no_descriptors),
	ROW(close_stderr),
	ROW(broken_stderr),
	ROW(full_stderr),
	ROW(not_dumpable),
	ROW(no_clone),
	ROW(damage_modules),
	ROW(in_child),
	ROW(returns),
	ROW(raises),
	ROW(aborts),
	ROW(exits),
	ROW(jumps),
	ROW(chains),
	ROW(repairs),
	ROW(gives_up),
	ROW(seeks_children),
	ROW(block_sigchld),
	ROW(ignore),
	ROW(install),
};

int main(int count, char **arguments)
{
	const size_t known = sizeof(steps) / sizeof(*steps);

	for (int i = 1; i < count; i++) {
		size_t step = 0;

		while (step < known && strcmp(steps[step].name, arguments[i]) != 0)
			step++;
		if (step < known)
			steps[step].run(); // @main
		else
#ifdef NO_DLOPEN
			check(0);
#else
			check(!!dlopen(arguments[i], RTLD_NOW));
#endif
	}
	return 0;
}
