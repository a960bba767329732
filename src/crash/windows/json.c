/* The members are those of the report on Linux, as far as they apply. */
#include "crash/windows/json.h"

#include <string.h>

#include "crash/windows/modules.h"
#include "crash/windows/print.h"
#include "crash/windows/stack.h"

#define MODULES_MAX 1024
/* From 1601 to 1970, in a FILETIME's units of 100 ns. */
#define UNIX_EPOCH 116444736000000000

static struct {
	HANDLE file;
	DWORD error;
	char pending[4096];
	DWORD length;
	/* The next value needs a comma before it. */
	bool after_value;
	/* The last frame's object, which stays open in case a fold follows. */
	bool in_frame;
	uint64_t frames_omitted;
	bool complete;
	uint64_t modules[MODULES_MAX];
	size_t module_count;
} out;

static void flush(void)
{
	DWORD written;

	if (!out.error && !WriteFile(out.file, out.pending, out.length, &written, NULL))
		out.error = GetLastError();
	out.length = 0;
}

static void put_char(char c)
{
	if (out.length == sizeof(out.pending))
		flush();
	out.pending[out.length++] = c;
}

static void put(const char *text)
{
	while (*text)
		put_char(*text++);
}

/* `name` is null in an array. */
static void start_value(const char *name)
{
	put(out.after_value ? ", " : "");
	out.after_value = true;
	if (name) {
		put("\"");
		put(name);
		put("\": ");
	}
}

static void put_word(const char *name, const char *word)
{
	start_value(name);
	put(word);
}

static void open_value(const char *name, const char *bracket)
{
	put_word(name, bracket);
	out.after_value = false;
}

static void close_value(const char *bracket)
{
	put(bracket);
	out.after_value = true;
}

/* `text` is UTF-8. What is not known is left out. */
static void put_string(const char *name, const char *text)
{
	if (!text || !*text)
		return;
	put_word(name, "\"");
	for (; *text; text++) {
		if ((unsigned char)*text < 0x20) {
			put(*text < 0x10 ? "\\u000" : "\\u001");
			put_char("0123456789abcdef"[*text & 15]);
		} else {
			put(*text == '"' || *text == '\\' ? "\\" : "");
			put_char(*text);
		}
	}
	put("\"");
}

static void put_number(const char *name, uint64_t number)
{
	char room[32];
	struct crash_text text = crash_text_start(room, sizeof(room));

	crash_text_decimal(&text, number);
	put_word(name, room);
}

static void put_hex(const char *name, uint64_t number)
{
	char room[32];
	struct crash_text text = crash_text_start(room, sizeof(room));

	crash_text_hex(&text, number, 1);
	put_string(name, room);
}

static void put_bool(const char *name, bool value)
{
	put_word(name, value ? "true" : "false");
}

static void note_module(uint64_t base)
{
	for (size_t i = 0; i < out.module_count; i++) {
		if (out.modules[i] == base)
			return;
	}
	if (out.module_count < MODULES_MAX)
		out.modules[out.module_count++] = base;
}

static void close_frame(void)
{
	if (out.in_frame)
		close_value("}");
	out.in_frame = false;
}

static void put_frame(const struct crash_frame_line *frame, bool is_return)
{
	close_frame();
	open_value(NULL, "\n  {");
	out.in_frame = true;
	put_number("number", frame->number);
	put_hex("address", frame->address);
	put_bool("is_return", is_return);
	put_string("function", frame->function);
	if (frame->function && !frame->inlined)
		put_hex("function_offset", frame->function_offset);
	put_bool("inlined", frame->inlined);
	put_string("file", frame->file);
	if (frame->line)
		put_number("line", frame->line);
	if (frame->module) {
		put_string("module", frame->module);
		put_hex("module_offset", frame->module_offset);
		put_string("build_id", frame->build_id);
		note_module(frame->address - frame->module_offset);
	}
}

static void put_fold(uint64_t first, uint64_t last, uint64_t repeats)
{
	(void)last;
	open_value("repeat", "{");
	put_number("from", first);
	put_number("times", repeats);
	close_value("}");
}

static void note_clipped(uint64_t missing, bool at_least)
{
	(void)at_least;
	out.frames_omitted = missing;
	out.complete = false;
}

static void put_cause(const struct crash_cause *cause)
{
	const char *name = crash_cause_name(cause);
	uint64_t address;

	open_value("signal", "{");
	put_string("name", name ? name : "unknown exception");
	if (cause->exception)
		put_number("code", cause->exception->ExceptionCode);
	put_string("cause", crash_cause_detail(cause));
	if (crash_cause_address(cause, &address))
		put_hex("address", address);
	close_value("}");
}

/* `cause` is null unless this thread crashed. */
static void put_thread(const struct crash_thread *thread, const struct crash_cause *cause)
{
	static const struct crash_stack_visitor visitor = { put_frame, put_fold, note_clipped };

	open_value(NULL, "\n {");
	put_number("tid", thread->id);
	put_string("name", thread->name);
	if (cause)
		put_cause(cause);
	open_value("frames", "[");
	out.frames_omitted = 0;
	out.complete = true;
	crash_stack_visit(thread, &visitor);
	close_frame();
	close_value("]");
	put_number("frames_omitted", out.frames_omitted);
	put_bool("complete", out.complete);
	close_value("}");
}

static void put_report(const struct crash_cause *cause, const struct crash_threads *threads,
		       uint64_t time_ns)
{
	static struct crash_module module;

	open_value(NULL, "{");
	put_string("format", "furrow-crash");
	put_number("version", 1);
	put_string("program", crash_program_name());
	if (crash_module_at((uintptr_t)GetModuleHandleW(NULL), &module))
		put_string("path", module.path);
	put_number("pid", GetCurrentProcessId());
	put_number("tid", cause->thread);
	put_number("time_ns", time_ns);
	put_cause(cause);
	open_value("threads", "[");
	for (size_t i = 0; i < threads->count; i++)
		put_thread(&threads->list[i], i == 0 ? cause : NULL);
	close_value("]");
	put_number("threads_omitted", threads->missing);
	open_value("modules", "[");
	for (size_t i = 0; i < out.module_count; i++) {
		if (!crash_module_at(out.modules[i], &module))
			continue;
		open_value(NULL, "\n {");
		put_string("path", module.path);
		put_string("build_id", module.build_id);
		put_hex("bias", module.base);
		close_value("}");
	}
	close_value("]");
	put_word("events", "[]");
	put_bool("events_mixed", false);
	close_value("}\n");
	flush();
}

static wchar_t *add_digits(wchar_t *end, const wchar_t *before, DWORD value, DWORD base, int digits)
{
	while (*before)
		*end++ = *before++;
	for (int i = digits - 1; i >= 0; i--, value /= base)
		end[i] = L"0123456789abcdef"[value % base];
	return end + digits;
}

/* FOLDER\crash-20260101T120000Z-PID-0123abcd.json. Returns its length. */
static size_t choose_path(const wchar_t *folder, const FILETIME *now, wchar_t *path)
{
	const DWORD pid = GetCurrentProcessId();
	size_t length = wcslen(folder);
	SYSTEMTIME time = { 0 };
	int pid_digits = 1;
	wchar_t *end;

	length -= folder[length - 1] == L'\\';
	memcpy(path, folder, length * sizeof(*path));
	for (DWORD rest = pid / 10; rest; rest /= 10)
		pid_digits++;
	FileTimeToSystemTime(now, &time);
	end = add_digits(path + length, L"\\crash-",
			 time.wYear * 10000u + time.wMonth * 100u + time.wDay, 10, 8);
	end = add_digits(end, L"T", time.wHour * 10000u + time.wMinute * 100u + time.wSecond, 10,
			 6);
	end = add_digits(end, L"Z-", pid, 10, pid_digits);
	end = add_digits(end, L"-", now->dwLowDateTime, 16, 8);
	memcpy(end, L".json", sizeof(L".json"));
	return wcslen(path);
}

/* A folder that cannot be made shows when the file is. */
static void make_folders(wchar_t *path)
{
	for (wchar_t *slash = wcschr(path, L'\\'); slash; slash = wcschr(slash + 1, L'\\')) {
		*slash = L'\0';
		CreateDirectoryW(path, NULL);
		*slash = L'\\';
	}
}

static void print_outcome(const wchar_t *path)
{
	static char name[CRASH_UTF8_MAX];
	char room[96];
	struct crash_text words = crash_text_start(room, sizeof(room));

	if (out.error) {
		crash_text_add(&words, "No JSON report: Windows error ");
		crash_text_decimal(&words, out.error);
		crash_text_add(&words, " in writing ");
	} else {
		crash_text_add(&words, "JSON report: ");
	}
	crash_to_utf8(path, wcslen(path), name);
	crash_print_note(room, name);
}

void crash_json_write(const wchar_t *folder, const struct crash_cause *cause,
		      const struct crash_threads *threads)
{
	wchar_t path[CRASH_PATH_MAX + 64], partial[CRASH_PATH_MAX + 72];
	FILETIME now;
	size_t length;

	GetSystemTimeAsFileTime(&now);
	length = choose_path(folder, &now, path);
	make_folders(path);
	/* Whoever watches the folder must not see half a report. */
	memcpy(partial, path, length * sizeof(*path));
	memcpy(partial + length, L".tmp", sizeof(L".tmp"));

	memset(&out, 0, sizeof(out));
	out.file = CreateFileW(partial, GENERIC_WRITE, 0, NULL, CREATE_NEW, FILE_ATTRIBUTE_NORMAL,
			       NULL);
	if (out.file == INVALID_HANDLE_VALUE) {
		out.error = GetLastError();
	} else {
		const uint64_t ticks = (uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime;

		put_report(cause, threads, (ticks - UNIX_EPOCH) * 100);
		CloseHandle(out.file);
		if (!out.error && !MoveFileW(partial, path))
			out.error = GetLastError();
		if (out.error)
			DeleteFileW(partial);
	}
	print_outcome(path);
}
