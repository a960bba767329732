#include "cli/record/supervise.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "base/rundir.h"
#include "base/util.h"
#include "cli/process.h"
#include "cli/record/held.h"

static const int passed_on[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };

static sigset_t inherited_mask, awaited;
static struct sigaction inherited_sigchld;

/*
 * A signal does not say whether it was sent to a process or to its group, and the command must not
 * get it twice. A witness is an idle member of the group that can be asked whether it got it too.
 * The kernel signals younger members first, so the answer is ready when the question comes.
 */
struct witness {
	pid_t pid;
	int socket;
};

void supervise_hold_signals(void)
{
	sigaction(SIGCHLD, NULL, &inherited_sigchld);
	sigemptyset(&awaited);
	for (size_t i = 0; i < COUNT_OF(passed_on); i++)
		sigaddset(&awaited, passed_on[i]);
	sigaddset(&awaited, SIGCHLD);

	/* A reader of standard error that has left must not change the exit status. */
	sigset_t held = awaited;
	sigaddset(&held, SIGPIPE);
	sigprocmask(SIG_BLOCK, &held, &inherited_mask);
}

static bool take_pending(int number)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, number);
	return sigtimedwait(&one, NULL, &(struct timespec){ 0 }) == number;
}

_Noreturn static void be_witness(int socket, char **words)
{
	char *end = program_invocation_name;
	int number;

	/* A signal sent to every process with this program's name or arguments must miss it. */
	prctl(PR_SET_NAME, "witness");
	for (; *words; words++)
		end = strchr(*words, '\0');
	memset(program_invocation_name, 0, (size_t)(end - program_invocation_name));

	dup2(socket, 0);
	closefrom(1);
	while (read(0, &number, sizeof(number)) == sizeof(number)) {
		const bool got = take_pending(number);

		send(0, &got, sizeof(got), MSG_NOSIGNAL);
	}
	_exit(0);
}

/* Without one, every signal is passed on. */
static struct witness witness_start(char **words)
{
	const struct timeval patience = { .tv_sec = 2 };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return (struct witness){ -1, -1 };

	const pid_t pid = fork();
	if (!pid)
		be_witness(ends[1], words);
	close(ends[1]);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	return (struct witness){ pid, ends[0] };
}

static void witness_end(struct witness *witness)
{
	if (witness->pid > 0) {
		kill(witness->pid, SIGKILL);
		waitpid(witness->pid, NULL, 0);
	}
	cleanup_close(&witness->socket);
	*witness = (struct witness){ -1, -1 };
}

static bool witness_got(struct witness *witness, int number)
{
	bool got = false;

	if (send(witness->socket, &number, sizeof(number), MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(recv(witness->socket, &got, sizeof(got), 0)) <= 0)
		witness_end(witness);
	return got;
}

static int wait_for(pid_t command, char **words, int *signal_number)
{
	/* Younger than the command: whatever the witness gets, the command got. */
	struct witness witness = witness_start(words);
	int status = 0;

	while (!waitpid(command, &status, WNOHANG)) {
		const int number = sigwaitinfo(&awaited, NULL);

		if (number < 0 || number == SIGCHLD)
			continue;
		if (!witness_got(&witness, number) || getpgid(command) != getpgrp())
			kill(command, number);
	}
	witness_end(&witness);
	if (WIFSIGNALED(status))
		*signal_number = WTERMSIG(status);
	return process_status(status);
}

/* A signal that came during the set-up and would have ended this program, or zero. */
static int interruption(void)
{
	for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
		const int number = passed_on[i];
		struct sigaction action;

		if (!sigismember(&inherited_mask, number) && !sigaction(number, NULL, &action) &&
		    action.sa_handler != SIG_IGN && take_pending(number))
			return number;
	}
	return 0;
}

static bool prepare(const void *recordings)
{
	return !setenv(RUNDIR_RECORD_VARIABLE, recordings, true) &&
	       !sigaction(SIGCHLD, &inherited_sigchld, NULL) &&
	       !sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

static bool is_interrupted(const char *command, int *status, struct error *error)
{
	const int number = interruption();

	if (!number)
		return false;
	*status = 128 + number;
	fail(error, "system", "SIG%s came before '%s' was run", sigabbrev_np(number), command);
	return true;
}

bool supervise_run(char **words, const char *rundir, const struct supervise_gate *gate, int *status,
		   int *signal_number, struct error *error)
{
	const char *enclosing = getenv(RUNDIR_RECORD_VARIABLE);
	AUTO_BUFFER struct buffer recordings = { 0 };

	buffer_printf(&recordings, "%s", rundir);
	if (enclosing && *enclosing)
		buffer_printf(&recordings, ":%s", enclosing);
	if (recordings.failed)
		return fail_memory(error);

	struct held_command command;
	if (!held_start(&command, words, prepare, recordings.data, error)) {
		*status = process_failure_status(errno);
		return false;
	}
	if (!gate->open(gate->context, command.pid, error) ||
	    is_interrupted(words[0], status, error)) {
		held_cancel(&command);
		return false;
	}

	const bool ran = held_release(&command, error);
	*status = ran ? wait_for(command.pid, words, signal_number) : process_failure_status(errno);
	return ran;
}
