#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/call.h"
#include "cli/document.h"
#include "cli/options.h"
#include "cli/paths.h"
#include "cli/symbolize/resolver.h"
#include "cli/terminal.h"

#define AUTO_FCLOSE __attribute__((cleanup(close_stream)))

/* Of what is held in memory whole: JSON, and any input with --json. */
#define MAX_HELD (64 * MIB)

enum {
	INPUT,
	DEBUG_DIR
};

static const struct parameter parameters[] = {
	[INPUT] = { .kind = KIND_TEXT,
		    .placeholder = "FILE",
		    .help = "A crash report or a log with some (default: standard input)" },
	[DEBUG_DIR] = { "debug-dir", 'd', KIND_LIST, "DIR",
			.help = "Folders with debug files or unstripped copies" },
};

static void close_stream(FILE **stream)
{
	if (*stream && *stream != stdin)
		fclose(*stream);
}

static struct symbols *open_symbols(const struct call *call, struct error *error)
{
	AUTO_BUFFER struct buffer folders = { 0 };
	const json_t *item;
	size_t i;

	json_array_foreach(call->values[DEBUG_DIR], i, item) {
		char expanded[PATH_MAX];
		/* Not made absolute, since the working directory may have a colon. */
		const char *folder = path_expand_home(json_string_value(item), expanded, error);

		if (!folder)
			return NULL;

		AUTO_CLOSEDIR DIR *directory = opendir(folder);
		if (!directory) {
			fail_errno(error, "cannot read the folder %s", folder);
			return NULL;
		}
		if (strchr(folder, ':')) {
			fail(error, "usage", "--debug-dir takes no path with a colon: %s", folder);
			return NULL;
		}
		buffer_printf(&folders, "%s:", folder);
	}
	if (folders.failed) {
		fail_memory(error);
		return NULL;
	}
	return symbols_new(folders.data, error);
}

static bool read_rest(FILE *input, const char *name, struct buffer *held, struct error *error)
{
	char part[BUFSIZ];

	for (size_t size; (size = fread(part, 1, sizeof(part), input));) {
		buffer_append(held, part, size);
		if (held->failed)
			return fail_memory(error);
		if (held->size > MAX_HELD)
			return fail(error, "usage", "%s is larger than %d MiB", name,
				    (int)(MAX_HELD / MIB));
	}
	return true;
}

static bool present(struct call *call, struct resolver *resolver, json_t *report,
		    struct error *error)
{
	return call_present(call, json_pack("{so sI sI}", "report", report, "resolved",
					    (json_int_t)resolver->resolved, "unresolved",
					    (json_int_t)resolver->unresolved)) ||
	       fail_memory(error);
}

static bool copy_held_text(struct call *call, struct resolver *resolver, const struct buffer *held,
			   struct error *error)
{
	AUTO_FCLOSE FILE *input = fmemopen(held->data, held->size, "r");
	AUTO_FREE char *text = NULL;
	size_t size = 0;

	if (!input)
		return fail_memory(error);
	if (!document_is_open())
		return resolver_copy_text(resolver, input, stdout, error);

	AUTO_FCLOSE FILE *output = open_memstream(&text, &size);
	return (output || fail_memory(error)) &&
	       resolver_copy_text(resolver, input, output, error) &&
	       ((!fflush(output) && !ferror(output)) || fail_memory(error)) &&
	       present(call, resolver, json_stringn_nocheck(text, size), error);
}

/* `text` may hold several reports, as `cat` makes of a folder. */
static bool update_reports(struct call *call, struct resolver *resolver, const char *text,
			   const char *name, struct error *error)
{
	for (json_error_t problem; *(text += strspn(text, " \t\r\n")); text += problem.position) {
		AUTO_JSON json_t *report = json_loads(text, JSON_DISABLE_EOF_CHECK, &problem);

		if (!report)
			return fail(error, "usage", "%s is not valid JSON: %s", name, problem.text);
		if (!resolver_is_report(report))
			return fail(error, "usage", "%s is JSON, but not a crash report", name);
		if (!resolver_update_report(resolver, report, error))
			return false;
		if (!document_is_open()) {
			json_dumpf(report, stdout, JSON_INDENT(2));
			putchar('\n');
		} else if (!present(call, resolver, json_incref(report), error)) {
			return false;
		}
	}
	return true;
}

/* A log may be JSON too, with a line of the report in each of its objects. */
static bool is_meant_as_json(const char *text)
{
	AUTO_JSON json_t *first = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);

	return text[strspn(text, " \t\r\n")] == '{' &&
	       (resolver_is_report(first) || !strstr(text, "#0 0x"));
}

static bool convert(struct call *call, struct resolver *resolver, FILE *input, const char *name,
		    struct error *error)
{
	AUTO_BUFFER struct buffer held = { 0 };
	int byte = getc(input);

	for (; !document_is_open() && (byte == '\r' || byte == '\n'); byte = getc(input))
		putchar(byte);
	ungetc(byte, input);
	/* Plain text is copied as it comes, so that a log can be followed. */
	if (!document_is_open() && byte != '{' && byte != (unsigned char)*BYTE_ORDER_MARK &&
	    byte != '\177')
		return resolver_copy_text(resolver, input, stdout, error);
	if (!buffer_reserve(&held, 1))
		return fail_memory(error);
	if (!read_rest(input, name, &held, error))
		return false;

	const char *text = held.data;
	if (!strncmp(text, "\177ELF", 4))
		return fail(error, "usage", "%s is an ELF file, not a crash report", name);
	text += text_mark_size(text);
	if (!is_meant_as_json(text))
		return copy_held_text(call, resolver, &held, error);
	if (strlen(held.data) < held.size)
		return fail(error, "usage",
			    "%s is not valid JSON: it has a null byte at offset %zu", name,
			    strlen(held.data));
	return update_reports(call, resolver, text, name, error);
}

static bool run(struct call *call, struct error *error)
{
	const char *path = option_text(call, INPUT) ?: "-";
	const char *name = strcmp(path, "-") ? path : "standard input";
	AUTO_SYMBOLS struct symbols *symbols = open_symbols(call, error);
	struct resolver resolver = { .symbols = symbols };
	struct stat status;

	if (!symbols)
		return false;

	AUTO_FCLOSE FILE *input = name == path ? fopen(path, "re") : stdin;
	if (!input || fstat(fileno(input), &status))
		return fail_errno(error, "cannot read %s", name);
	if (!S_ISREG(status.st_mode))
		setlinebuf(stdout);

	const bool done = convert(call, &resolver, input, name, error);
	buffer_free(&resolver.mentioned);
	if (ferror(input))
		return fail_errno(error, "cannot read %s", name);
	if (!done || !terminal_flush(error))
		return false;
	if (!resolver.seen)
		say_warning("%s holds no frame of a crash report", name);
	return !resolver.unresolved ||
	       fail(error, "no-symbols",
		    "%zu %s not fully resolved; name a folder with debug files with --debug-dir",
		    resolver.unresolved, resolver.unresolved == 1 ? "frame is" : "frames are");
}

const struct command symbolize_command = {
	.name = "symbolize",
	.summary = "Put names and lines to the addresses in a crash report",
	.example = "symbolize --debug-dir=build/debug crash.txt",
	PARAMETERS(parameters),
	.run = run,
};
