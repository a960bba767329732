/* The values of events as JSON, which is valid whatever they hold. */
#pragma once

#include "analysis/export/format.h"

void export_json_text(struct buffer *out, const char *text, size_t length);

static inline void export_json_name(struct buffer *out, const char *name)
{
	export_json_text(out, name, strlen(name));
}

/* One object with the members of the item's scopes from `first` to `last`. */
void export_json_scopes(struct exporter *exporter, struct buffer *out, enum tsdl_scope first,
			enum tsdl_scope last);

/* The members `count` and `until_ns` of the item, which is a loss. */
void export_json_loss(struct buffer *out, const struct ctf_item *item);
