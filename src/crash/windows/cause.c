#include "crash/windows/cause.h"

#define NAMED(code) \
	{ \
		(DWORD)(code), #code \
	}

static const struct {
	DWORD code;
	const char *name;
} names[] = {
	NAMED(EXCEPTION_ACCESS_VIOLATION),
	NAMED(EXCEPTION_ARRAY_BOUNDS_EXCEEDED),
	NAMED(EXCEPTION_BREAKPOINT),
	NAMED(EXCEPTION_DATATYPE_MISALIGNMENT),
	NAMED(EXCEPTION_FLT_DENORMAL_OPERAND),
	NAMED(EXCEPTION_FLT_DIVIDE_BY_ZERO),
	NAMED(EXCEPTION_FLT_INEXACT_RESULT),
	NAMED(EXCEPTION_FLT_INVALID_OPERATION),
	NAMED(EXCEPTION_FLT_OVERFLOW),
	NAMED(EXCEPTION_FLT_STACK_CHECK),
	NAMED(EXCEPTION_FLT_UNDERFLOW),
	NAMED(EXCEPTION_GUARD_PAGE),
	NAMED(EXCEPTION_ILLEGAL_INSTRUCTION),
	NAMED(EXCEPTION_INT_DIVIDE_BY_ZERO),
	NAMED(EXCEPTION_INT_OVERFLOW),
	NAMED(EXCEPTION_INVALID_DISPOSITION),
	NAMED(EXCEPTION_INVALID_HANDLE),
	NAMED(EXCEPTION_IN_PAGE_ERROR),
	NAMED(EXCEPTION_NONCONTINUABLE_EXCEPTION),
	NAMED(EXCEPTION_PRIV_INSTRUCTION),
	NAMED(EXCEPTION_SINGLE_STEP),
	NAMED(EXCEPTION_STACK_OVERFLOW),
	NAMED(STATUS_FLOAT_MULTIPLE_FAULTS),
	NAMED(STATUS_FLOAT_MULTIPLE_TRAPS),
	NAMED(STATUS_NO_MEMORY),
	{ 0xc0000374, "STATUS_HEAP_CORRUPTION" },
	{ 0xc0000409, "STATUS_STACK_BUFFER_OVERRUN" },
	{ 0xc0000420, "STATUS_ASSERTION_FAILURE" },
	{ 0xe06d7363, "C++ exception" },
};

const char *crash_cause_name(const struct crash_cause *cause)
{
	if (!cause->exception)
		return "SIGABRT";
	for (size_t i = 0; i < ARRAYSIZE(names); i++) {
		if (names[i].code == cause->exception->ExceptionCode)
			return names[i].name;
	}
	return NULL;
}

static bool is_about_memory(const EXCEPTION_RECORD *exception)
{
	const DWORD code = exception->ExceptionCode;

	return exception->NumberParameters >= 2 &&
	       (code == EXCEPTION_ACCESS_VIOLATION || code == EXCEPTION_IN_PAGE_ERROR ||
		code == EXCEPTION_GUARD_PAGE);
}

const char *crash_cause_detail(const struct crash_cause *cause)
{
	if (!cause->exception)
		return "abort was called";
	if (!is_about_memory(cause->exception))
		return NULL;
	switch (cause->exception->ExceptionInformation[0]) {
	case EXCEPTION_READ_FAULT:
		return "cannot read";
	case EXCEPTION_WRITE_FAULT:
		return "cannot write";
	case EXCEPTION_EXECUTE_FAULT:
		return "cannot execute";
	default:
		return NULL;
	}
}

bool crash_cause_address(const struct crash_cause *cause, uint64_t *address)
{
	if (!cause->exception)
		return false;
	*address = is_about_memory(cause->exception)
			   ? cause->exception->ExceptionInformation[1]
			   : (uintptr_t)cause->exception->ExceptionAddress;
	return true;
}

void crash_cause_describe(const struct crash_cause *cause, struct crash_text *text)
{
	const char *name = crash_cause_name(cause);
	const char *detail = crash_cause_detail(cause);
	uint64_t address;

	if (cause->exception) {
		crash_text_hex(text, cause->exception->ExceptionCode, 8);
		crash_text_add(text, " ");
	}
	crash_text_add(text, name ? name : "unknown exception");
	if (detail) {
		crash_text_add(text, ", ");
		crash_text_add(text, detail);
	}
	if (crash_cause_address(cause, &address)) {
		crash_text_add(text, ", at ");
		crash_text_hex(text, address, 1);
	}
}
