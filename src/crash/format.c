#include "crash/format.h"

/* Kept free for "...", a newline and the NUL. */
#define RESERVE 5
#define MAX_FUNCTION 2048

static const char hex_digits[] = "0123456789abcdef";

struct crash_text crash_text_start(char *buffer, size_t size)
{
	struct crash_text text = { buffer, size, 0, false };

	buffer[0] = '\0';
	return text;
}

/* Adds all of the bytes or none, so that no number, escape or character is cut in two. */
static void add_whole(struct crash_text *text, const char *bytes, size_t count)
{
	if (text->clipped)
		return;
	if (text->length + count + RESERVE > text->size) {
		text->clipped = true;
		bytes = "...";
		count = text->length + RESERVE <= text->size ? 3 : 0;
	}
	for (size_t i = 0; i < count; i++)
		text->data[text->length++] = bytes[i];
	text->data[text->length] = '\0';
}

void crash_text_add(struct crash_text *text, const char *string)
{
	for (; *string && !text->clipped; string++)
		add_whole(text, string, 1);
}

/* The size of the UTF-8 character at `bytes`, or 0 if it is malformed or a control character. */
static size_t printable_size(const unsigned char *bytes)
{
	static const uint32_t lowest[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	size_t size;
	uint32_t code;

	if (bytes[0] < 0x80)
		return bytes[0] >= 0x20 && bytes[0] != 0x7f ? 1 : 0;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;
	size = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	code = bytes[0] & (0x7fu >> size);
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3fu);
	}
	if (code < lowest[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return size;
}

void crash_text_escaped(struct crash_text *text, const char *string)
{
	while (*string && !text->clipped) {
		const unsigned char *bytes = (const unsigned char *)string;
		size_t size = printable_size(bytes);

		if (size) {
			add_whole(text, string, size);
			string += size;
		} else {
			char escape[4] = { '\\', 'x' };

			escape[2] = hex_digits[bytes[0] >> 4];
			escape[3] = hex_digits[bytes[0] & 15];
			add_whole(text, escape, sizeof(escape));
			string++;
		}
	}
}

void crash_text_decimal(struct crash_text *text, uint64_t value)
{
	char digits[20];
	size_t start = sizeof(digits);

	do {
		digits[--start] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	add_whole(text, digits + start, sizeof(digits) - start);
}

void crash_text_hex(struct crash_text *text, uint64_t value, unsigned digits)
{
	char number[18];
	size_t start = sizeof(number);

	do {
		number[--start] = hex_digits[value & 15];
		value >>= 4;
	} while (start > 2 && (value || sizeof(number) - start < digits));
	number[--start] = 'x';
	number[--start] = '0';
	add_whole(text, number + start, sizeof(number) - start);
}

void crash_text_end_line(struct crash_text *text)
{
	if (text->clipped && text->length && text->data[text->length - 1] == '\n')
		return;
	if (text->length + 2 > text->size) {
		text->clipped = true;
		return;
	}
	text->data[text->length++] = '\n';
	text->data[text->length] = '\0';
}

static bool known(const char *string)
{
	return string && *string;
}

void crash_format_heading(struct crash_text *text, const char *program, uint64_t pid,
			  uint64_t thread, const char *cause)
{
	crash_text_add(text, "*** ");
	crash_text_escaped(text, known(program) ? program : "??");
	crash_text_add(text, " (pid ");
	crash_text_decimal(text, pid);
	crash_text_add(text, ", thread ");
	crash_text_decimal(text, thread);
	crash_text_add(text, ") crashed: ");
	crash_text_escaped(text, cause);
	crash_text_end_line(text);
}

void crash_format_thread(struct crash_text *text, uint64_t thread, const char *name, bool crashed)
{
	crash_text_add(text, "Thread ");
	crash_text_decimal(text, thread);
	if (known(name)) {
		crash_text_add(text, " \"");
		crash_text_escaped(text, name);
		crash_text_add(text, "\"");
	}
	crash_text_add(text, crashed ? " (crashed):" : ":");
	crash_text_end_line(text);
}

/* The name of a template's instance can fill any line, and would leave no room for its place. */
static void add_function(struct crash_text *text, const char *name)
{
	struct crash_text part;

	if (text->clipped || text->size - text->length <= MAX_FUNCTION) {
		crash_text_escaped(text, name);
		return;
	}
	part = crash_text_start(text->data + text->length, MAX_FUNCTION);
	crash_text_escaped(&part, name);
	text->length += part.length;
}

void crash_format_frame(struct crash_text *text, const struct crash_frame_line *frame)
{
	crash_text_add(text, "  #");
	crash_text_decimal(text, frame->number);
	crash_text_add(text, " ");
	crash_text_hex(text, frame->address, 16);
	crash_text_add(text, " ");
	add_function(text, known(frame->function) ? frame->function : "??");
	if (frame->inlined) {
		crash_text_add(text, " (inlined)");
	} else if (known(frame->function)) {
		crash_text_add(text, "+");
		crash_text_hex(text, frame->function_offset, 1);
	}
	if (known(frame->file)) {
		crash_text_add(text, " at ");
		crash_text_escaped(text, frame->file);
		if (frame->line) {
			crash_text_add(text, ":");
			crash_text_decimal(text, frame->line);
		}
	}
	if (known(frame->module) && !(known(frame->function) && known(frame->file))) {
		crash_text_add(text, " in ");
		crash_text_escaped(text, frame->module);
		crash_text_add(text, "+");
		crash_text_hex(text, frame->module_offset, 1);
		if (known(frame->build_id)) {
			crash_text_add(text, " (build id ");
			crash_text_escaped(text, frame->build_id);
			crash_text_add(text, ")");
		}
	}
	crash_text_end_line(text);
}

void crash_format_fold(struct crash_text *text, uint64_t first, uint64_t last, uint64_t repeats)
{
	crash_text_add(text, first == last ? "  ... frame #" : "  ... frames #");
	crash_text_decimal(text, first);
	if (first != last) {
		crash_text_add(text, " to #");
		crash_text_decimal(text, last);
	}
	crash_text_add(text, first == last ? " repeats " : " repeat ");
	crash_text_decimal(text, repeats);
	crash_text_add(text, repeats == 1 ? " more time" : " more times");
	crash_text_end_line(text);
}

void crash_format_clipped(struct crash_text *text, uint64_t missing, bool at_least)
{
	crash_text_add(text, "  ... ");
	if (at_least && !missing) {
		crash_text_add(text, "the rest of the stack is not shown");
	} else {
		crash_text_add(text, at_least ? "at least " : "");
		crash_text_decimal(text, missing);
		crash_text_add(text, missing == 1 ? " more frame is" : " more frames are");
		crash_text_add(text, " not shown");
	}
	crash_text_end_line(text);
}

struct crash_cycle crash_find_cycle(const uint64_t *addresses, size_t count)
{
	struct crash_cycle best = { 1, 0 };

	for (size_t length = 1; length <= CRASH_CYCLE_MAX && length <= count / 2; length++) {
		size_t end = length;
		size_t repeats;

		/* Whole turns of a cycle cover no more than the cycle does. */
		if (best.repeats && length % best.length == 0 &&
		    length <= best.length * best.repeats)
			continue;
		while (end < count && addresses[end] == addresses[end - length])
			end++;
		repeats = end / length - 1;
		if (length * repeats >= CRASH_FOLD_MIN &&
		    length * (repeats + 1) > best.length * (best.repeats + 1)) {
			best.length = length;
			best.repeats = repeats;
		}
	}
	return best;
}
