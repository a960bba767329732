#include "crash/windows/threads.h"

#include <string.h>
#include <tlhelp32.h>

#include "crash/windows/modules.h"

#define STACK_COPY_MAX ((size_t)16 << 20)

typedef HRESULT(WINAPI *describe_thread)(HANDLE thread, PWSTR *description);

static HANDLE volatile stopped[CRASH_THREADS_MAX];

static void *allocate(size_t size)
{
	return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

static void read_name(struct crash_thread *thread)
{
	/* Windows has had it since 2016, and a program must still load on older ones. */
	const describe_thread describe = (describe_thread)(void (*)(void))GetProcAddress(
		GetModuleHandleW(L"kernel32.dll"), "GetThreadDescription");
	HANDLE handle = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, thread->id);
	PWSTR name;

	if (!handle)
		return;
	if (describe && SUCCEEDED(describe(handle, &name))) {
		WideCharToMultiByte(CP_UTF8, 0, name, (int)wcsnlen(name, sizeof(thread->name) / 4),
				    thread->name, sizeof(thread->name) - 1, NULL, NULL);
		LocalFree(name);
	}
	CloseHandle(handle);
}

static void list_others(struct crash_threads *threads)
{
	HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
	THREADENTRY32 entry = { .dwSize = sizeof(entry) };

	if (snapshot == INVALID_HANDLE_VALUE)
		return;
	for (BOOL more = Thread32First(snapshot, &entry); more;
	     more = Thread32Next(snapshot, &entry)) {
		if (entry.th32OwnerProcessID != GetCurrentProcessId() ||
		    entry.th32ThreadID == GetCurrentThreadId() ||
		    entry.th32ThreadID == threads->list[0].id)
			continue;
		if (threads->count < CRASH_THREADS_MAX)
			threads->list[threads->count++].id = entry.th32ThreadID;
		else
			threads->missing++;
	}
	CloseHandle(snapshot);
}

static void copy_stack(struct crash_thread *thread)
{
	const uint64_t pointer = CRASH_SP(&thread->context);
	size_t size = crash_readable_size(pointer);

	size = size < STACK_COPY_MAX ? size : STACK_COPY_MAX;
	thread->stack = size ? allocate(size) : NULL;
	if (thread->stack) {
		memcpy(thread->stack, crash_pointer(pointer), size);
		thread->stack_size = size;
	}
}

/* Returns the handle of the stopped thread, or null. */
static HANDLE stop(struct crash_thread *thread)
{
	HANDLE handle = OpenThread(THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT, FALSE, thread->id);

	if (!handle)
		return NULL;
	if (SuspendThread(handle) == (DWORD)-1) {
		CloseHandle(handle);
		return NULL;
	}
	/* SuspendThread only asks. This waits until the thread stands still. */
	thread->context.ContextFlags = CONTEXT_FULL; /* NOLINT(misc-redundant-expression) */
	thread->has_context = GetThreadContext(handle, &thread->context) != 0;
	if (thread->has_context)
		copy_stack(thread);
	return handle;
}

bool crash_threads_stop(const struct crash_cause *cause, struct crash_threads *threads)
{
	threads->list = allocate(CRASH_THREADS_MAX * sizeof(*threads->list));
	if (!threads->list)
		return false;
	threads->count = 1;
	threads->missing = 0;
	threads->list[0].id = cause->thread;
	threads->list[0].context = *cause->context;
	threads->list[0].has_context = true;
	threads->list[0].in_handler = !cause->exception;
	copy_stack(&threads->list[0]);

	list_others(threads);
	for (size_t i = 0; i < threads->count; i++)
		read_name(&threads->list[i]);

	/* dbghelp allocates, so no thread may be stopped with the heap's lock. */
	HeapLock(GetProcessHeap());
	for (size_t i = 1; i < threads->count; i++)
		InterlockedExchangePointer(&stopped[i], stop(&threads->list[i]));
	HeapUnlock(GetProcessHeap());
	return true;
}

void crash_threads_resume(void)
{
	for (size_t i = 0; i < CRASH_THREADS_MAX; i++) {
		HANDLE handle = InterlockedExchangePointer(&stopped[i], NULL);

		if (handle) {
			ResumeThread(handle);
			CloseHandle(handle);
		}
	}
}

void crash_threads_free(struct crash_threads *threads)
{
	for (size_t i = 0; i < threads->count; i++) {
		if (threads->list[i].stack)
			VirtualFree(threads->list[i].stack, 0, MEM_RELEASE);
	}
	VirtualFree(threads->list, 0, MEM_RELEASE);
}
