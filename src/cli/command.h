/*
 * Commands and their options as table rows, from which parsing, validation and help follow. To add
 * a command, write its file in commands/ and name it in the table in command.c.
 */
#pragma once

#include <stddef.h>

#include "base/util.h"
#include "control/client.h"

/* The error code for a command line that does not parse. */
#define ERROR_SYNTAX "syntax"

enum {
	MAX_PARAMETERS = 32
};

enum kind {
	KIND_FLAG,     /* True. */
	KIND_NAME,     /* A flag whose value is its own name. */
	KIND_TEXT,     /* A string that is not empty. */
	KIND_PATH,     /* A string, made absolute. */
	KIND_LIST,     /* An array of strings, from commas and from repetition. */
	KIND_SIZE,     /* Bytes. */
	KIND_DURATION, /* Microseconds. */
	KIND_COUNT,    /* A whole number. */
	KIND_TIMEOUT,  /* Microseconds, or -1 for `inf`. */
	KIND_LEVEL,    /* The number of a log level. */
	KIND_REST,     /* An operand that ends the options; its words are in `call->rest`. */
	KIND_REFUSED,  /* LTTng has it, and furrow does not. Its `help` says what to use. */
};

/* An option or, if it has no name, an operand. Operands are filled in the order of their rows. */
struct parameter {
	const char *name;
	char letter;
	enum kind kind;
	const char *placeholder;
	const char *help;
	/* The member of the command's requests that gets the value. */
	const char *key;
	/* Rows with the same number, other than zero, exclude each other. */
	int choice;
	/* It must be given, or another row of its choice. */
	bool required;
	/* It may be given without a value, and is then an empty list. */
	bool optional;
	/* An operand that takes all further words, as an array of strings. */
	bool repeats;
};

#define REFUSED(long_name, short_name, remedy) \
	{ \
		.name = (long_name), .letter = (short_name), .kind = KIND_REFUSED, \
		.help = (remedy) \
	}
#define SESSION_OPTION \
	{ \
		"session", 's', KIND_TEXT, "SESSION", "The session (default: the current one)", \
			.key = "session" \
	}
#define SESSION_OPERAND \
	{ \
		.kind = KIND_TEXT, .placeholder = "SESSION", \
		.help = "The session (default: the current one)", .key = "session" \
	}
/* What `call_sessions` goes by. */
#define SESSION_SELECTION \
	{ .kind = KIND_TEXT, \
	  .placeholder = "SESSION", \
	  .help = "The session (default: the current one)", \
	  .key = "session", \
	  .choice = 1 }, \
		{ "all", 'a', .help = "Every session", .choice = 1 }, \
	{ \
		"glob", 'g', KIND_TEXT, "PATTERN", "The sessions whose names match", .choice = 1 \
	}
/* A table with too many rows does not compile. */
#define PARAMETERS(table) \
	.parameters = (table), \
	.parameter_count = \
		sizeof(char[COUNT_OF(table) <= MAX_PARAMETERS ? (int)COUNT_OF(table) : -1])

struct call;

struct command {
	const char *name;
	const char *summary;
	const char *example; /* What follows the program's name. */
	const struct parameter *parameters;
	size_t parameter_count;
	/* Does the work, and hands each result to `call_present`. */
	bool (*run)(struct call *call, struct error *error);
	/* Says one result in words. With --json, only its warnings are kept. */
	void (*show)(const struct call *call, const json_t *result);
	bool starts_daemon;
	/* It reads its words itself, in order, so an option may come several times. */
	bool reads_in_order;
};

/* One use of a command. */
struct call {
	const struct command *command;
	/* By row; null where nothing was given. */
	json_t *values[MAX_PARAMETERS];
	bool overridden[MAX_PARAMETERS]; /* By a different value, and not yet reported. */
	char **words;			 /* As they were typed, from the command's name on. */
	char **rest;
	bool wants_help;
	bool wants_options;
	bool wants_json;
	bool no_sessiond;
	struct control control;
	/* The exit status, if it is not the one that success or the error implies. */
	int status;
};

/* What comes before the command's name. */
extern const struct command program;

/* Ends with null. */
extern const struct command *const commands[];

extern const struct command add_context_command, create_command, destroy_command,
	enable_channel_command, enable_event_command, help_command, list_command, lttng_env_command,
	record_command, snapshot_command, start_command, status_command, stop_command,
	version_command, view_command, save_command, load_command, add_trigger_command,
	list_triggers_command, remove_trigger_command, watch_command, doctor_command,
	recover_command, repair_command, clear_command, disable_channel_command,
	disable_event_command, disable_rotation_command, enable_rotation_command, metadata_command,
	regenerate_command, rotate_command, set_session_command, tail_command, track_command,
	untrack_command, symbolize_command, report_command, export_command, ship_command;

/* How a command's JSON reaches the user. */
enum delivery {
	DELIVERY_DOCUMENT, /* One document on standard output. */
	DELIVERY_ASIDE,	   /* On standard error, because standard output is another program's. */
	DELIVERY_STREAM,   /* A line for each result, as it comes. */
};

enum delivery command_delivery(const struct command *command);

/* Whether this program has it. */
bool command_is_offered(const struct command *command);

/* Refuses a command that is unknown. */
const struct command *command_find(const char *name, struct error *error);
