#include "base/number.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Reals outside these limits are left to printf. */
#define MIN_FIXED 1e-4
#define MAX_FIXED 1e15

typedef unsigned __int128 Wide;

/* `digits` with a point before the last `decimals`. printf would take most of the time. */
static void append_decimal(GString *out, bool is_negative, uint64_t digits, int decimals)
{
    char text[32];
    char *start = text + sizeof text;
    for (int place = 0; digits > 0 || place <= decimals; place++, digits /= 10) {
        if (place == decimals && place > 0)
            *--start = '.';
        *--start = (char)('0' + digits % 10);
    }
    if (is_negative)
        *--start = '-';
    g_string_append_len(out, start, text + sizeof text - start);
}

void append_integer(GString *out, int64_t integer)
{
    append_decimal(out, integer < 0, integer < 0 ? -(uint64_t)integer : (uint64_t)integer, 0);
}

/* The real is exactly mantissa / 2^shift. Decimals are added until the nearest such number is
 * within half a unit of the mantissa, and so reads back the same. Between the limits 128 bits are
 * enough, and the powers of two, whose lower neighbour is closer, come out exact. */
static void append_fixed(GString *out, double real)
{
    int exponent = 0;
    Wide mantissa = (uint64_t)ldexp(frexp(fabs(real), &exponent), DBL_MANT_DIG);
    int shift = DBL_MANT_DIG - exponent;
    Wide unit = 10;
    for (int decimals = 1;; decimals++, unit *= 10) {
        Wide exact = mantissa * unit;
        Wide digits = (exact + ((Wide)1 << (shift - 1))) >> shift;
        Wide rounded = digits << shift;
        if (2 * (MAX(rounded, exact) - MIN(rounded, exact)) < unit) {
            append_decimal(out, signbit(real), (uint64_t)digits, decimals);
            return;
        }
    }
}

void append_real(GString *out, double real)
{
    if (!isfinite(real)) {
        g_string_append(out, isnan(real) ? "null" : real > 0 ? "9e999" : "-9e999");
        return;
    }
    if (real == 0 || (fabs(real) >= MIN_FIXED && fabs(real) < MAX_FIXED)) {
        append_fixed(out, real);
        return;
    }
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, "%.15g", real);
    if (g_ascii_strtod(digits, NULL) != real)
        g_ascii_dtostr(digits, sizeof digits, real);
    g_string_append(out, digits);
    if (!strpbrk(digits, ".e"))
        g_string_append(out, ".0");
}
