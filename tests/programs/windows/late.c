/* A library that crashes.c loads after it has installed the handlers. */
static volatile int calls;

__declspec(dllexport) int crash_late(volatile int *pointer)
{
	/* From DWARF, Wine gives a function's first instruction the line of the brace. */
	calls++;
	return *pointer + 1; /* @crash_late */
}
