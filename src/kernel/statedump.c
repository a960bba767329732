#include "kernel/statedump.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <limits.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"
#include "kernel/tasks_proc.h"

enum {
	EVENTS_PER_STEP = 256,
	KERNEL_MINOR_BITS = 20,
	FMODE_READ = 1,
	FMODE_WRITE = 2,
	/* LTTng's numbers for what a thread is doing. */
	MODE_UNKNOWN = 5,
	STATUS_WAITS_FOR_CPU = 2,
	STATUS_ZOMBIE = 4,
	STATUS_WAITS = 5,
	STATUS_RUNS = 6,
	STATUS_DEAD = 7,
};

#define SIGNED(label) \
	{ \
		.name = (label), .type = FURROW_TYPE_SIGNED, .size = 4 \
	}
#define UNSIGNED(label, bytes, how) \
	{ \
		.name = (label), .size = (bytes), .flags = (how) \
	}
#define STRING(label) \
	{ \
		.name = (label), .shape = FURROW_SHAPE_STRING, .size = 1 \
	}

static const struct furrow_field no_fields[] = { { 0 } };

/* /proc does not give a table's address. Viewers use it as a key, so the pid stands in. */
static const struct furrow_field process_fields[] = {
	SIGNED("tid"),
	SIGNED("pid"),
	SIGNED("ppid"),
	STRING("name"),
	SIGNED("type"),
	SIGNED("mode"),
	SIGNED("submode"),
	SIGNED("status"),
	UNSIGNED("cpu", 4, 0),
	UNSIGNED("file_table_address", 8, FURROW_FLAG_HEX),
	{ 0 },
};

static const struct furrow_field descriptor_fields[] = {
	UNSIGNED("file_table_address", 8, FURROW_FLAG_HEX),
	SIGNED("fd"),
	UNSIGNED("flags", 4, FURROW_FLAG_HEX),
	UNSIGNED("fmode", 4, FURROW_FLAG_HEX),
	STRING("filename"),
	SIGNED("pid"),
	{ 0 },
};

static const struct furrow_field interface_fields[] = {
	STRING("name"),
	UNSIGNED("address_ipv4", 4, FURROW_FLAG_HEX | FURROW_FLAG_BIG_ENDIAN),
	{ 0 },
};

static const struct furrow_field interrupt_fields[] = {
	UNSIGNED("irq", 4, 0),
	STRING("name"),
	STRING("action"),
	{ 0 },
};

static const struct furrow_field device_fields[] = {
	UNSIGNED("dev", 4, 0),
	STRING("diskname"),
	{ 0 },
};

#define EVENT(suffix, list) \
	{ \
		.name = "lttng_statedump_" suffix, .fields = (list) \
	}

const struct furrow_event kernel_dump_events[KERNEL_DUMP_KINDS] = {
	[KERNEL_DUMP_START] = EVENT("start", no_fields),
	[KERNEL_DUMP_PROCESS_STATE] = EVENT("process_state", process_fields),
	[KERNEL_DUMP_FILE_DESCRIPTOR] = EVENT("file_descriptor", descriptor_fields),
	[KERNEL_DUMP_NETWORK_INTERFACE] = EVENT("network_interface", interface_fields),
	[KERNEL_DUMP_INTERRUPT] = EVENT("interrupt", interrupt_fields),
	[KERNEL_DUMP_BLOCK_DEVICE] = EVENT("block_device", device_fields),
	[KERNEL_DUMP_END] = EVENT("end", no_fields),
};

struct kernel_dump {
	struct kernel_tasks *tasks;
	unsigned kinds;
	enum kernel_dump_kind kind;

	/* How far the events of this kind have come. */
	bool begun;
	DIR *outer, *inner;
	int32_t pid;
	struct ifaddrs *interfaces, *interface;

	/* The next event. */
	bool pending;
	size_t size;
	unsigned char scalars[48];
	char texts[2][PATH_MAX];
};

static void put32(struct kernel_dump *dump, uint32_t value)
{
	memcpy(dump->scalars + dump->size, &value, sizeof(value));
	dump->size += sizeof(value);
}

static void put64(struct kernel_dump *dump, uint64_t value)
{
	memcpy(dump->scalars + dump->size, &value, sizeof(value));
	dump->size += sizeof(value);
}

static DIR *outer(struct kernel_dump *dump, const char *path)
{
	if (!dump->begun)
		dump->outer = opendir(path);
	dump->begun = true;
	return dump->outer;
}

/* The next number in the folder `name` of any wanted process, or -1. */
static int32_t next_of_process(struct kernel_dump *dump, const char *name)
{
	int32_t number;

	while ((number = kernel_proc_next_number(dump->inner)) < 0) {
		cleanup_closedir(&dump->inner);
		dump->inner = NULL;
		dump->pid = kernel_proc_next_number(outer(dump, "/proc"));
		if (dump->pid < 0)
			break;
		if (kernel_tasks_find(dump->tasks, dump->pid)->wanted)
			dump->inner = kernel_proc_open(dump->pid, name);
	}
	return number;
}

static uint32_t status_of(int32_t tid, char state)
{
	switch (state) {
	case 'R': /* /proc does not tell a running thread from one that could run. */
		return tid == gettid() ? STATUS_RUNS : STATUS_WAITS_FOR_CPU;
	case 'Z':
		return STATUS_ZOMBIE;
	case 'X':
		return STATUS_DEAD;
	default:
		return STATUS_WAITS;
	}
}

/* Each of these makes the next event of its kind, or returns false if there is none. */

static bool next_mark(struct kernel_dump *dump)
{
	return !TAKE(dump->begun, true);
}

static bool next_thread(struct kernel_dump *dump)
{
	for (int32_t tid; (tid = next_of_process(dump, "task")) >= 0;) {
		struct kernel_proc_stat stat;

		if (!kernel_proc_read_stat(tid, &stat))
			continue;
		put32(dump, (uint32_t)tid);
		put32(dump, (uint32_t)dump->pid);
		put32(dump, (uint32_t)stat.ppid);
		memcpy(dump->texts[0], stat.name, sizeof(stat.name));
		put32(dump, stat.is_kernel);
		put32(dump, MODE_UNKNOWN);
		put32(dump, 0);
		put32(dump, status_of(tid, stat.state));
		put32(dump, stat.cpu);
		put64(dump, (uint64_t)dump->pid);
		return true;
	}
	return false;
}

static bool next_descriptor(struct kernel_dump *dump)
{
	for (int32_t fd; (fd = next_of_process(dump, "fd")) >= 0;) {
		char path[64], info[256];

		snprintf(path, sizeof(path), "/proc/%d/fd/%d", dump->pid, fd);
		const ssize_t length = readlink(path, dump->texts[0], PATH_MAX - 1);
		snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", dump->pid, fd);
		if (length < 0 || !os_read_text(path, info, sizeof(info)))
			continue;
		dump->texts[0][length] = '\0';

		const char *line = strstr(info, "flags:");
		const uint32_t flags =
			line ? (uint32_t)strtoul(line + strlen("flags:"), NULL, 8) : 0;
		put64(dump, (uint64_t)dump->pid);
		put32(dump, (uint32_t)fd);
		put32(dump, flags);
		put32(dump, ((flags & O_ACCMODE) != O_WRONLY ? FMODE_READ : 0) |
				    ((flags & O_ACCMODE) != O_RDONLY ? FMODE_WRITE : 0));
		put32(dump, (uint32_t)dump->pid);
		return true;
	}
	return false;
}

static bool next_interface(struct kernel_dump *dump)
{
	if (!TAKE(dump->begun, true) && getifaddrs(&dump->interfaces) == 0)
		dump->interface = dump->interfaces;
	while (dump->interface) {
		const struct ifaddrs *interface = dump->interface;
		struct sockaddr_in address;

		dump->interface = interface->ifa_next;
		if (!interface->ifa_addr || interface->ifa_addr->sa_family != AF_INET)
			continue;
		memcpy(&address, interface->ifa_addr, sizeof(address));
		snprintf(dump->texts[0], PATH_MAX, "%s", interface->ifa_name);
		put32(dump, address.sin_addr.s_addr);
		return true;
	}
	return false;
}

static bool read_interrupt(int32_t irq, const char *name, char text[PATH_MAX])
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/kernel/irq/%d/%s", irq, name);
	if (!os_read_text(path, text, PATH_MAX))
		return false;
	text[strcspn(text, "\n")] = '\0';
	return true;
}

static bool next_interrupt(struct kernel_dump *dump)
{
	for (int32_t irq; (irq = kernel_proc_next_number(outer(dump, "/sys/kernel/irq"))) >= 0;) {
		if (!read_interrupt(irq, "actions", dump->texts[1]) || !dump->texts[1][0] ||
		    !read_interrupt(irq, "chip_name", dump->texts[0]))
			continue;
		put32(dump, (uint32_t)irq);
		return true;
	}
	return false;
}

static bool next_device(struct kernel_dump *dump)
{
	DIR *devices = outer(dump, "/sys/class/block");

	for (const struct dirent *entry; devices && (entry = readdir(devices));) {
		char path[PATH_MAX], numbers[32], *colon;

		snprintf(path, sizeof(path), "/sys/class/block/%s/dev", entry->d_name);
		if (!os_read_text(path, numbers, sizeof(numbers)))
			continue;

		const unsigned long major = strtoul(numbers, &colon, 10);
		if (*colon != ':')
			continue;
		put32(dump, (uint32_t)(major << KERNEL_MINOR_BITS | strtoul(colon + 1, NULL, 10)));
		snprintf(dump->texts[0], PATH_MAX, "%s", entry->d_name);
		return true;
	}
	return false;
}

static bool (*const makers[KERNEL_DUMP_KINDS])(struct kernel_dump *dump) = {
	[KERNEL_DUMP_START] = next_mark,
	[KERNEL_DUMP_PROCESS_STATE] = next_thread,
	[KERNEL_DUMP_FILE_DESCRIPTOR] = next_descriptor,
	[KERNEL_DUMP_NETWORK_INTERFACE] = next_interface,
	[KERNEL_DUMP_INTERRUPT] = next_interrupt,
	[KERNEL_DUMP_BLOCK_DEVICE] = next_device,
	[KERNEL_DUMP_END] = next_mark,
};

static void end_kind(struct kernel_dump *dump)
{
	cleanup_closedir(&dump->outer);
	cleanup_closedir(&dump->inner);
	freeifaddrs(dump->interfaces);
	dump->outer = dump->inner = NULL;
	dump->interfaces = dump->interface = NULL;
	dump->begun = false;
}

static bool make_next(struct kernel_dump *dump)
{
	dump->size = 0;
	dump->texts[0][0] = dump->texts[1][0] = '\0';
	for (; dump->kind < KERNEL_DUMP_KINDS; dump->kind++) {
		if (dump->kinds & 1U << dump->kind && makers[dump->kind](dump))
			return true;
		end_kind(dump);
	}
	return false;
}

bool kernel_dump_step(struct kernel_dump *dump, kernel_dump_emit *emit, void *context)
{
	for (int i = 0; i < EVENTS_PER_STEP; i++) {
		if (!dump->pending && !make_next(dump))
			return true;

		const struct furrow_piece pieces[] = {
			{ dump->texts[0], strlen(dump->texts[0]) },
			{ dump->texts[1], strlen(dump->texts[1]) },
		};
		dump->pending = !emit(context, dump->kind, dump->scalars, pieces);
		if (dump->pending)
			break;
	}
	return false;
}

struct kernel_dump *kernel_dump_open(struct kernel_tasks *tasks, unsigned kinds)
{
	struct kernel_dump *dump = calloc(1, sizeof(*dump));

	if (dump) {
		dump->tasks = tasks;
		dump->kinds = kinds;
	}
	return dump;
}

void kernel_dump_close(struct kernel_dump *dump)
{
	if (dump)
		end_kind(dump);
	free(dump);
}
