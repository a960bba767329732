/* Stands in for a virtual machine, whose handler turns a fault into a jump. */
#define _GNU_SOURCE
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

static void throw(void)
{
	_exit(7);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] = (greg_t) throw;
}

static __attribute__((constructor)) void start(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO },
		  0);
}
