/* usage: crashes CASE [FOLDER]. The tests find lines by the marks that start with an at sign. */
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <errno.h>
#include <furrow/crash.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

int *volatile nowhere;
void (*volatile nothing)(void);
/* Touched after a call, so that it is not a tail call. */
volatile int after;
static volatile LONG waiting;

INLINE void inner(void)
{
	*nowhere = 1; /* @inner */
}

NOINLINE void outer(void)
{
	after++;
	inner(); /* @outer */
	after++;
}

INLINE void inlined_caller(void)
{
	outer(); /* @inlined_caller */
}

NOINLINE void write_null(void)
{
	after++;
	inlined_caller(); /* @write_null */
	after++;
}

NOINLINE void call_null(void)
{
	nothing(); /* @call_null */
	after++;
}

NOINLINE void divide(void)
{
	after = (int)GetCurrentProcessId() / after; /* @divide */
}

NOINLINE void give_up(void)
{
	abort(); /* @give_up */
}

NOINLINE void raise_own(void)
{
	RaiseException(0xe0001234, 0, 0, NULL); /* @raise_own */
	after++;
}

NOINLINE void load_late(void)
{
	int (*crash)(int *) = (int (*)(int *))(void (*)(void))GetProcAddress(
		LoadLibraryA("late.dll"), "crash_late");

	after = crash(nowhere); /* @load_late */
}

void pong(int depth);

NOINLINE void ping(int depth)
{
	if (depth == 0)
		outer();
	pong(depth - 1); /* @ping */
	after++;
}

NOINLINE void pong(int depth)
{
	ping(depth - 1); /* @pong */
	after--;
}

NOINLINE void recurse(void)
{
	ping(1000); /* @recurse */
	after++;
}

NOINLINE void overflow(void)
{
	ping(-1); /* @overflow */
	after++;
}

/* The Thue-Morse sequence never has the same thing three times in a row. */
NOINLINE void wander(unsigned depth)
{
	if (depth == 0) {
		outer();
	} else if (__builtin_parity(depth)) {
		after = 0; /* Keeps the compiler from making one call of the two. */
		wander(depth - 1);
		after += 3;
	} else {
		wander(depth - 1);
		after *= 5;
	}
}

NOINLINE void go_deep(void)
{
	wander(3000);
	after++;
}

static DWORD WINAPI run(void *function)
{
	((void (*)(void))function)();
	return 0;
}

static HANDLE start(void (*function)(void))
{
	return CreateThread(NULL, 0, run, (void *)function, 0, NULL);
}

NOINLINE void overflow_a_thread(void)
{
	WaitForSingleObject(start(overflow), INFINITE); /* @overflow_a_thread */
	after++;
}

NOINLINE void race(void)
{
	InterlockedIncrement(&waiting);
	while (waiting < 4)
		;
	outer(); /* @race */
	after++;
}

NOINLINE void crash_together(void)
{
	HRESULT(WINAPI * name)
	(HANDLE, PCWSTR) =
		(void *)GetProcAddress(GetModuleHandleA("kernel32.dll"), "SetThreadDescription");

	name(GetCurrentThread(), L"m\u00e4in\n\"");
	for (int i = 0; i < 4; i++)
		start(race);
	Sleep(INFINITE); /* @crash_together */
	after++;
}

NOINLINE void hold_the_heap(void)
{
	HeapLock(GetProcessHeap());
	outer();
	after++;
}

static LONG WINAPI earlier_filter(EXCEPTION_POINTERS *pointers)
{
	fprintf(stderr, "earlier filter: %lx\n", pointers->ExceptionRecord->ExceptionCode);
	fflush(stderr);
	ExitProcess(42);
}

static void earlier_handler(int number)
{
	fprintf(stderr, "earlier handler: %d\n", number);
	fflush(stderr);
	ExitProcess(43);
}

#define CASE(function) \
	{ \
#function, function \
	}

static const struct {
	const char *name;
	void (*function)(void);
} cases[] = {
	CASE(write_null), CASE(call_null),	   CASE(divide),	 CASE(give_up),
	CASE(raise_own),  CASE(load_late),	   CASE(recurse),	 CASE(overflow),
	CASE(go_deep),	  CASE(overflow_a_thread), CASE(crash_together), CASE(hold_the_heap),
};

int main(int argc, char **argv)
{
	SetErrorMode(SEM_NOGPFAULTERRORBOX);
	if (getenv("CHAIN")) {
		SetUnhandledExceptionFilter(earlier_filter);
		signal(SIGABRT, earlier_handler);
	}
	if (furrow_crash_install(NULL) != 0 || (argc > 2 && furrow_crash_install(argv[2]) != 0)) {
		fprintf(stderr, "%s\n", errno == ENAMETOOLONG ? "too long" : "not installed");
		return 1;
	}
	for (size_t i = 0; argc > 1 && i < ARRAYSIZE(cases); i++) {
		if (strcmp(argv[1], cases[i].name) == 0)
			cases[i].function(); /* @main */
	}
	return 0;
}
