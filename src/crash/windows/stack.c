#include "crash/windows/stack.h"

#include <dbghelp.h>
#include <string.h>

#include "crash/windows/modules.h"

#define INLINED_MAX 64

#if defined(__MINGW64_VERSION_MAJOR) && __MINGW64_VERSION_MAJOR < 12
/* These versions have the functions in the import library, but not in the header. */
BOOL IMAGEAPI StackWalkEx(DWORD, HANDLE, HANDLE, LPSTACKFRAME_EX, PVOID,
			  PREAD_PROCESS_MEMORY_ROUTINE64, PFUNCTION_TABLE_ACCESS_ROUTINE64,
			  PGET_MODULE_BASE_ROUTINE64, PTRANSLATE_ADDRESS_ROUTINE64, DWORD);
BOOL IMAGEAPI SymFromInlineContextW(HANDLE, DWORD64, ULONG, PDWORD64, PSYMBOL_INFOW);
BOOL IMAGEAPI SymGetLineFromInlineContextW(HANDLE, DWORD64, ULONG, DWORD64, PDWORD,
					   PIMAGEHLP_LINEW64);
#endif

/* dbghelp keeps a session for each handle, so with its own this one spares the program's. */
static HANDLE process;
static DWORD earlier_options;

static struct walk {
	const struct crash_thread *thread;
	size_t count;
	bool ended;
	/* What was last found readable: a deep stack reads the same unwind tables over and over. */
	uint64_t readable_start, readable_end;
	uint64_t addresses[CRASH_DEPTH_MAX];
	uint64_t stack_pointers[CRASH_DEPTH_MAX];
} * walk;

/* By default dbghelp does not look beside the program. */
static void search_beside_the_program(void)
{
	static wchar_t path[8 * CRASH_PATH_MAX];
	DWORD length = GetModuleFileNameW(NULL, path, CRASH_PATH_MAX);

	while (length && path[length] != L'\\')
		length--;
	path[length++] = L';';
	if (SymGetSearchPathW(process, path + length, (DWORD)ARRAYSIZE(path) - length))
		SymSetSearchPathW(process, path);
}

bool crash_stacks_open(void)
{
	HANDLE self = GetCurrentProcess();

	if (!walk)
		walk = VirtualAlloc(NULL, sizeof(*walk), MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
	if (!walk || !DuplicateHandle(self, self, self, &process, 0, FALSE, DUPLICATE_SAME_ACCESS))
		return false;
	earlier_options = SymGetOptions();
	SymSetOptions(SYMOPT_UNDNAME | SYMOPT_DEFERRED_LOADS | SYMOPT_LOAD_LINES |
		      SYMOPT_FAIL_CRITICAL_ERRORS | SYMOPT_NO_PROMPTS);
	/* Starting this late is what finds the modules that were loaded late. */
	if (!SymInitializeW(process, NULL, TRUE)) {
		crash_stacks_close();
		return false;
	}
	search_beside_the_program();
	return true;
}

void crash_stacks_close(void)
{
	SymCleanup(process);
	SymSetOptions(earlier_options);
	CloseHandle(process);
}

static BOOL CALLBACK read_memory(HANDLE unused, DWORD64 address, PVOID buffer, DWORD size,
				 LPDWORD read)
{
	const struct crash_thread *thread = walk->thread;
	const uint64_t offset = address - CRASH_SP(&thread->context);
	const void *source = crash_pointer(address);

	(void)unused;
	if (offset < thread->stack_size && size <= thread->stack_size - offset) {
		source = thread->stack + offset;
	} else if (address < walk->readable_start || address >= walk->readable_end ||
		   size > walk->readable_end - address) {
		uint64_t end = address;
		size_t more;

		while (end - address < size && (more = crash_readable_size(end)) != 0)
			end += more;
		if (end - address < size)
			return FALSE;
		walk->readable_start = address & ~(uint64_t)4095;
		walk->readable_end = end;
	}
	memcpy(buffer, source, size);
	if (read)
		*read = size;
	return TRUE;
}

static void start_frame(STACKFRAME_EX *frame, const CONTEXT *context)
{
	memset(frame, 0, sizeof(*frame));
	frame->StackFrameSize = sizeof(*frame);
	frame->AddrPC.Offset = CRASH_PC(context);
	frame->AddrStack.Offset = CRASH_SP(context);
	frame->AddrFrame.Offset = CRASH_FP(context);
	frame->AddrPC.Mode = frame->AddrStack.Mode = frame->AddrFrame.Mode = AddrModeFlat;
}

static void add_frame(uint64_t address, uint64_t stack_pointer)
{
	walk->addresses[walk->count] = address;
	walk->stack_pointers[walk->count++] = stack_pointer;
}

static void follow(const struct crash_thread *thread)
{
	CONTEXT context = thread->context;
	STACKFRAME_EX frame;
	uint64_t caller;

	walk->thread = thread;
	walk->count = 0;
	walk->ended = false;
	walk->readable_start = walk->readable_end = 0;
	if (!thread->has_context)
		return;

	/* A call through a bad pointer has pushed its return address, and done nothing else. */
	if (!crash_is_code(CRASH_PC(&context)) &&
	    read_memory(process, CRASH_SP(&context), &caller, sizeof(caller), NULL)) {
		add_frame(CRASH_PC(&context), CRASH_SP(&context));
		CRASH_PC(&context) = caller;
		CRASH_SP(&context) += sizeof(caller);
	}

	/* StackWalk64 leaves out inlined frames. Its structure is the start of the longer one. */
	start_frame(&frame, &context);
	while (StackWalk64(CRASH_MACHINE, process, GetCurrentThread(), (STACKFRAME64 *)&frame,
			   &context, read_memory, SymFunctionTableAccess64, SymGetModuleBase64,
			   NULL) &&
	       frame.AddrPC.Offset) {
		if (walk->count == CRASH_DEPTH_MAX)
			return;
		add_frame(frame.AddrPC.Offset, frame.AddrStack.Offset);
	}
	walk->ended = walk->count != 0;
	if (!walk->count)
		add_frame(CRASH_PC(&thread->context), CRASH_SP(&thread->context));
}

/*
 * Lists dbghelp's contexts for the functions at `address`, the innermost first and the one that
 * is not inlined last. A walk that starts there is the one way to them that Wine has too.
 */
static size_t find_inlined(uint64_t address, uint64_t stack_pointer, DWORD *contexts)
{
	CONTEXT context = walk->thread->context;
	STACKFRAME_EX frame;
	size_t count = 0;

	CRASH_PC(&context) = address;
	CRASH_SP(&context) = stack_pointer;
	start_frame(&frame, &context);
	while (count < INLINED_MAX &&
	       StackWalkEx(CRASH_MACHINE, process, GetCurrentThread(), &frame, &context,
			   read_memory, SymFunctionTableAccess64, SymGetModuleBase64, NULL, 0) &&
	       frame.AddrPC.Offset == address && frame.AddrStack.Offset == stack_pointer)
		contexts[count++] = frame.InlineFrameContext;
	return count;
}

/* `context` is null where nothing is inlined. The strings last until the next call. */
static void name_frame(uint64_t address, const DWORD *context, struct crash_frame_line *frame)
{
	static char function[CRASH_UTF8_MAX], file[CRASH_UTF8_MAX];
	union {
		SYMBOL_INFOW info;
		wchar_t room[sizeof(SYMBOL_INFOW) + CRASH_PATH_MAX];
	} symbol = { .info = { .SizeOfStruct = sizeof(SYMBOL_INFOW),
			       .MaxNameLen = CRASH_PATH_MAX } };
	IMAGEHLP_LINEW64 line = { .SizeOfStruct = sizeof(line) };
	DWORD64 offset;
	DWORD line_offset;

	frame->function = frame->file = NULL;
	frame->function_offset = frame->line = 0;
	if (context && frame->inlined
		    ? SymFromInlineContextW(process, address, *context, &offset, &symbol.info)
		    : SymFromAddrW(process, address, &offset, &symbol.info)) {
		const wchar_t *name = symbol.room + offsetof(SYMBOL_INFOW, Name) / sizeof(wchar_t);

		crash_to_utf8(name, wcsnlen(name, CRASH_PATH_MAX), function);
		frame->function = function;
		frame->function_offset = frame->inlined ? 0 : frame->address - symbol.info.Address;
	}
	if (context ? SymGetLineFromInlineContextW(process, address, *context, 0, &line_offset,
						   &line)
		    : SymGetLineFromAddrW64(process, address, &line_offset, &line)) {
		crash_to_utf8(line.FileName, wcslen(line.FileName), file);
		frame->file = file;
		frame->line = line.LineNumber;
	}
}

/* Returns the number of the next frame. */
static uint64_t visit_address(size_t index, uint64_t number,
			      const struct crash_stack_visitor *visitor)
{
	static struct crash_module module;
	struct crash_frame_line frame = { .number = number, .address = walk->addresses[index] };
	/* What follows a call may belong to the next line, or the next function. */
	const uint64_t address = frame.address - (index ? 1 : 0);
	DWORD contexts[INLINED_MAX];
	size_t count;

	if (!crash_module_at(address, &module)) {
		visitor->frame(&frame, index != 0);
		return number + 1;
	}
	frame.module = module.path;
	frame.module_offset = frame.address - module.base;
	frame.build_id = module.build_id;
	count = find_inlined(address, walk->stack_pointers[index], contexts);
	for (size_t i = 0; i == 0 || i < count; i++, frame.number++) {
		frame.inlined = i + 1 < count;
		name_frame(address, count > 1 ? &contexts[i] : NULL, &frame);
		visitor->frame(&frame, index != 0);
	}
	return frame.number;
}

void crash_stack_visit(const struct crash_thread *thread, const struct crash_stack_visitor *visitor)
{
	uint64_t number = 0;
	size_t shown = 0;
	size_t at;

	follow(thread);
	at = thread->in_handler && walk->count > 1 ? 1 : 0;
	while (at < walk->count && shown < CRASH_SHOWN_MAX) {
		const struct crash_cycle cycle =
			crash_find_cycle(walk->addresses + at, walk->count - at);
		const uint64_t first = number;

		for (size_t i = 0; i < cycle.length; i++)
			number = visit_address(at + i, number, visitor);
		if (cycle.repeats)
			visitor->fold(first, number - 1, cycle.repeats);
		number += (number - first) * cycle.repeats;
		shown += cycle.length;
		at += cycle.length * (cycle.repeats + 1);
	}
	if (at < walk->count || !walk->ended)
		visitor->clipped(walk->count - at, !walk->ended);
}
