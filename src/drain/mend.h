/*
 * Puts right the shared words that, once a program has written over them, would keep honest writers
 * out for good. Each repair counts as damage. The recorder's thread only.
 */
#pragma once

#include "drain/source.h"

void mend_source(struct source *source, int folder);
