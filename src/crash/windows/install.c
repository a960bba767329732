/*
 * The handlers. A crashed thread may have under 2 KiB of stack left, so it only takes the lock,
 * wakes the reporting thread and watches the time.
 */
#include <errno.h>
#include <furrow/crash.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "crash/windows/json.h"
#include "crash/windows/print.h"
#include "crash/windows/stack.h"

/* In milliseconds. The stopped threads go on first, in case one has a lock that dbghelp needs. */
#define STOP_LIMIT 3000
#define TIME_LIMIT 10000
#define REPORTER_STACK (4 << 20)

typedef void(__cdecl *signal_handler)(int);

static SRWLOCK install_lock = SRWLOCK_INIT;
static LPTOP_LEVEL_EXCEPTION_FILTER earlier_filter;
static signal_handler earlier_abort_handler;
static wchar_t folder[CRASH_PATH_MAX];

static HANDLE wake, done, reporter;
static DWORD reporter_id;
/* Why the reporting thread gave up, for good. */
static const char *volatile failure;

/* The crash lock: the id of the thread whose crash is being handled, or 0. */
static volatile LONG owner;
static struct crash_cause cause;
static volatile bool has_heading;

static void write_report(void)
{
	struct crash_threads threads;

	crash_print_heading(&cause);
	has_heading = true;
	if (!crash_threads_stop(&cause, &threads)) {
		failure = "there is no memory";
		return;
	}
	if (crash_stacks_open()) {
		crash_print_threads(&threads);
		if (folder[0])
			crash_json_write(folder, &cause, &threads);
		crash_stacks_close();
	} else {
		failure = "dbghelp did not start";
	}
	crash_threads_free(&threads);
}

/* It starts ahead of time: a new thread needs the loader's lock and the heap. */
static DWORD WINAPI run_reporter(void *unused)
{
	(void)unused;
	while (WaitForSingleObject(wake, INFINITE) == WAIT_OBJECT_0) {
		write_report();
		SetEvent(done);
	}
	return 0;
}

/* Returns false if this thread has the lock already, or another keeps it past all limits. */
static bool take_crash_lock(void)
{
	const LONG self = (LONG)GetCurrentThreadId();
	const ULONGLONG deadline = GetTickCount64() + 2 * TIME_LIMIT;
	LONG found;

	while ((found = InterlockedCompareExchange(&owner, self, 0)) != 0) {
		if (found == self || GetTickCount64() > deadline)
			return false;
		Sleep(20);
	}
	return true;
}

static void wait_for_reporter(void)
{
	SetEvent(wake);
	if (WaitForSingleObject(done, STOP_LIMIT) == WAIT_OBJECT_0)
		return;
	crash_threads_resume();
	if (WaitForSingleObject(done, TIME_LIMIT - STOP_LIMIT) == WAIT_OBJECT_0)
		return;
	SuspendThread(reporter);
	failure = "the report took more than 10 s";
}

/* Returns whether this thread took the lock. It keeps it, so that a dying process reports once. */
static bool report(const EXCEPTION_RECORD *exception, const CONTEXT *context)
{
	if (GetCurrentThreadId() == reporter_id) {
		failure = "the reporting thread crashed too";
		SetEvent(done);
		Sleep(INFINITE);
	}
	if (!take_crash_lock())
		return false;
	cause.thread = GetCurrentThreadId();
	cause.exception = exception;
	cause.context = context;
	has_heading = false;
	if (!failure)
		wait_for_reporter();
	/* A crash just after the install can keep the reporting thread from ever starting. */
	if (!has_heading)
		crash_print_heading(&cause);
	if (failure)
		crash_print_addresses(&cause, failure);
	/* An earlier handler may need them. */
	crash_threads_resume();
	return true;
}

static LONG WINAPI on_exception(EXCEPTION_POINTERS *pointers)
{
	const DWORD code = pointers->ExceptionRecord->ExceptionCode;
	/* GCC's C++ runtime goes on to std::terminate from this one, and so to abort. */
	const bool is_gcc_throw = code == 0x20474343;
	const bool locked =
		!is_gcc_throw && report(pointers->ExceptionRecord, pointers->ContextRecord);
	const LONG verdict = earlier_filter ? earlier_filter(pointers) : EXCEPTION_CONTINUE_SEARCH;

	if (locked && verdict == EXCEPTION_CONTINUE_EXECUTION)
		InterlockedExchange(&owner, 0);
	return verdict;
}

/*
 * Wine runs out of stack while it looks for a handler of an overflow, and ends the thread without
 * calling any filter. Windows must not have this handler, since a program there may recover.
 */
static LONG WINAPI on_wine_exception(EXCEPTION_POINTERS *pointers)
{
	if (pointers->ExceptionRecord->ExceptionCode == EXCEPTION_STACK_OVERFLOW) {
		report(pointers->ExceptionRecord, pointers->ContextRecord);
		TerminateProcess(GetCurrentProcess(), EXCEPTION_STACK_OVERFLOW);
	}
	return EXCEPTION_CONTINUE_SEARCH;
}

static void __cdecl on_abort(int number)
{
	CONTEXT context;

	/* The C runtime has just reset it, and a second thread's abort would cut the report short.
	 */
	signal(SIGABRT, on_abort);
	RtlCaptureContext(&context);
	report(NULL, &context);
	signal(SIGABRT, earlier_abort_handler);
#ifdef _UCRT
	/* Without a handler, this runtime's abort ends the process otherwise than its raise does.
	 */
	if (earlier_abort_handler == SIG_DFL)
		abort();
#endif
	raise(number);
}

/* Both of these return 0 or an errno value. */
static int choose_folder(const char *given)
{
	wchar_t name[CRASH_PATH_MAX] = { 0 }, full[CRASH_PATH_MAX] = { 0 };

	if (!given) {
		if (GetEnvironmentVariableW(L"FURROW_CRASH_DIR", name, CRASH_PATH_MAX) >=
		    CRASH_PATH_MAX)
			return ENAMETOOLONG;
	} else if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, given, -1, name,
					CRASH_PATH_MAX) &&
		   /* What is not UTF-8 is in the program's code page, as its arguments are. */
		   (GetLastError() != ERROR_NO_UNICODE_TRANSLATION ||
		    !MultiByteToWideChar(CP_ACP, 0, given, -1, name, CRASH_PATH_MAX))) {
		return ENAMETOOLONG;
	}
	/* The program may change its directory before it crashes. */
	if (name[0]) {
		const DWORD length = GetFullPathNameW(name, CRASH_PATH_MAX, full, NULL);

		if (length == 0 || length >= CRASH_PATH_MAX)
			return length ? ENAMETOOLONG : EINVAL;
	}
	memcpy(folder, full, sizeof(folder));
	return 0;
}

static int install_handlers(void)
{
	HMODULE self;

	wake = wake ? wake : CreateEventW(NULL, FALSE, FALSE, NULL);
	done = done ? done : CreateEventW(NULL, FALSE, FALSE, NULL);
	/* Pinned, so that FreeLibrary cannot take the handlers' code away. */
	if (!wake || !done ||
	    !GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
					GET_MODULE_HANDLE_EX_FLAG_PIN,
				folder, &self))
		return ENOMEM;
	reporter = CreateThread(NULL, REPORTER_STACK, run_reporter, NULL,
				STACK_SIZE_PARAM_IS_A_RESERVATION, &reporter_id);
	if (!reporter)
		return EAGAIN;

	earlier_filter = SetUnhandledExceptionFilter(on_exception);
	earlier_abort_handler = signal(SIGABRT, on_abort);
	if (GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version"))
		AddVectoredExceptionHandler(0, on_wine_exception);
	return 0;
}

int furrow_crash_install(const char *report_folder)
{
	int error;

	AcquireSRWLockExclusive(&install_lock);
	error = choose_folder(report_folder);
	if (!error && !reporter)
		error = install_handlers();
	ReleaseSRWLockExclusive(&install_lock);
	if (error)
		errno = error;
	return error ? -1 : 0;
}
