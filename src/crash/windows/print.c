#include "crash/windows/print.h"

#include <string.h>

#include "crash/windows/modules.h"
#include "crash/windows/stack.h"

/* Not on the stack: the crashed thread may have none left. */
static char buffer[8192];
/* Stays set if the reporting thread was given up in a write, such as to a full pipe. */
static volatile bool writing;

static struct crash_text start_line(void)
{
	return crash_text_start(buffer, sizeof(buffer));
}

static void print(const struct crash_text *text)
{
	static wchar_t wide[sizeof(buffer)];
	HANDLE output = GetStdHandle(STD_ERROR_HANDLE);
	DWORD mode, written;

	if (writing)
		return;
	writing = true;
	/* A console would take the bytes for its own code page. */
	if (GetFileType(output) == FILE_TYPE_CHAR && GetConsoleMode(output, &mode)) {
		const int count = MultiByteToWideChar(CP_UTF8, 0, text->data, (int)text->length,
						      wide, (int)ARRAYSIZE(wide));

		WriteConsoleW(output, wide, (DWORD)count, &written, NULL);
	} else {
		WriteFile(output, text->data, (DWORD)text->length, &written, NULL);
	}
	writing = false;
}

static void print_frame(const struct crash_frame_line *frame, bool is_return)
{
	struct crash_text text = start_line();

	(void)is_return;
	crash_format_frame(&text, frame);
	print(&text);
}

static void print_fold(uint64_t first, uint64_t last, uint64_t repeats)
{
	struct crash_text text = start_line();

	crash_format_fold(&text, first, last, repeats);
	print(&text);
}

static void print_clipped(uint64_t missing, bool at_least)
{
	struct crash_text text = start_line();

	crash_format_clipped(&text, missing, at_least);
	print(&text);
}

static void print_thread(DWORD id, const char *name, bool crashed)
{
	struct crash_text text = start_line();

	crash_format_thread(&text, id, name, crashed);
	print(&text);
}

void crash_print_note(const char *words, const char *name)
{
	struct crash_text text = start_line();

	crash_text_add(&text, words);
	crash_text_escaped(&text, name);
	crash_text_end_line(&text);
	print(&text);
}

const char *crash_program_name(void)
{
	static struct crash_module program;
	const char *slash;

	if (!crash_module_at((uintptr_t)GetModuleHandleW(NULL), &program))
		return "program";
	slash = strrchr(program.path, '\\');
	return slash ? slash + 1 : program.path;
}

void crash_print_heading(const struct crash_cause *cause)
{
	char room[160];
	struct crash_text words = crash_text_start(room, sizeof(room));
	struct crash_text text = start_line();

	crash_cause_describe(cause, &words);
	crash_format_heading(&text, crash_program_name(), GetCurrentProcessId(), cause->thread,
			     words.data);
	print(&text);
}

void crash_print_threads(const struct crash_threads *threads)
{
	static const struct crash_stack_visitor visitor = { print_frame, print_fold,
							    print_clipped };

	for (size_t i = 0; i < threads->count; i++) {
		print_thread(threads->list[i].id, threads->list[i].name, i == 0);
		crash_stack_visit(&threads->list[i], &visitor);
	}
	if (threads->missing) {
		struct crash_text text = start_line();

		crash_text_add(&text, "... ");
		crash_text_decimal(&text, threads->missing);
		crash_text_add(&text, " more threads are not shown\n");
		print(&text);
	}
}

static void print_address(uint64_t number, uint64_t address)
{
	static struct crash_module module;
	struct crash_frame_line frame = { .number = number, .address = address };

	if (crash_module_at(address, &module)) {
		frame.module = module.path;
		frame.module_offset = address - module.base;
		frame.build_id = module.build_id;
	}
	print_frame(&frame, number != 0);
}

void crash_print_addresses(const struct crash_cause *cause, const char *why)
{
	static void *addresses[CRASH_SHOWN_MAX];
	const uint64_t site = CRASH_PC(cause->context);
	size_t count = 0, at = 0;

	crash_print_note("No symbols: ", why);
	print_thread(cause->thread, NULL, true);
	print_address(0, site);

	/* Unwinding takes more stack than an overflow leaves. */
	if (!cause->exception || cause->exception->ExceptionCode != EXCEPTION_STACK_OVERFLOW)
		count = CaptureStackBackTrace(0, CRASH_SHOWN_MAX, addresses, NULL);
	/* The innermost frames are the handler's. abort's context is from one of them. */
	while (cause->exception && at < count && (uintptr_t)addresses[at] != site)
		at++;
	for (size_t i = at + 1; i < count && addresses[i]; i++)
		print_address(i - at, (uintptr_t)addresses[i]);
	if (at == count || count == CRASH_SHOWN_MAX)
		print_clipped(0, true);
}
