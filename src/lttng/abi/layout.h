/*
 * The structures that programs built against LTTng-UST 2.13 to 2.16 share with their tracer. The
 * order and types of the members are that interface; members past the last one used are left out.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	UST_OLDEST_MAJOR = 3,
	UST_NEWEST_MAJOR = 4,
	UST_DEFAULT_LEVEL = 13,
};

/* Call sites. */

struct ust_call {
	void (*function)(void); /* Null ends a list, but not as its first entry. */
	void *data;
};

struct ust_tracepoint {
	uint32_t struct_size;
	const char *provider;
	const char *event;
	int state;
	struct ust_call *calls;
	int *provider_reference;
	const char *signature;
};

/* What a provider says of its events. */

enum ust_kind {
	UST_INTEGER,
	UST_STRING,
	UST_FLOAT,
	UST_DYNAMIC,
	UST_ENUM,
	UST_ARRAY,
	UST_SEQUENCE,
	UST_STRUCT,
	UST_FIXED_BLOB,
	UST_VARIABLE_BLOB,
};

struct ust_bound {
	unsigned long long value;
	unsigned is_signed : 1;
};

struct ust_label {
	uint32_t struct_size;
	struct ust_bound first, last;
	const char *name;
	unsigned options;
};

enum {
	UST_LABEL_AUTOMATIC = 1
};

struct ust_labels {
	uint32_t struct_size;
	const char *name;
	const struct ust_label *const *entries;
	unsigned count;
};

struct ust_type {
	enum ust_kind kind;
};

struct ust_integer {
	struct ust_type type;
	uint32_t struct_size;
	unsigned bits;
	unsigned short alignment;
	unsigned is_signed : 1;
	unsigned reversed : 1;
	unsigned base;
};

struct ust_float {
	struct ust_type type;
	uint32_t struct_size;
	unsigned exponent_bits;
	unsigned mantissa_bits;
};

struct ust_enum {
	struct ust_type type;
	uint32_t struct_size;
	const struct ust_labels *labels;
	const struct ust_type *container;
};

struct ust_array {
	struct ust_type type;
	uint32_t struct_size;
	const struct ust_type *element;
	unsigned count;
	unsigned alignment;
	unsigned encoding; /* Zero unless it is text. */
};

struct ust_sequence {
	struct ust_type type;
	uint32_t struct_size;
	const char *length_name; /* Null for the field before it. */
	const struct ust_type *element;
	unsigned alignment;
	unsigned encoding;
};

struct ust_fixed_blob {
	struct ust_type type;
	uint32_t struct_size;
	unsigned long size;
};

struct ust_field {
	uint32_t struct_size;
	const char *name;
	const struct ust_type *type;
	unsigned unwritten : 1;
	unsigned unfiltered : 1; /* A sequence's length, which has no entry among the values. */
};

struct ust_class {
	uint32_t struct_size;
	const struct ust_field *const *fields;
	size_t field_count;
	void (*probe)(void);
	const char *signature;
};

struct ust_description {
	uint32_t struct_size;
	const char *name;
	const struct ust_provider *provider;
	const struct ust_class *class;
	const int *const *level;
	const char *const *model_uri;
};

struct ust_provider {
	uint32_t struct_size;
	const char *name;
	const struct ust_description *const *events;
	unsigned event_count;
	uint32_t major;
	uint32_t minor;
};

/* What a probe reads and calls. */

struct ust_origin {
	uint32_t struct_size;
	void *ip;
};

struct ust_record {
	uint32_t struct_size;
	struct ust_recorder *recorder;
	size_t size;
	int alignment;
	struct ust_origin *origin;
	void *ours;
};

struct ust_operations {
	uint32_t struct_size;
	void *unused;
	int (*reserve)(struct ust_record *record);
	void (*commit)(struct ust_record *record);
	void (*write)(struct ust_record *record, const void *data, size_t size, size_t alignment);
	void (*write_string)(struct ust_record *record, const char *text, size_t size);
	void (*write_text)(struct ust_record *record, const char *text, size_t size);
};

struct ust_session {
	uint32_t struct_size;
	void *unused;
	int active;
};

struct ust_channel {
	uint32_t struct_size;
	void *unused;
	int type;
	const void *child;
	int enabled;
	const struct ust_session *session;
};

struct ust_buffer {
	uint32_t struct_size;
	const struct ust_channel *channel;
	void *unused;
	const struct ust_operations *operations;
};

enum ust_event_type {
	UST_RECORDER,
	UST_NOTIFIER,
};

enum ust_verdict {
	UST_ACCEPT,
	UST_REJECT,
};

/*
 * `values` has an entry for each field: an integer widened to 64 bits in this machine's byte
 * order, a double, a string's address, or an array's count as a long and then its address.
 */
struct ust_event {
	uint32_t struct_size;
	void *unused;
	enum ust_event_type type;
	void *child;
	int enabled;
	int wants_filter;
	int (*filter)(const struct ust_event *event, const char *values, struct ust_origin *origin,
		      void *unused);
};

struct ust_recorder {
	uint32_t struct_size;
	struct ust_event *event;
	void *unused;
	const struct ust_buffer *buffer;
};

struct ust_notifier {
	uint32_t struct_size;
	struct ust_event *event;
	void *unused;
	int wants_values;
	void (*notify)(const struct ust_notifier *notifier, const char *values,
		       struct ust_origin *origin, void *unused);
};
