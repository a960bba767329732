/* usage: sizes LENGTH... Writes a test:text event of each length: the alphabet from letter `seq`.
 */
#include "workload.h"

int main(int argc, char **argv)
{
	for (int seq = 0; seq < argc - 1; seq++) {
		const long length = number(argv[seq + 1]);
		char *text = malloc(length + 1);

		CHECK(text);
		for (long i = 0; i < length; i++)
			text[i] = 'a' + (seq + i) % 26;
		text[length] = '\0';
		FURROW_TRACE(test, text, seq, text);
		free(text);
	}
	return 0;
}
