/*
 * The whole outcome of a command as one JSON document, which docs/commands.md describes. While one
 * is open, it takes the warnings, and the terminal shows no other line.
 */
#pragma once

#include "cli/command.h"

/* The command is null if the command line named none. */
bool document_open(const struct command *command, struct error *error);
bool document_is_open(void);

/* Makes it a line for each result, for a command that an option keeps running. */
void document_stream(void);

void document_add_result(json_t *result);

/* Puts an object's members at the top of the document, in place of a result. */
void document_add_members(json_t *object);

void document_add_error(const struct error *error);

/* Writes it out. Afterwards the terminal shows errors again. */
bool document_close(int status, struct error *error);
