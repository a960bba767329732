/* Formats as tracefs gives them, for the tests and the fuzzer of the translator. */
#pragma once

#define FIELD(declaration, offset, size, is_signed) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"

/* clang-format off */
#define FORMAT(fields) \
	"name: sample\nID: 77\nformat:\n" \
	FIELD("unsigned short common_type", 0, 2, 0) \
	FIELD("unsigned char common_flags", 2, 1, 0) \
	FIELD("unsigned char common_preempt_count", 3, 1, 0) \
	FIELD("int common_pid", 4, 4, 1) \
	"\n" fields "\nprint fmt: \"%s\", ({ beyond(the, library); })\n"

#define SHAPES_FORMAT FORMAT( \
	FIELD("struct page * page", 8, 8, 0) \
	FIELD("__data_loc char[] name", 16, 4, 0) \
	FIELD("__rel_loc char[] near", 20, 4, 0) \
	FIELD("__data_loc u32[] words", 24, 4, 0) \
	FIELD("__data_loc cpumask_t mask", 28, 4, 0) \
	FIELD("short pair[2]", 32, 4, 1) \
	FIELD("struct odd odd", 36, 3, 0) \
	FIELD("bool page", 39, 1, 0) \
	FIELD("char rest[]", 40, 0, 0))

#define WRITE_ARGUMENTS \
	FIELD("int __syscall_nr", 8, 4, 1) \
	FIELD("unsigned int fd", 16, 8, 0) \
	FIELD("const char * buf", 24, 8, 0) \
	FIELD("size_t count", 32, 8, 0)

#define WRITE_FORMAT FORMAT(WRITE_ARGUMENTS FIELD("__data_loc char[] __buf_val", 40, 4, 0))

#define OPENAT_ARGUMENTS \
	FIELD("int __syscall_nr", 8, 4, 1) \
	FIELD("int dfd", 16, 8, 0) \
	FIELD("const char * filename", 24, 8, 0) \
	FIELD("umode_t mode", 32, 8, 0)

#define OPENAT_FORMAT FORMAT(OPENAT_ARGUMENTS FIELD("__data_loc char[] __filename_val", 40, 4, 0))

#define OPENAT_PROBE_FORMAT FORMAT( \
	FIELD("u64 dfd", 8, 8, 0) \
	FIELD("__data_loc char[] __filename_val", 16, 4, 1) \
	FIELD("u64 mode", 20, 8, 0))

#define SWITCH_FORMAT FORMAT( \
	FIELD("char prev_comm[TASK_COMM_LEN]", 8, 16, 1) \
	FIELD("pid_t prev_pid", 24, 4, 1) \
	FIELD("int prev_prio", 28, 4, 1) \
	FIELD("long prev_state", 32, 8, 1))

#define FORK_FORMAT FORMAT( \
	FIELD("pid_t parent_pid", 8, 4, 1) \
	FIELD("pid_t child_pid", 12, 4, 1))

#define REQUEST_FORMAT FORMAT( \
	FIELD("char rwbs[8]", 8, 8, 1) \
	FIELD("char comm[16]", 16, 16, 1))
/* clang-format on */
