/* number.c - writes integers and reals as decimal text. */
#include "base/number.h"

#include <math.h>
#include <string.h>

void append_integer(GString *out, int64_t integer)
{
    char text[24];
    char *start = text + sizeof text;
    uint64_t rest = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (integer < 0)
        *--start = '-';
    g_string_append_len(out, start, text + sizeof text - start);
}

void append_real(GString *out, double real)
{
    if (!isfinite(real)) {
        g_string_append(out, isnan(real) ? "null" : real > 0 ? "9e999" : "-9e999");
        return;
    }
    /* %g drops trailing zeros, so the first also gives any shorter text. The last always serves. */
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_ascii_formatd(digits, sizeof digits, formats[i], real);
        if (i + 1 == G_N_ELEMENTS(formats) || g_ascii_strtod(digits, NULL) == real)
            break;
    }
    g_string_append(out, digits);
    if (!strpbrk(digits, ".e"))
        g_string_append(out, ".0");
}
