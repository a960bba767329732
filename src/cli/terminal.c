#include "cli/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/printable.h"
#include "base/util.h"

static bool quiet, reserved;
static void (*diversion)(const char *text);

const char *program_name(void)
{
	return *program_invocation_short_name ? program_invocation_short_name : "furrow";
}

void terminal_be_quiet(void)
{
	quiet = true;
}

bool terminal_is_quiet(void)
{
	return quiet;
}

void terminal_reserve_output(void)
{
	reserved = true;
}

void terminal_divert(void (*take_warning)(const char *text))
{
	diversion = take_warning;
}

void terminal_escape(struct buffer *line, const char *text)
{
	while (*text) {
		const size_t length = printable_utf8_size((const unsigned char *)text);

		if (length)
			buffer_append(line, text, length);
		else
			buffer_printf(line, "\\x%02x", (unsigned char)*text);
		text += LARGER(length, 1);
	}
}

static void write_line(FILE *stream, const char *prefix, const char *text)
{
	AUTO_BUFFER struct buffer line = { 0 };

	if (text)
		terminal_escape(&line, text);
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

	if (quiet || diversion || (reserved && stream == stdout))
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
	if (diversion) {
		char *text;

		if (vasprintf(&text, format, arguments) < 0)
			text = NULL;
		diversion(text ? text : "[out of memory]");
		free(text);
	} else {
		write_formatted(stderr, "Warning: ", format, arguments);
	}
	va_end(arguments);
}

void say_error(const struct error *error)
{
	const bool has_lines = !strcmp(error->code, "filter");
	struct error copy = *error;
	const char *prefix = "Error: ";

	/* An escaped tab would move what follows it away from the caret. */
	for (char *tab = copy.message; has_lines && (tab = strpbrk(tab, "\t\r"));)
		*tab = ' ';
	for (char *rest = copy.message; rest; prefix = "       ")
		write_line(stderr, prefix, strsep(&rest, has_lines ? "\n" : ""));
}

bool terminal_flush(struct error *error)
{
	if (fflush(stdout))
		return fail_errno(error, "cannot write to standard output");
	return !ferror(stdout) || fail(error, "system", "cannot write to standard output");
}
