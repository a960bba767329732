/* Each scenario writes one event at the end of a known chain of calls. */
#include "workload.h"

#include <alloca.h>
#include <signal.h>

#define FRAME __attribute__((noinline))
/* Keeps a call from becoming a jump. */
#define STAY() __asm__ volatile("" : : : "memory")

static volatile int size = 5000;

FRAME void leaf(void)
{
	FURROW_TRACE(test, text, 1, "leaf");
	STAY();
}

/* Its frame is found through another register than the stack pointer. */
FRAME void aligned(void)
{
	_Alignas(64) volatile char fixed[64];
	volatile char *more = alloca((size_t)size);

	fixed[0] = 1;
	more[0] = fixed[0];
	leaf();
	STAY();
}

FRAME void plain(void)
{
	aligned();
	STAY();
}

FRAME void handler(int number)
{
	(void)number;
	leaf();
	STAY();
}

FRAME void signalled(void)
{
	static char stack[1 << 16];
	const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };
	stack_t before;

	CHECK(!sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, &before));
	CHECK(!sigaction(SIGUSR1, &action, NULL) && !raise(SIGUSR1));
	CHECK(!sigaltstack(&before, NULL));
}

FRAME void descend(int levels) // NOLINT(misc-no-recursion)
{
	if (levels)
		descend(levels - 1);
	else
		tick(0, 0);
	STAY();
}

static void deep(void)
{
	descend(1000);
}

/* Calls leaf() from a frame whose tables say that its caller's lies at `address`. */
void liar(void *address);
__asm__(".text\n"
	".type liar, @function\n"
	"liar: .cfi_startproc\n"
#ifdef __aarch64__
	"stp x19, x30, [sp, -16]!\n"
	"mov x19, x0\n"
	".cfi_def_cfa x19, 16\n"
	".cfi_offset x30, -8\n"
	"bl leaf\n"
	"ldp x19, x30, [sp], 16\n"
#else
	"pushq %rbx\n"
	"movq %rdi, %rbx\n"
	".cfi_def_cfa %rbx, 16\n"
	"call leaf\n"
	"popq %rbx\n"
#endif
	"ret\n"
	".cfi_endproc\n"
	".size liar, . - liar\n");

static void damaged(void)
{
	errno = EDOM;
	liar(NULL);
	liar((void *)0x7000dead0000);
	liar(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	CHECK(errno == EDOM);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "plain", plain },
		{ "signalled", signalled },
		{ "deep", deep },
		{ "damaged", damaged },
		{ 0 },
	};
	const int status = play(scenarios, argc, argv);

	STAY();
	return status;
}
