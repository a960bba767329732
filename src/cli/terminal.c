#include "cli/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/util.h"

static bool quiet;

const char *program_name(void)
{
	return *program_invocation_short_name ? program_invocation_short_name : "furrow";
}

void terminal_be_quiet(void)
{
	quiet = true;
}

/* The bytes of the first character, or zero if a terminal might do more than show it. */
static size_t printable_length(const unsigned char *text)
{
	static const uint32_t least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };

	if (*text < 0xc0 || *text > 0xf4)
		return *text >= ' ' && *text < 0x7f;

	const size_t length = 2 + (*text >= 0xe0) + (*text >= 0xf0);
	uint32_t code = *text & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}

	const bool valid = code >= least[length] && code <= 0x10ffff && (code & ~0x7ffU) != 0xd800;
	const bool reorders =
		(code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	return valid && !reorders ? length : 0;
}

static void write_line(FILE *stream, const char *prefix, const char *text)
{
	AUTO_BUFFER struct buffer line = { 0 };

	while (text && *text) {
		const size_t length = printable_length((const unsigned char *)text);

		if (length)
			buffer_append(&line, text, length);
		else
			buffer_printf(&line, "\\x%02x", (unsigned char)*text);
		text += LARGER(length, 1);
	}
	/* Keeps the order of lines when both streams go to one file. */
	if (stream == stderr)
		fflush(stdout);
	fprintf(stream, "%s%s%s\n", prefix, line.data ? line.data : "",
		!text || line.failed ? "[out of memory]" : "");
}

__attribute__((format(printf, 3, 0))) static void
write_formatted(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
	char *text;

	if (quiet)
		return;
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	write_line(stream, prefix, text);
	free(text);
}

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_formatted(stdout, "", format, arguments);
	va_end(arguments);
}

void say_blank_line(void)
{
	say("%s", "");
}

void say_aside(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_formatted(stderr, "", format, arguments);
	va_end(arguments);
}

void say_warning(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_formatted(stderr, "Warning: ", format, arguments);
	va_end(arguments);
}

void say_error(const struct error *error)
{
	write_line(stderr, "Error: ", error->message);
}

bool terminal_flush(struct error *error)
{
	if (fflush(stdout))
		return fail_errno(error, "cannot write to standard output");
	return !ferror(stdout) || fail(error, "system", "cannot write to standard output");
}
