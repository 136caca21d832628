#include "base/real.h"

#include <math.h>
#include <string.h>

void append_real(GString *text, double real)
{
    if (!isfinite(real)) {
        g_string_append(text, isnan(real) ? "null" : real > 0 ? "9e999" : "-9e999");
        return;
    }
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, "%.15g", real);
    if (g_ascii_strtod(digits, NULL) != real)
        g_ascii_dtostr(digits, sizeof digits, real);
    g_string_append(text, digits);
    if (!strpbrk(digits, ".e"))
        g_string_append(text, ".0");
}
