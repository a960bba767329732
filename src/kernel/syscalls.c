#include "kernel/syscalls.h"

#include <string.h>

#include "base/util.h"

const char *kernel_syscall_alias(const char *call)
{
	static const char *const aliases[][2] = {
		{ "newstat", "stat" },	 { "newlstat", "lstat" },      { "newfstat", "fstat" },
		{ "newuname", "uname" }, { "sendfile64", "sendfile" }, { "umount", "umount2" },
	};

	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		if (strcmp(aliases[i][0], call) == 0)
			return aliases[i][1];
	return NULL;
}

static bool among(const char *const *names, const char *name)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

/*
 * Both kinds are listed, so that whatever a later kernel copies from user space stays out. So do
 * the buffers that a call fills: at its entry they hold what the program left there.
 */
enum kernel_argument kernel_syscall_argument(const char *call, const char *type, const char *name)
{
	static const char *const data[][2] = {
		{ "write", "buf" },
		{ "pwrite64", "buf" },
		{ "mq_timedsend", "u_msg_ptr" },
		{ "sethostname", "name" },
		{ "setdomainname", "name" },
		{ "add_key", "_description" },
		{ "request_key", "_description" },
	};
	static const char *const paths[] = {
		"filename",    "pathname", "path",    "oldname", "newname",	"from_pathname",
		"to_pathname", "new_root", "put_old", "special", "specialfile", "dev_name",
		"dir_name",    "type",	   "_type",   "name",	 "u_name",	"uname",
		"_fs_name",    "_key",	   "library", NULL,
	};

	for (size_t i = 0; i < COUNT_OF(data); i++)
		if (strcmp(data[i][0], call) == 0 && strcmp(data[i][1], name) == 0)
			return KERNEL_ARGUMENT_DATA;
	if ((strcmp(type, "const char *") == 0 || strcmp(type, "char *") == 0) &&
	    strcmp(call, "gethostname") != 0 && among(paths, name))
		return KERNEL_ARGUMENT_PATH;
	return KERNEL_ARGUMENT_VALUE;
}

static const struct kernel_c_type types[] = {
	{ "char", 1, true, false },
	{ "s8", 1, true, false },
	{ "unsigned char", 1, false, false },
	{ "u8", 1, false, false },
	{ "bool", 1, false, false },
	{ "short", 2, true, false },
	{ "s16", 2, true, false },
	{ "unsigned short", 2, false, false },
	{ "u16", 2, false, false },
	{ "umode_t", 2, false, false },
	{ "int", 4, true, false },
	{ "s32", 4, true, false },
	{ "clockid_t", 4, true, false },
	{ "key_serial_t", 4, true, false },
	{ "key_t", 4, true, false },
	{ "mqd_t", 4, true, false },
	{ "pid_t", 4, true, false },
	{ "rwf_t", 4, true, false },
	{ "timer_t", 4, true, false },
	{ "unsigned", 4, false, false },
	{ "unsigned int", 4, false, false },
	{ "u32", 4, false, false },
	{ "uint32_t", 4, false, false },
	{ "gid_t", 4, false, false },
	{ "qid_t", 4, false, false },
	{ "uid_t", 4, false, false },
	{ "long", sizeof(long), true, false },
	{ "off_t", sizeof(long), true, false },
	{ "unsigned long", sizeof(long), false, false },
	{ "size_t", sizeof(long), false, false },
	{ "cap_user_data_t", sizeof(long), false, true },
	{ "cap_user_header_t", sizeof(long), false, true },
	{ "s64", 8, true, false },
	{ "loff_t", 8, true, false },
	{ "u64", 8, false, false },
	{ "uint64_t", 8, false, false },
};

const struct kernel_c_type *kernel_c_type_find(const char *declared)
{
	static const char *const ornaments[] = { "__data_loc ", "__rel_loc ", "const ", "__" };
	size_t length;

	for (size_t i = 0; i < COUNT_OF(ornaments); i++)
		if (strncmp(declared, ornaments[i], strlen(ornaments[i])) == 0)
			declared += strlen(ornaments[i]);
	if (strncmp(declared, "enum ", strlen("enum ")) == 0 && !strpbrk(declared, "*["))
		declared = "unsigned int";
	length = strcspn(declared, "[");
	while (length && declared[length - 1] == ' ')
		length--;
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (strncmp(types[i].name, declared, length) == 0 && !types[i].name[length])
			return &types[i];
	return NULL;
}
