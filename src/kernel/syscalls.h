/* What ftrace's formats do not say about system calls. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The name in the manual and in strace, where the kernel's function has another; else null. */
const char *kernel_syscall_alias(const char *call);

enum kernel_argument {
	KERNEL_ARGUMENT_VALUE,
	KERNEL_ARGUMENT_PATH, /* Or a name of the same kind, such as an attribute's. */
	KERNEL_ARGUMENT_DATA  /* Points to what the caller hands over, which may be secret. */
};

enum kernel_argument kernel_syscall_argument(const char *call, const char *type, const char *name);

struct kernel_c_type {
	const char *name;
	uint8_t size;
	bool is_signed;
	bool is_pointer;
};

/* A format has every argument as an unsigned word, and gives no size for a sequence's elements. */
const struct kernel_c_type *kernel_c_type_find(const char *declared);
