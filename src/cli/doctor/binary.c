/* Whether a program would be traced, judged from its file. It is never run. */
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/rundir.h"
#include "base/util.h"
#include "cli/doctor/advice.h"
#include "cli/doctor/exam.h"
#include "cli/doctor/libraries.h"
#include "cli/paths.h"

enum {
	/* As in Linux: the length of a #! line, and how many may follow each other. */
	SCRIPT_LINE = 256,
	MAX_SCRIPTS = 4
};

static bool has_prefix(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Returns whether it would gain a privilege, and so ignore its environment. */
static bool check_privileges(struct exam *exam, const struct library *program)
{
	const struct stat *status = &program->elf.status;
	const bool setuid = status->st_mode & S_ISUID;
	const bool setgid = (status->st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
	const bool capable = getxattr(program->path, "security.capability", NULL, 0) > 0;
	const char *kind = setuid ? "is setuid" : setgid ? "is setgid" : "has file capabilities";
	const bool gains = (setuid && status->st_uid != getuid()) ||
			   (setgid && status->st_gid != getgid()) || (capable && getuid());

	if (!setuid && !setgid && !capable)
		return false;
	exam_find(exam, "privileges", gains ? VERDICT_FAIL : VERDICT_NOTE,
		  "it %s, so %sit ignores HOME, FURROW_RUNDIR, LD_PRELOAD and 'furrow record'",
		  kind, gains ? "" : "when another user runs it ");
	exam_advise(exam,
		    "trace it with root's daemon in " RUNDIR_SYSTEM ", or trace a plain copy");
	return gains;
}

static const struct library *find_library(const struct library *program, const char *prefix,
					  unsigned trait)
{
	LIST_FOR_EACH(library, program->next)
		if (has_prefix(library->name, prefix))
			return library;
	LIST_FOR_EACH(library, program)
		if (library->elf.traits & trait)
			return library;
	return NULL;
}

static void report_furrow(struct exam *exam, const struct library *program,
			  const struct library *furrow)
{
	if (!furrow->parent) {
		exam_find(exam, "tracer", VERDICT_OK, "libfurrow is linked into it statically");
	} else if (!furrow->path) {
		exam_find(exam, "tracer", VERDICT_FAIL,
			  "%s needs %s, which the loader will not find", furrow->parent->path,
			  furrow->name);
		if (program->elf.uses_musl || !elf_file_is_native(&program->elf))
			exam_advise(exam, "link it with the flags of pkg-config for a %s libfurrow",
				    program->elf.uses_musl ? "musl"
				    : program->elf.wide	   ? "64-bit"
							   : "32-bit");
		else
			exam_advise(exam, "set LD_LIBRARY_PATH=%s, or link with -Wl,-rpath,%s",
				    LIBDIR, LIBDIR);
	} else if (!has_prefix(furrow->name, "libfurrow.so")) {
		exam_find(exam, "tracer", VERDICT_OK, "it has libfurrow inside its library %s",
			  furrow->path);
	} else {
		const bool direct = !furrow->parent->parent;

		exam_find(exam, "tracer", VERDICT_OK, "it is linked to libfurrow (%s)%s%s",
			  furrow->path, direct ? "" : " through ",
			  direct ? "" : furrow->parent->path);
	}
}

/* The C library and the sanitizers define the profiler's hooks; they do not call them. */
static const struct library *find_instrumented(const struct library *program)
{
	static const char *const definers[] = { "libc.so", "libfurrow", "liblttng-ust", "libasan.",
						"libtsan." };

	LIST_FOR_EACH(library, program) {
		bool calls = library->elf.traits & ELF_CALLS_PROFILER;

		for (size_t i = 0; i < COUNT_OF(definers); i++)
			calls = calls && !has_prefix(library->name, definers[i]);
		if (calls)
			return library;
	}
	return NULL;
}

static void check_tracer(struct exam *exam, const struct library *program, bool is_static)
{
	const struct library *furrow = find_library(program, "libfurrow.so", ELF_HOLDS_FURROW);
	const struct library *lttng = find_library(program, "liblttng-ust.so", ELF_OPENS_LTTNG);
	const struct library *instrumented = is_static ? NULL : find_instrumented(program);
	AUTO_FREE char *lttng_file = lttng && lttng->path ? realpath(lttng->path, NULL) : NULL;

	if (furrow)
		report_furrow(exam, program, furrow);
	if (lttng_file && strstr(lttng_file, OUR_LTTNG)) {
		exam_find(exam, "tracer", VERDICT_OK, "it gets furrow's liblttng-ust (%s)",
			  lttng->path);
	} else if (lttng) {
		exam_find(exam, "tracer", furrow ? VERDICT_NOTE : VERDICT_FAIL,
			  "as things are it uses the real LTTng (liblttng-ust), not furrow's");
		exam_advise(exam, ADVICE_SWITCH);
	}
	if (instrumented)
		exam_find(
			exam, "functions", VERDICT_OK,
			"%s was built with -finstrument-functions, so 'furrow record --functions' "
			"traces its calls",
			instrumented->path);
	if (!furrow && !lttng && !instrumented) {
		exam_find(exam, "tracer", VERDICT_FAIL,
			  "it is not linked to libfurrow, so it has no tracepoints%s",
			  is_static ? ", and being static it takes no preloaded helper"
				    : " unless it loads a plugin with some");
		exam_advise(exam, "%s", is_static ? ADVICE_INSTRUMENT : ADVICE_HELPERS);
	}
	LIST_FOR_EACH(library, program->next) {
		if (library->path || library == furrow)
			continue;
		exam_find(exam, "libraries", VERDICT_FAIL,
			  "%s needs %s, which the loader will not find", library->parent->path,
			  library->name);
		exam_advise(exam, "install it, or set LD_LIBRARY_PATH");
	}
}

static void examine_elf(struct exam *exam, const char *path, int fd)
{
	/* $ORIGIN is the folder of the real file. */
	__attribute__((cleanup(libraries_free))) struct library program = {
		.name = "", .path = realpath(path, NULL)
	};
	struct error error;

	if (!(program.path ? elf_file_read(&program.elf, fd, &error)
			   : fail_errno(&error, "cannot be resolved"))) {
		exam_find(exam, "binary", VERDICT_FAIL, "%s %s", path, error.message);
		return;
	}

	const bool is_static = !program.elf.has_interpreter && !program.elf.needed.size;
	exam_find(exam, "binary", VERDICT_OK, "%s is a %d-bit %s", path, program.elf.wide ? 64 : 32,
		  is_static			? "static program"
		  : program.elf.has_interpreter ? "dynamically linked program"
						: "shared library");
	if (libraries_resolve(&program, check_privileges(exam, &program)))
		check_tracer(exam, &program, is_static);
	else
		exam->out_of_memory = true;
}

/* Returns the interpreter, within `line`, or null if this is no script. */
static const char *read_interpreter(int fd, char line[SCRIPT_LINE])
{
	const ssize_t count = pread(fd, line, SCRIPT_LINE - 1, 0);
	char *rest;

	line[count < 0 ? 0 : count] = '\0';
	if (!has_prefix(line, "#!"))
		return NULL;
	line[strcspn(line, "\n")] = '\0';

	const char *first = strtok_r(line + 2, " \t", &rest);
	if (!first || strcmp(basename(first), "env") != 0)
		return first;
	for (const char *word; (word = strtok_r(NULL, " \t", &rest));)
		if (*word != '-' && !strchr(word, '='))
			return word;
	return first;
}

void examine_binary(struct exam *exam, const char *name)
{
	char path[PATH_MAX], line[SCRIPT_LINE];
	struct error error;

	for (int scripts = 0; scripts <= MAX_SCRIPTS; scripts++) {
		/* A file in the working directory is what is meant, if PATH has no such name. */
		if (!path_find_program(name, path) &&
		    (snprintf(path, sizeof(path), "./%s", name) >= PATH_MAX ||
		     access(path, F_OK))) {
			exam_find(exam, "binary", VERDICT_FAIL, "%.255s is not found in PATH",
				  name);
			exam_advise(exam, "give the path of a program, or the id of a process");
			return;
		}

		AUTO_CLOSE int fd = elf_file_open(path, &error);
		if (fd < 0) {
			exam_find(exam, "binary", VERDICT_FAIL, "%s", error.message);
			return;
		}
		name = read_interpreter(fd, line);
		if (!name) {
			examine_elf(exam, path, fd);
			return;
		}
		exam_find(exam, "binary", VERDICT_NOTE,
			  "%s is a script, so the process is its interpreter, %s", path, name);
		exam_advise(exam, "if it starts the program that you mean, check that one");
	}
	exam_find(exam, "binary", VERDICT_FAIL, "its interpreters are scripts, more than %d deep",
		  MAX_SCRIPTS);
}
