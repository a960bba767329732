/* As `writer -i`, but each tick is followed by a system call that has its number as an argument. */
#include "workload.h"

int main(void)
{
	uint64_t seq = 0;
	char line[32];

	say_ready();
	while (fgets(line, sizeof(line), stdin)) {
		for (long left = number(line); left > 0; left--, seq++) {
			tick(0, seq);
			CHECK(lseek(-1, (off_t)seq, SEEK_SET) < 0);
		}
		CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
	}
	return 0;
}
