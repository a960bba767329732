/* What the reader and the writer of saved sessions must agree on. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/util.h"

/* A processing instruction, which LTTng passes over. A file without it is at version 1. */
#define SAVED_MARK "furrow"
#define SAVED_VERSION "version=\"1\""

/* Another, inside <net_output>. It holds what LTTng has no elements for, as a JSON object. */
#define SAVED_NETWORK "furrow-network"
/* In place of "tcp", so that a reader that knows nothing of TLS refuses the file. */
#define SAVED_TLS_SCHEME "tls"

/* Likewise inside a <domain>, a <channel> or an <event> of the kernel. */
#define SAVED_KERNEL "furrow-kernel"

#define SAVED_ELF_PROBE "userspace_probe_function_attributes"
#define SAVED_SDT_PROBE "userspace_probe_tracepoint_attributes"

#define SAVED_MAX_SIZE (16 * MIB)

/* Contexts that LTTng's schema has no word for are written as this provider's. */
#define SAVED_PROVIDER "furrow"

#define SAVED_SPACE " \t\r\n"

/*
 * Text without the white space that only lays a file out: a run at either end that holds a line
 * break. Returns its start.
 */
const char *saved_trim_layout(const char *text, size_t *length);

struct saved_context {
	char text[320];
};

/* The schema's word for a context, or null. */
const char *saved_context_type(const char *context);
struct saved_context saved_context_of_type(const char *type);

/* Between perf:thread:cpu-cycles and perf_thread_cpu_cycles. */
struct saved_context saved_perf_field(const char *context);
struct saved_context saved_context_of_perf_field(const char *field);

/* Whether this member of a destination belongs in SAVED_NETWORK. */
bool saved_is_network_setting(const char *key);
