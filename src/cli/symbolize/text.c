/* Reports as text, alone or in a log. What surrounds a frame on its line is kept. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/util.h"
#include "cli/symbolize/resolver.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

enum {
	LONGEST_LINE = 16384, /* A longer one is not a frame, and is copied in pieces. */
};

struct copier {
	struct resolver *resolver;
	FILE *output;
	struct renumbering renumbering;
	bool is_return;
	bool in_inlined; /* The last frame was inlined, so the next is at the same place. */
	char line[LONGEST_LINE + 1];
	char fields[LONGEST_LINE + 1]; /* A copy to cut up. */
};

/* These two move `at` past what they read. */
static bool take_word(const char **at, const char *word)
{
	if (strncmp(*at, word, strlen(word)) != 0)
		return false;
	*at += strlen(word);
	return true;
}

static bool take_number(const char **at, int base, uint64_t *number)
{
	char *end;

	if (!isxdigit((unsigned char)**at))
		return false;
	errno = 0;
	*number = strtoull(*at, &end, base);
	return TAKE(*at, end) != end && !errno;
}

static char *find_last(char *text, const char *word)
{
	char *last = NULL;

	for (char *at = text; (at = strstr(at, word)); at++)
		last = at;
	return last;
}

static void unescape(char *text)
{
	for (char *at = text; (at = strstr(at, "\\x")); at++)
		if (strspn(at + 2, HEX_DIGITS) >= 2) {
			*at = (char)strtoul((char[]){ at[2], at[3], '\0' }, NULL, 16);
			memmove(at + 1, at + 4, strlen(at + 4) + 1);
		}
}

/* Reads "NAME in MODULE+0xOFFSET (build id ID)". Returns its length, or 0 for something else. */
static size_t read_place(char *text, struct crash_frame_line *frame)
{
	char *in = strstr(text, " in /") ?: strstr(text, " in ");
	char *plus = in ? find_last(in, "+0x") : NULL;
	const char *at = plus;

	if (!plus || !take_word(&at, "+0x") || !take_number(&at, 16, &frame->module_offset))
		return 0;
	if (take_word(&at, " (build id ")) {
		frame->build_id = at;
		at += strspn(at, HEX_DIGITS);
		if (*at != ')')
			return 0;
		text[at++ - text] = '\0';
	} else if (at[strspn(at, " \t\r\n")]) {
		return 0;
	}
	*in = *plus = '\0';
	unescape(in + strlen(" in "));
	frame->module = in + strlen(" in ");
	frame->function = strncmp(text, "??", 2) ? text : NULL;
	return (size_t)(at - text);
}

/* Writes the line with `text` in place of what lies from `start` to `rest`. */
static void write_instead(const struct copier *copier, const char *start, struct crash_text *text,
			  const char *rest)
{
	text->data[text->length - 1] = '\0';
	fprintf(copier->output, "%.*s%s%s", (int)(start - copier->line), copier->line,
		text->data + strspn(text->data, " "), rest);
}

static void write_frame(const struct copier *copier, const char *start,
			const struct crash_frame_line *frame, const char *rest)
{
	char line[LONGEST_LINE];
	struct crash_text text = crash_text_start(line, sizeof(line));

	crash_format_frame(&text, frame);
	write_instead(copier, start, &text, rest);
	if (frame->inlined && !strchr(rest, '\n'))
		putc('\n', copier->output);
}

/* `start` is at a '#'. Returns 1 if it began a frame, which is then written, or -1 on failure. */
static int copy_frame(struct copier *copier, const char *start)
{
	struct crash_frame_line frame = { 0 }, found[SYMBOLS_MAX_INLINED];
	struct renumbering *renumbering = &copier->renumbering;
	const char *at = start + 1;
	uint64_t number;
	int count = 0;

	if (!take_number(&at, 10, &number))
		return 0;

	const char *after_number = at;
	if (!take_word(&at, " 0x") || !take_number(&at, 16, &frame.address) || !take_word(&at, " "))
		return 0;
	copier->resolver->seen++;
	if (!number) {
		renumbering->shift = renumbering->moves.size = 0;
		copier->is_return = copier->in_inlined = false;
	}
	frame.number = number + renumbering->shift;

	const size_t length = read_place(memcpy(copier->fields, at, strlen(at) + 1), &frame);
	const bool inlined = strstr(at, " (inlined)");
	if (!TAKE(copier->in_inlined, inlined) && !inlined && length)
		count = resolver_find(copier->resolver, &frame, &copier->is_return, found);
	else
		copier->is_return = !resolver_ends_handlers(at);
	if (!count)
		fprintf(copier->output, "%.*s#%" PRIu64 "%s", (int)(start - copier->line),
			copier->line, frame.number, after_number);
	for (int i = 0; i < count; i++)
		write_frame(copier, start, &found[i], at + length);
	if (count > 1)
		renumbering_add(renumbering, number, (uint64_t)count - 1);
	return count < 0 || renumbering->moves.failed ? -1 : 1;
}

static bool copy_fold(struct copier *copier)
{
	const char *start = strstr(copier->line, "... frame"), *at = start;
	uint64_t first, last, repeats;
	char line[128];

	if (!start || !(take_word(&at, "... frame #") || take_word(&at, "... frames #")) ||
	    !take_number(&at, 10, &first))
		return false;
	last = first;
	if ((take_word(&at, " to #") && !take_number(&at, 10, &last)) ||
	    !(take_word(&at, " repeat ") || take_word(&at, " repeats ")) ||
	    !take_number(&at, 10, &repeats) ||
	    !(take_word(&at, " more times") || take_word(&at, " more time")))
		return false;
	renumbering_fold(&copier->renumbering, &first, &last, repeats);

	struct crash_text text = crash_text_start(line, sizeof(line));
	crash_format_fold(&text, first, last, repeats);
	write_instead(copier, start, &text, at);
	return true;
}

static bool copy_line(struct copier *copier, size_t length, bool whole)
{
	const char *line = copier->line;
	int copied = 0;

	if (whole && strlen(line) == length) {
		copied = copy_fold(copier);
		for (const char *at = line; !copied && (at = strchr(at, '#')); at++)
			copied = copy_frame(copier, at);
	}
	if (!copied)
		fwrite(line, 1, length, copier->output);
	return copied >= 0;
}

bool resolver_copy_text(struct resolver *resolver, FILE *input, FILE *output, struct error *error)
{
	struct copier copier = { .resolver = resolver, .output = output, .is_return = true };
	bool done = true, cut = false;

	for (int byte = 0; done && byte != EOF && !ferror(output);) {
		size_t length = 0;

		do {
			byte = getc_unlocked(input);
			copier.line[length] = (char)byte;
		} while (byte != EOF && ++length < LONGEST_LINE && byte != '\n');
		copier.line[length] = '\0';

		const bool was_cut = TAKE(cut, length == LONGEST_LINE && byte != '\n');
		done = copy_line(&copier, length, !was_cut && !cut) || fail_memory(error);
	}
	buffer_free(&copier.renumbering.moves);
	return done;
}
