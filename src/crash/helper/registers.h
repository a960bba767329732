/* What differs between architectures. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/ucontext.h>

/* The registers of a thread in a ptrace stop, as a signal handler would get them. */
bool crash_registers_fetch(pid_t tid, mcontext_t *registers);

uint64_t crash_registers_pc(const mcontext_t *registers);
uint64_t crash_registers_sp(const mcontext_t *registers);

/* Null if unknown. `architecture` is an AUDIT_ARCH_ value. */
const char *crash_syscall_name(uint32_t architecture, int number);
