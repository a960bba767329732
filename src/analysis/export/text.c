#include "analysis/export/text.h"

#include <math.h>
#include <stdio.h>

static const double tens[] = { 1e0,  1e1,  1e2,	 1e3,  1e4,  1e5,  1e6,	 1e7,
			       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
			       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22 };

/* `size` times ten to the `places`, rounded. The product is exact: it takes at most 127 bits. */
static uint64_t scale(double size, int places)
{
	uint64_t bits;

	memcpy(&bits, &size, sizeof(bits));

	const int shift = 1075 - (int)(bits >> 52);
	const uint64_t one = UINT64_C(1) << 52;
	const int half = places / 2;
	const unsigned __int128 product = (unsigned __int128)(bits % one + one) *
					  (uint64_t)tens[half] * (uint64_t)tens[places - half];

	return (uint64_t)(((product >> (shift - 1)) + 1) >> 1);
}

/* Of a `size` from 1e-5 to below 1e15: the fewest of the digits that can matter. */
static char *put_fixed(char *to, double size, unsigned bits)
{
	const int most = bits == 32 ? 9 : 17;
	int whole = -4, places = 0;
	uint64_t number = 0;
	char digits[PRINT_MAX_NUMBER];

	while (size * 1e4 >= tens[whole + 4])
		whole++;
	for (int count = bits == 32 ? 6 : 15; count <= most; count++) {
		places = LARGER(count - whole, 0);
		number = scale(size, places);

		/* Both operands are exact, so this rounds as reading the digits would. */
		const double back = (double)number / tens[places];

		if (number >> 53 == 0 && (bits == 32 ? (float)back : back) == size)
			break;
	}

	const int length = (int)(print_decimal(digits, number) - digits);
	const int before = LARGER(length - places, 0);

	to = before ? mempcpy(to, digits, before) : stpcpy(to, "0");
	*to++ = '.';
	for (int zeros = places ? places - length : 1; zeros > 0; zeros--)
		*to++ = '0';
	to = mempcpy(to, digits + before, length - before);
	while (to[-1] == '0' && to[-2] != '.')
		to--;
	return to;
}

void export_real(struct buffer *out, double real, unsigned bits)
{
	char *at = export_room(out, PRINT_MAX_NUMBER);
	const double size = fabs(real);

	if (!at)
		return;
	if (signbit(real))
		*at++ = '-';
	if (size == 0)
		at = stpcpy(at, "0.0");
	else if (size >= 1e-5 && size < 1e15)
		at = put_fixed(at, size, bits);
	else
		at += snprintf(at, PRINT_MAX_NUMBER - 1, "%.*e", bits == 32 ? 8 : 16, size);
	export_end(out, at);
}

/* Of a well-formed character beyond ASCII, or zero. */
static size_t character_size(const uint8_t *at, const uint8_t *end)
{
	const size_t size = 2 + (*at >= 0xe0) + (*at >= 0xf0);

	if (*at < 0xc2 || *at > 0xf4 || (size_t)(end - at) < size)
		return 0;
	for (size_t i = 1; i < size; i++)
		if ((at[i] & 0xc0) != 0x80)
			return 0;

	const unsigned start = at[0] << 8 | at[1];
	const bool is_overlong =
		(start >= 0xe080 && start < 0xe0a0) || (start >= 0xf080 && start < 0xf090);
	const bool is_surrogate = start >= 0xeda0 && start < 0xee00;

	return is_overlong || is_surrogate || start >= 0xf490 ? 0 : size;
}

void export_text(struct buffer *out, const char *text, size_t length, const char special[2],
		 export_escaper *escape)
{
	const uint8_t *at = (const uint8_t *)text, *end = at + length;
	const uint8_t first = special[0], second = special[1];
	char *to = export_room(out, 6 * length);

	if (!to)
		return;
	while (at < end) {
		const uint8_t c = *at;
		size_t size = 1;

		if (LIKELY(c >= ' ' && c < 0x7f && c != first && c != second))
			*to++ = (char)c;
		else if (c < 0x80)
			to = escape(to, c);
		else if (!(size = character_size(at, end)))
			to = stpcpy(to, "\xef\xbf\xbd");
		else if (c == 0xc2 && at[1] < 0xa0)
			to = escape(to, at[1]);
		else
			to = mempcpy(to, at, size);
		at += size ?: 1;
	}
	export_end(out, to);
}

static char *keep(char *to, uint8_t character)
{
	if (character >= 0x80)
		*to++ = '\xc2';
	*to++ = (char)character;
	return to;
}

void export_utf8(struct buffer *out, const char *text, size_t length)
{
	export_text(out, text, length, "\0", keep);
}
