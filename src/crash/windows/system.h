/* The system's headers, and the two things about a processor that differ. */
#pragma once

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(_M_X64) || defined(__x86_64__)
#define CRASH_MACHINE IMAGE_FILE_MACHINE_AMD64
#define CRASH_PC(context) ((context)->Rip)
#define CRASH_SP(context) ((context)->Rsp)
#define CRASH_FP(context) ((context)->Rbp)
#else
#error "On Windows, the crash library is for x86-64 only."
#endif

/* The longest path that a report shows, in UTF-16 units, and the same in UTF-8. */
#define CRASH_PATH_MAX 1024
#define CRASH_UTF8_MAX (3 * CRASH_PATH_MAX + 1)

/* `utf8` has CRASH_UTF8_MAX bytes. A longer text is cut. */
static inline void crash_to_utf8(const wchar_t *wide, size_t length, char *utf8)
{
	const int count = length < CRASH_PATH_MAX ? (int)length : CRASH_PATH_MAX;

	utf8[WideCharToMultiByte(CP_UTF8, 0, wide, count, utf8, CRASH_UTF8_MAX - 1, NULL, NULL)] =
		0;
}

static inline void *crash_pointer(uint64_t address)
{
	return (void *)(uintptr_t)address;
}
