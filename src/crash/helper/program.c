#include "crash/helper/program.h"

#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#include "base/os.h"
#include "base/util.h"

static bool move(__typeof__(process_vm_readv) *call, pid_t tid, uint64_t address, void *data,
		 size_t size)
{
	const struct iovec here = { data, size };
	const struct iovec there = { (void *)(uintptr_t)address, size };

	return call(tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

bool crash_program_read(const struct crash_program *program, uint64_t address, void *data,
			size_t size)
{
	return move(process_vm_readv, program->reachable, address, data, size);
}

bool crash_program_write(const struct crash_program *program, uint64_t address, const void *data,
			 size_t size)
{
	return move(process_vm_writev, program->reachable, address, (void *)data, size);
}

bool crash_program_is_narrow(const struct crash_program *program)
{
	return program->request.pointer_size < sizeof(void *);
}

static siginfo_t widen_info(const struct crash_program *program, const struct crash_fault *fault)
{
	siginfo_t info = { .si_signo = fault->signal, .si_code = fault->code };
	struct {
		uint32_t signal, error, code, fields[3];
	} narrow = { 0 };

	crash_program_read(program, fault->info, &narrow, sizeof(narrow));
	if (fault->code <= 0) {
		info.si_pid = fault->sender;
		info.si_uid = narrow.fields[1];
		return info;
	}
	info.si_addr = (void *)(uintptr_t)fault->address;
	if (fault->signal == SIGSYS) {
		info.si_syscall = (int)narrow.fields[1];
		info.si_arch = narrow.fields[2];
	}
	return info;
}

bool crash_program_fault(const struct crash_program *program, const struct crash_fault *fault,
			 siginfo_t *info, mcontext_t *registers)
{
	if (crash_program_is_narrow(program)) {
		*info = widen_info(program, fault);
		return false;
	}
	if (!crash_program_read(program, fault->info, info, sizeof(*info)))
		*info = (siginfo_t){ .si_signo = fault->signal, .si_code = fault->code };
	return crash_program_read(program, fault->context + offsetof(ucontext_t, uc_mcontext),
				  registers, sizeof(*registers));
}

bool crash_task_text(pid_t pid, pid_t tid, const char *file, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, file);
	if (!os_read_text(path, text, size)) {
		*text = '\0';
		return false;
	}

	const size_t length = strlen(text);
	if (length && text[length - 1] == '\n')
		text[length - 1] = '\0';
	return true;
}

static bool read_request(struct crash_program *program, pid_t through)
{
	program->reachable = through;
	return through > 0 && crash_program_read(program, program->request_address,
						 &program->request, sizeof(program->request));
}

static bool find_request(struct crash_program *program)
{
	char path[64];

	if (read_request(program, program->pid))
		return true;
	if (errno != ESRCH)
		return false;

	/* After pthread_exit() in main(), the process's own id leads to no memory. */
	snprintf(path, sizeof(path), "/proc/%d/task", program->pid);
	AUTO_CLOSEDIR DIR *tasks = opendir(path);
	for (const struct dirent *entry; tasks && (entry = readdir(tasks));)
		if (read_request(program, (pid_t)strtol(entry->d_name, NULL, 10)))
			return true;
	return false;
}

static void find_name(struct crash_program *program)
{
	char link[64];

	snprintf(link, sizeof(link), "/proc/%d/exe", program->reachable);

	const ssize_t length = readlink(link, program->path, sizeof(program->path) - 1);
	program->path[LARGER(length, 0)] = '\0';
	if (length > 0)
		snprintf(program->name, sizeof(program->name), "%s", basename(program->path));
	else if (!crash_task_text(program->pid, program->pid, "comm", program->name,
				  sizeof(program->name)))
		snprintf(program->name, sizeof(program->name), "the program");
}

/* In that of another PID namespace, the program's id is some other process's. */
static bool is_own_proc(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

bool crash_program_open(struct crash_program *program, pid_t pid, uint64_t request_address,
			struct error *error)
{
	struct crash_request *request = &program->request;

	program->pid = pid;
	program->request_address = request_address;
	if (!is_own_proc())
		return fail(error, "system", "/proc is not mounted for this PID namespace");
	if (!find_request(program))
		return fail_errno(error, "cannot read the memory of process %d", pid);
	if (request->magic != CRASH_REQUEST_MAGIC || request->pid != pid ||
	    request->size < sizeof(*request))
		return fail(error, "invalid", "process %d has not asked for a crash report", pid);
	if (request->pointer_size > sizeof(void *))
		return fail(error, "unsupported", "process %d has another architecture", pid);

	request->folder[sizeof(request->folder) - 1] = '\0';
	program->reachable = request->fault.tid;
	find_name(program);
	return true;
}
