#include "cli/record/held.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/util.h"
#include "cli/paths.h"

_Noreturn static void be_command(int socket, char *const *words,
				 bool (*prepare)(const void *context), const void *context)
{
	char path[PATH_MAX], byte;
	/* Searched now, so that the trace has none of the attempts that fail. */
	const char *file = path_find_program(words[0], path) ? path : words[0];
	int cause = prepare(context) ? 0 : errno;

	if (TEMP_FAILURE_RETRY(read(socket, &byte, 1)) != 1)
		_exit(126);
	if (!cause) {
		execvp(file, words);
		cause = errno;
	}
	send(socket, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(127);
}

bool held_start(struct held_command *held, char *const *words, bool (*prepare)(const void *context),
		const void *context, struct error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail_errno(error, "cannot make a socket");

	AUTO_CLOSE int ours = ends[0], theirs = ends[1];
	const pid_t pid = fork();
	if (pid < 0)
		return fail_errno(error, "cannot run '%s'", words[0]);
	if (!pid) {
		close(ours);
		be_command(theirs, words, prepare, context);
	}
	*held = (struct held_command){ pid, TAKE(ours, -1), words[0] };
	return true;
}

bool held_release(struct held_command *held, struct error *error)
{
	AUTO_CLOSE int socket = held->socket;
	int cause;

	/* A child that a signal has ended counts as run: its status tells the rest. */
	send(socket, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(recv(socket, &cause, sizeof(cause), 0)) != sizeof(cause))
		return true;
	waitpid(held->pid, NULL, 0);
	errno = cause;
	return fail_errno(error, "cannot run '%s'", held->name);
}

void held_cancel(struct held_command *held)
{
	close(held->socket);
	kill(held->pid, SIGKILL);
	waitpid(held->pid, NULL, 0);
}
