#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/nearest.h"
#include "base/units.h"
#include "cli/domain.h"
#include "cli/face.h"
#include "cli/paths.h"
#include "cli/terminal.h"
#include "rules/level.h"

/* What getopt_long returns, other than letters. */
enum {
	FOUND_OPERAND = 1,
	FOUND_HELP = 256,
	FOUND_LIST_OPTIONS,
	FOUND_JSON,
	FOUND_FIRST_ROW
};

struct grammar {
	struct option names[MAX_PARAMETERS + 4];
	char letters[3 * MAX_PARAMETERS + 4];
};

struct label {
	char text[64];
};

static struct label label_of(const struct parameter *row)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%s%s", row->name ? "--" : "",
		 row->name ? row->name : row->placeholder);
	return label;
}

/* Ends a message about the command line with where to read more. */
static bool point_to_help(const struct command *command, struct error *error)
{
	const size_t length = strlen(error->message);

	snprintf(error->message + length, sizeof(error->message) - length, "; see '%s%s%s --help'",
		 program_name(), command->name ? " " : "", command->name ? command->name : "");
	return false;
}

static void build_grammar(const struct command *command, struct grammar *grammar)
{
	struct option *name = grammar->names;
	char *letter = stpcpy(grammar->letters, "-:h");

	*name++ = (struct option){ "help", no_argument, NULL, FOUND_HELP };
	*name++ = (struct option){ "list-options", no_argument, NULL, FOUND_LIST_OPTIONS };
	if (!face.lacks_json)
		*name++ = (struct option){ "json", no_argument, NULL, FOUND_JSON };
	for (size_t i = 0; i < command->parameter_count; i++) {
		const struct parameter *row = &command->parameters[i];
		int argument = row->kind <= KIND_NAME ? no_argument : required_argument;

		if (row->kind == KIND_REFUSED || row->optional)
			argument = optional_argument;
		if (row->name)
			*name++ = (struct option){ row->name, argument, NULL,
						   FOUND_FIRST_ROW + (int)i };
		if (row->letter)
			*letter++ = row->letter;
		if (row->letter && argument == required_argument)
			*letter++ = ':';
		if (row->letter && row->optional)
			letter = stpcpy(letter, "::");
	}
}

/* Null for what is not a row. */
static const struct parameter *row_of(const struct command *command, int found)
{
	for (size_t i = 0; i < command->parameter_count; i++)
		if (found == FOUND_FIRST_ROW + (int)i ||
		    (found && found == command->parameters[i].letter))
			return &command->parameters[i];
	return NULL;
}

static bool refuse_by_name(const struct parameter *row, struct error *error)
{
	return fail(error, "unsupported", "furrow has no --%s; %s", row->name, row->help);
}

static bool refuse_long_option(const struct command *command, const struct grammar *grammar,
			       const char *word, struct error *error)
{
	AUTO_BUFFER struct buffer matches = { 0 };
	char name[100];
	struct nearest nearest = { .word = name };

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	for (size_t i = 0; i < program.parameter_count; i++) {
		const struct parameter *row = &program.parameters[i];

		if (!row->name || strcmp(row->name, name) != 0)
			continue;
		if (row->kind == KIND_REFUSED) {
			refuse_by_name(row, error);
			error->code = ERROR_SYNTAX;
			return false;
		}
		return fail(error, ERROR_SYNTAX, "--%s goes before the command: %s --%s %s", name,
			    program_name(), name, command->name);
	}
	for (const struct option *option = grammar->names; option->name; option++) {
		nearest_consider(&nearest, option->name);
		if (*name && !strncmp(option->name, name, strlen(name)))
			buffer_printf(&matches, "%s--%s", matches.size ? " or " : "", option->name);
	}
	if (matches.size)
		return fail(error, ERROR_SYNTAX, "--%s could be %s", name, matches.data);
	if (nearest.name)
		return fail(error, ERROR_SYNTAX, "unknown option --%s; did you mean --%s?", name,
			    nearest.name);
	fail(error, ERROR_SYNTAX, "unknown option --%s", name);
	return point_to_help(command, error);
}

/* Explains the '?' or ':' that getopt_long returned for `word`. */
static bool refuse_option(const struct command *command, const struct grammar *grammar, int found,
			  const char *word, struct error *error)
{
	const struct parameter *row = row_of(command, optopt);

	if (!optopt)
		return refuse_long_option(command, grammar, word, error);
	if (found == ':' && row)
		fail(error, ERROR_SYNTAX, "--%s needs a value, %s", row->name, row->placeholder);
	else if (optopt >= FOUND_HELP)
		fail(error, ERROR_SYNTAX, "%.*s takes no value", (int)strcspn(word, "="), word);
	else
		fail(error, ERROR_SYNTAX, "unknown option -%c", optopt);
	return point_to_help(command, error);
}

/* Blanks around an item, and empty items, are dropped. */
static bool append_items(json_t *list, const char *text, struct error *error)
{
	const size_t before = json_array_size(list);

	for (const char *item = text; *(item += strspn(item, ", \t\r\n"));) {
		size_t length = strcspn(item, ",");

		while (length && isspace((unsigned char)item[length - 1]))
			length--;
		if (length && json_array_append_new(list, json_stringn_nocheck(item, length)))
			return fail_memory(error);
		item += strcspn(item, ",");
	}
	return json_array_size(list) > before || fail(error, "usage", "'%s' names nothing", text);
}

static bool parse_timeout(const char *text, uint64_t *microseconds, struct error *error)
{
	if (!strcasecmp(text, "inf") || !strcasecmp(text, "infinite") || !strcmp(text, "-1")) {
		*microseconds = UINT64_MAX;
		return true;
	}
	if (parse_duration(text, microseconds, error))
		return true;

	const struct error cause = *error;
	return fail(error, cause.code, "%s, or give inf", cause.message);
}

static bool parse_level(const char *text, uint64_t *number, struct error *error)
{
	int level;

	if (!level_parse(text, &level, error))
		return false;
	*number = (uint64_t)level;
	return true;
}

static bool convert(enum kind kind, const char *text, json_t **value, struct error *error)
{
	static bool (*const parsers[KIND_REFUSED + 1])(const char *, uint64_t *, struct error *) = {
		[KIND_SIZE] = parse_size,   [KIND_DURATION] = parse_duration,
		[KIND_COUNT] = parse_count, [KIND_TIMEOUT] = parse_timeout,
		[KIND_LEVEL] = parse_level,
	};
	char path[PATH_MAX];
	uint64_t number = 0;

	if (kind == KIND_FLAG) {
		*value = json_true();
		return true;
	}
	if (!*text)
		return fail(error, "usage", "the value is empty");
	if (kind == KIND_LIST) {
		if (!*value)
			*value = json_array();
		return append_items(*value, text, error);
	}
	if (kind == KIND_PATH && !path_absolute(text, path, error))
		return false;
	if (parsers[kind] && !parsers[kind](text, &number, error))
		return false;
	json_decref(*value);
	*value = parsers[kind] ? json_integer((json_int_t)number)
			       : json_string_nocheck(kind == KIND_PATH ? path : text);
	return *value || fail_memory(error);
}

static bool take(struct call *call, const struct parameter *row, const char *text,
		 struct error *error)
{
	struct error cause;

	if (row->kind == KIND_REFUSED)
		return refuse_by_name(row, error);

	const size_t index = (size_t)(row - call->command->parameters);
	AUTO_JSON json_t *earlier = json_incref(call->values[index]);
	if (!convert(row->kind, text, &call->values[index], &cause))
		return fail(error, cause.code, "%s: %s", label_of(row).text, cause.message);
	call->overridden[index] |= earlier && !json_equal(earlier, call->values[index]) &&
				   !call->command->reads_in_order;
	return true;
}

/* `word` is the last one that getopt_long read, and `by_letter` tells -s from --session. */
static bool take_option(struct call *call, const struct parameter *row, bool by_letter, char **word,
			struct error *error)
{
	json_t **value = &call->values[row - call->command->parameters];
	const char *text = optarg ? optarg : "";

	if (row->kind == KIND_NAME)
		return take(call, row, row->name, error);
	if (row->optional && !optarg) {
		/* As in LTTng, the next word is the value unless it is an option. */
		if (!word[1] || *word[1] == '-' ||
		    (row->kind == KIND_DURATION && !isdigit((unsigned char)*word[1])))
			return *value || (*value = json_array()) || fail_memory(error);
		optind++;
		return take(call, row, word[1], error);
	}
	/* LTTng reads -s=NAME as -s NAME. */
	if (by_letter && text != *word && *text == '=')
		text++;
	return take(call, row, text, error);
}

static bool take_another(struct call *call, size_t row, const char *word, struct error *error)
{
	json_t *list = TAKE(call->values[row], NULL) ?: json_array();
	const bool taken = take(call, &call->command->parameters[row], word, error);
	json_t *item = TAKE(call->values[row], list);

	return taken && (!json_array_append_new(list, item) || fail_memory(error));
}

static bool take_operand(struct call *call, char **word, struct error *error)
{
	const struct command *command = call->command;

	for (size_t i = 0; i < command->parameter_count; i++) {
		const struct parameter *row = &command->parameters[i];

		if (row->name || (call->values[i] && !row->repeats))
			continue;
		if (row->repeats)
			return take_another(call, i, *word, error);
		if (row->kind != KIND_REST)
			return take(call, row, *word, error);
		call->values[i] = json_true();
		call->rest = word;
		return true;
	}
	fail(error, ERROR_SYNTAX, "unexpected argument '%.200s'", *word);
	return point_to_help(command, error);
}

static bool validate(const struct call *call, size_t index, struct error *error)
{
	const struct command *command = call->command;
	const struct parameter *row = &command->parameters[index];
	const struct parameter *other = NULL;

	for (size_t i = 0; i < command->parameter_count; i++) {
		if (i == index || !row->choice || command->parameters[i].choice != row->choice)
			continue;
		other = &command->parameters[i];
		if (call->values[i])
			return !call->values[index] ||
			       fail(error, "usage", "give %s or %s, not both", label_of(row).text,
				    label_of(other).text);
	}
	if (call->values[index] || !row->required)
		return true;
	if (row->choice == DOMAIN_CHOICE)
		fail(error, "usage", "--kernel or --userspace is missing");
	else
		fail(error, "usage", "%s%s%s is missing", label_of(row).text, other ? " or " : "",
		     other ? label_of(other).text : "");
	return point_to_help(command, error);
}

bool options_parse(struct call *call, char **words, struct error *error)
{
	const struct command *command = call->command;
	struct grammar grammar = { 0 };
	int count = 0, found;

	while (words[count])
		count++;
	build_grammar(command, &grammar);
	optind = 0;
	while (!call->rest &&
	       (found = getopt_long(count, words, grammar.letters, grammar.names, NULL)) != -1) {
		const struct parameter *row = row_of(command, found);
		char **word = &words[optind - 1];

		if (found == 'h' || found == FOUND_HELP) {
			call->wants_help = true;
			return true;
		}
		if (found == FOUND_LIST_OPTIONS) {
			call->wants_options = true;
			return true;
		}
		if (found == FOUND_JSON) {
			call->wants_json = true;
			continue;
		}
		if (found == FOUND_OPERAND) {
			if (!take_operand(call, word, error))
				return false;
			continue;
		}
		if (!row)
			return refuse_option(command, &grammar, found, *word, error);
		if (!take_option(call, row, found == row->letter, word, error))
			return false;
	}
	for (int i = optind; i < count && !call->rest; i++)
		if (!take_operand(call, &words[i], error))
			return false;
	for (size_t i = 0; i < command->parameter_count; i++)
		if (!validate(call, i, error))
			return false;
	return true;
}

json_t *option_named(const struct call *call, const char *name)
{
	for (size_t i = 0; i < call->command->parameter_count; i++)
		if (call->command->parameters[i].name &&
		    !strcmp(call->command->parameters[i].name, name))
			return call->values[i];
	return NULL;
}

int option_word(const struct call *call, size_t row, const char *const *words, struct error *error)
{
	const char *word = option_text(call, row);
	struct nearest nearest = { .word = word };

	for (int i = 0; words[i]; i++) {
		if (!strcasecmp(words[i], word))
			return i;
		nearest_consider(&nearest, words[i]);
	}
	fail(error, ERROR_SYNTAX, "unknown action '%.100s'; did you mean '%s'?", word,
	     nearest.name ? nearest.name : words[0]);
	return -1;
}
