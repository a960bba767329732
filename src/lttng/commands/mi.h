/* LTTng's machine interface: the outcome of a command as XML, by version 4.1 of its schema. */
#pragma once

#include "cli/command.h"
#include "lttng/commands/xml.h"

/* Whether the command has one. */
bool mi_applies(const struct command *command);

bool mi_write(bool success, struct error *error);

/* Each adds the element of its name for a part of a reply, and returns it. */
xmlNode *mi_session(xmlNode *parent, const json_t *summary);
xmlNode *mi_channel(xmlNode *parent, const char *name, const json_t *channel);
xmlNode *mi_event(xmlNode *parent, const json_t *owner, const json_t *rule, bool enabled,
		  bool with_filter);
xmlNode *mi_trigger(xmlNode *parent, const json_t *trigger, bool with_errors);

/* The list of the values of an attribute, such as vpid, in `process_attr_trackers`. */
xmlNode *mi_tracked_values(xmlNode *trackers, const char *attribute);

/* A `periodic` or a `size_threshold` element. */
void mi_schedule(xmlNode *parent, bool periodic, json_int_t value);

/* The output of `list` and `status`. */
void mi_listing(xmlNode *output, const json_t *result);
