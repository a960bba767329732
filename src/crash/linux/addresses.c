#include "crash/linux/addresses.h"

#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "crash/format.h"
#include "crash/linux/context.h"
#include "crash/linux/module.h"
#include "crash/linux/raw.h"
#include "tracer/callstack.h"

enum {
	MAX_FRAMES = 1 << 20, /* More than fit in a stack of 8 MiB. */
	SPARE_FRAMES = 256,
	MAX_LINES = 256,
	MAX_BUILD_ID = 64,
	PRINT_WAIT_S = 1,
};

static uint64_t spare_frames[SPARE_FRAMES], *frames = spare_frames;
static size_t capacity = SPARE_FRAMES;
static volatile size_t frame_count;
static char line[PIPE_BUF], program[PATH_MAX];

/* A pipe that has room takes PIPE_BUF bytes without blocking. */
static bool print_part(const char **text, size_t *length)
{
	struct pollfd output = { .fd = STDERR_FILENO, .events = POLLOUT };
	long wait[2] = { PRINT_WAIT_S, 0 };

	/* Under a limit of no descriptors at all this fails, and the write is worth a try. */
	if (!syscall(SYS_ppoll, &output, 1, wait, NULL, 0))
		return false;

	const long written = syscall(SYS_write, STDERR_FILENO, *text, *length);
	if (written > 0) {
		*text += written;
		*length -= (size_t)written;
	} else if (errno == EPIPE || errno == EFBIG) {
		raw_take_signal(errno == EPIPE ? SIGPIPE : SIGXFSZ, 0);
	}
	return written > 0;
}

void crash_print(const char *text, size_t length)
{
	static bool failed;

	while (length && !failed)
		failed = !print_part(&text, &length);
}

void crash_addresses_walk(const ucontext_t *context)
{
	if (frames == spare_frames) {
		void *room = mmap(NULL, MAX_FRAMES * sizeof(*frames), PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		if (room != MAP_FAILED) {
			frames = room;
			capacity = MAX_FRAMES;
		}
	}
	frames[0] = crash_registers(context).pc;
	frame_count = 1;
	callstack_follow(context, frames, capacity, &frame_count);
}

void crash_addresses_heading(const struct crash_request *request, const char *cause)
{
	struct crash_text text = crash_text_start(line, sizeof(line));
	char name[17] = "";

	prctl(PR_GET_NAME, name);
	crash_format_heading(&text, program_invocation_short_name, (uint64_t)request->pid,
			     (uint64_t)request->fault.tid, cause);
	crash_format_thread(&text, (uint64_t)request->fault.tid, name, true);
	crash_print(text.data, text.length);
}

static void format_frame(struct crash_text *text, size_t number)
{
	struct crash_frame_line frame = { .number = number, .address = frames[number] };
	char build_id[2 * MAX_BUILD_ID + 1] = "";
	struct dl_phdr_info module;
	size_t size = 0;

	if (crash_module_find_unlocked((uintptr_t)frame.address, &module)) {
		const uint8_t *id = crash_module_note(&module, "GNU", NT_GNU_BUILD_ID, &size);

		for (size_t i = 0; id && size <= MAX_BUILD_ID && i < 2 * size; i++)
			build_id[i] = "0123456789abcdef"[i % 2 ? id[i / 2] & 15 : id[i / 2] >> 4];
		frame.module = *module.dlpi_name ? module.dlpi_name : program;
		frame.module_offset = frame.address - module.dlpi_addr;
		frame.build_id = build_id;
	}
	crash_format_frame(text, &frame);
}

/* Hands the line on, and starts the next. */
static void flush(struct crash_text *text, struct crash_reply *reply, bool print)
{
	const size_t used = strlen(reply->text);

	if (print)
		crash_print(text->data, text->length);
	if (text->length < sizeof(reply->text) - used)
		memcpy(reply->text + used, text->data, text->length + 1);
	*text = crash_text_start(line, sizeof(line));
}

void crash_addresses_frames(struct crash_reply *reply, bool print)
{
	const ssize_t length = readlink("/proc/thread-self/exe", program, sizeof(program) - 1);
	struct crash_text text = crash_text_start(line, sizeof(line));
	const size_t count = frame_count;
	size_t at = 0;

	if (length > 0)
		program[length] = '\0';
	else
		strncpy(program, program_invocation_name, sizeof(program) - 1);
	reply->text[0] = '\0';
	reply->frame_count = (uint32_t)SMALLER(count, CRASH_REPLY_FRAMES);
	memcpy(reply->frames, frames, reply->frame_count * sizeof(*frames));
	for (size_t lines = 0; at < count && lines < MAX_LINES;) {
		const struct crash_cycle cycle = crash_find_cycle(frames + at, count - at);

		for (size_t i = 0; i < cycle.length; i++, lines++) {
			format_frame(&text, at + i);
			flush(&text, reply, print);
		}
		if (cycle.repeats) {
			crash_format_fold(&text, at, at + cycle.length - 1, cycle.repeats);
			flush(&text, reply, print);
		}
		at += cycle.length * (cycle.repeats + 1);
	}
	if (at < count || count == capacity || !callstack_supported()) {
		crash_format_clipped(&text, count - at,
				     count == capacity || !callstack_supported());
		flush(&text, reply, print);
	}
}
