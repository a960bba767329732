/* usage: fault_texts FIRST LENGTH... As sizes.c, but on one CPU, and `seq` starts at FIRST. */
#include "workload.h"

int main(int argc, char **argv)
{
	static char text[1 << 16];

	pin(sched_getcpu());
	for (int i = 2; i < argc; i++) {
		const int seq = (int)number(argv[1]) + i - 2;
		const long length = number(argv[i]);

		CHECK(length < (long)sizeof(text));
		for (long at = 0; at < length; at++)
			text[at] = (char)('a' + (seq + at) % 26);
		text[length] = '\0';
		FURROW_TRACE(test, text, seq, text);
	}
	return 0;
}
