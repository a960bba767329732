#include "analysis/print_value.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

#define TEN_PAIRS(first) \
	first "0" first "1" first "2" first "3" first "4" first "5" first "6" first "7" first \
	      "8" first "9"

static void put_pair(char *to, size_t number)
{
	static const char pairs[] =
		TEN_PAIRS("0") TEN_PAIRS("1") TEN_PAIRS("2") TEN_PAIRS("3") TEN_PAIRS("4")
			TEN_PAIRS("5") TEN_PAIRS("6") TEN_PAIRS("7") TEN_PAIRS("8") TEN_PAIRS("9");

	memcpy(to, pairs + 2 * number, 2);
}

char *print_nine_digits(char *to, uint32_t number)
{
	const uint32_t high = number / 10000, low = number % 10000;

	to[0] = (char)('0' + high / 10000);
	put_pair(to + 1, high % 10000 / 100);
	put_pair(to + 3, high % 100);
	put_pair(to + 5, low / 100);
	put_pair(to + 7, low % 100);
	return to + 9;
}

char *print_decimal(char *to, uint64_t number)
{
	if (number < 10) {
		*to = (char)('0' + number);
		return to + 1;
	}
	if (number >= NS_PER_S)
		return print_nine_digits(print_decimal(to, number / NS_PER_S), number % NS_PER_S);

	uint32_t left = number;
	char *end = to + 2;

	for (uint32_t power = 100; left >= power; power *= 10)
		end++;
	for (char *at = end; left >= 10; left /= 100)
		put_pair(at -= 2, left % 100);
	if ((end - to) % 2)
		*to = (char)('0' + left);
	return end;
}

/* Each digit stands for `shift` bits. */
static char *put_digits(char *to, uint64_t number, unsigned shift, unsigned count)
{
	for (unsigned i = count; i--; number >>= shift)
		to[i] = "0123456789ABCDEF"[number & ((1U << shift) - 1)];
	return to + count;
}

/* A negative number has as many digits as the field's bits need. */
static inline char *put_unpadded(char *to, uint64_t number, unsigned shift, unsigned bits)
{
	const unsigned kept = (bits + shift - 1) / shift * shift;

	if (kept < 64)
		number &= (UINT64_C(1) << kept) - 1;
	return put_digits(to, number, shift, (63 - __builtin_clzll(number | 1)) / shift + 1);
}

char *print_integer(char *to, const struct ctf_field *field, uint64_t number)
{
	const uint32_t base = field->type->base;

	if (base == 10) {
		const bool is_negative = field->is_signed && (int64_t)number < 0;

		*to = '-';
		return print_decimal(to + is_negative, is_negative ? -number : number);
	}
	*to++ = '0';
	if (base == 8)
		return put_unpadded(to, number, 3, field->bits);
	*to++ = base == 16 ? 'x' : 'b';
	return base == 16 ? put_unpadded(to, number, 4, field->bits)
			  : put_digits(to, number, 1, field->bits);
}

/* Times ten to the `power`. Small powers are exact, so the result is then rounded only once. */
static double scale(double real, int power)
{
	static const double tens[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11 };
	const size_t size = abs(power);
	const double factor = size < COUNT_OF(tens) ? tens[size] : __builtin_powi(10, (int)size);

	return power < 0 ? real / factor : real * factor;
}

/*
 * Rounds to six digits, of which the first stands for ten to the `exponent`. False at the ends of
 * the range, and so near a tie that the error of scaling could decide it.
 */
static bool round_real(double size, uint32_t *digits, int *exponent)
{
	uint64_t bits;

	if (!(size > 1e-290 && size < 1e290))
		return false;
	memcpy(&bits, &size, sizeof(bits));
	/* The binary exponent times log10(2), rounded down, is the answer or one less. */
	*exponent = ((int)(bits >> 52) - 1023) * 78913 >> 18;

	double scaled = scale(size, 5 - *exponent);
	if (scaled >= 1e6)
		scaled = scale(size, 5 - ++*exponent);
	*digits = (uint32_t)scaled;

	const double fraction = scaled - *digits;
	/* With so few bits in the number and in the power, an apparent tie is a true one. */
	const bool is_tie = fraction == 0.5 && abs(5 - *exponent) <= 8 && bits % (1 << 20) == 0;

	*digits += is_tie ? *digits % 2 : fraction > 0.5;
	if (*digits == 1000000) {
		*digits /= 10;
		++*exponent;
	}
	return *digits >= 100000 && (is_tie || fabs(fraction - 0.5) > 1e-6);
}

char *print_real(char *to, double real)
{
	uint32_t rounded;
	int exponent;
	char nine[9];

	if (real == 0)
		return stpcpy(to, signbit(real) ? "-0" : "0");
	if (!round_real(fabs(real), &rounded, &exponent))
		return to + snprintf(to, PRINT_MAX_NUMBER, "%g", real);
	print_nine_digits(nine, rounded);

	const char *digits = nine + 3;
	const bool is_scientific = exponent < -4 || exponent >= 6;
	const int whole = is_scientific ? 1 : exponent + 1;

	if (real < 0)
		*to++ = '-';
	if (whole <= 0)
		to = mempcpy(to, "0.000", 2 - whole);
	for (int i = 0; i < 6; i++) {
		*to++ = digits[i];
		if (i + 1 == whole)
			*to++ = '.';
	}
	while (to[-1] == '0')
		to--;
	to -= to[-1] == '.';
	if (!is_scientific)
		return to;
	*to++ = 'e';
	*to++ = exponent < 0 ? '-' : '+';
	if (abs(exponent) < 10)
		*to++ = '0';
	return print_decimal(to, abs(exponent));
}

/* The length of the well-formed UTF-8 character here; 0 if there is none, or it is a control. */
static size_t printable_length(const uint8_t *at, const uint8_t *end)
{
	static const uint32_t least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	const size_t length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
	uint32_t code = *at & (0xff >> length);

	if (*at < 0xc0 || (size_t)(end - at) < length)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	return code >= least[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff)
		       ? length
		       : 0;
}

static inline char *put_text(char *to, const uint8_t *at, const uint8_t *end, bool for_terminal,
			     bool is_quoted)
{
	static const char letters[256] = {
		['\a'] = 'a',  ['\b'] = 'b',  ['\033'] = 'e', ['\f'] = 'f',
		['\n'] = 'n',  ['\r'] = 'r',  ['\t'] = 't',   ['\v'] = 'v',
		['\\'] = '\\', ['\''] = '\'', ['"'] = '"',    ['?'] = '?',
	};

	while (at < end) {
		const uint8_t c = *at;
		size_t length;

		if (LIKELY(c >= ' ' && c < 0x7f && !(is_quoted && letters[c])) ||
		    (c > 0x7f && !for_terminal)) {
			*to++ = (char)c;
		} else if (c > 0x7f && (length = printable_length(at, end))) {
			to = mempcpy(to, at, length);
			at += length - 1;
		} else if (letters[c]) {
			*to++ = '\\';
			*to++ = letters[c];
		} else {
			*to++ = '\\';
			*to++ = 'x';
			*to++ = "0123456789abcdef"[c / 16];
			*to++ = "0123456789abcdef"[c % 16];
		}
		at++;
	}
	return to;
}

typedef int8_t text_block __attribute__((vector_size(16)));

/* Copies a block, and tells whether it is ASCII that needs no escape. */
static inline bool copy_if_plain(char *to, const char *text)
{
	text_block block;
	uint64_t halves[2];

	memcpy(&block, text, sizeof(block));
	memcpy(to, &block, sizeof(block));
	block = (block < ' ') | (block == 0x7f) | (block == '\\') | (block == '\'') |
		(block == '"') | (block == '?');
	memcpy(halves, &block, sizeof(halves));
	return !(halves[0] | halves[1]);
}

char *print_escaped(char *to, const char *text, size_t length, bool for_terminal)
{
	const size_t block = sizeof(text_block);
	size_t done = 0;

	while (length - done >= block && copy_if_plain(to + done, text + done))
		done += block;
	/* The last block overlaps the one before. */
	if (done && length - done < block &&
	    copy_if_plain(to + length - block, text + length - block))
		return to + length;
	return put_text(to + done, (const uint8_t *)text + done, (const uint8_t *)text + length,
			for_terminal, true);
}

char *print_name(char *to, const char *text, size_t length, bool for_terminal)
{
	if (!for_terminal)
		return mempcpy(to, text, length);
	return put_text(to, (const uint8_t *)text, (const uint8_t *)text + length, true, false);
}
