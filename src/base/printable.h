/* Tells text that a terminal only shows from text that it may act on. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The bytes of the first character, or zero if a terminal might do more than show it. */
static inline size_t printable_utf8_size(const unsigned char *text)
{
	static const uint32_t least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };

	if (*text < 0xc0 || *text > 0xf4)
		return *text >= ' ' && *text < 0x7f;

	const size_t length = 2 + (*text >= 0xe0) + (*text >= 0xf0);
	uint32_t code = *text & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}

	const bool valid = code >= least[length] && code <= 0x10ffff && (code & ~0x7ffU) != 0xd800;
	const bool reorders =
		(code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	return valid && !reorders ? length : 0;
}
