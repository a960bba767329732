/*
 * usage: chaos_writer LEDGER ID SEED
 *
 * Writes bursts of ticks until its input ends, and now and then forks a child that writes a few.
 * They have the writer ids from ID on, and each keeps an account in the ledger.
 */
#include "workload.h"

#include <poll.h>
#include <sys/wait.h>

enum {
	FAMILY = 8,
	BURSTS_OF_A_CHILD = 5,
};

static volatile struct {
	uint64_t begun, finished;
} * ledger;
static unsigned seed;

/* Returns whether to go on. */
static bool burst(uint32_t first_id, int member)
{
	for (int left = rand_r(&seed) % 50 ? rand_r(&seed) % 12 : 300; left; left--) {
		tick(first_id + member, ledger[member].begun++);
		ledger[member].finished++;
	}
	return poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, rand_r(&seed) % 60) <= 0;
}

int main(int argc, char **argv)
{
	CHECK(argc == 4);
	const uint32_t id = number(argv[2]);

	ledger = map_shared(argv[1]);
	seed = number(argv[3]);
	for (int member = 1; burst(id, 0);) {
		if (member == FAMILY || rand_r(&seed) % 20)
			continue;

		const pid_t child = fork();
		CHECK(child >= 0);
		if (!child) {
			for (int i = 0; i < BURSTS_OF_A_CHILD && burst(id, member); i++)
				;
			exit(0);
		}
		member++;
	}
	for (int status; wait(&status) > 0;)
		CHECK(!status);
	return 0;
}
