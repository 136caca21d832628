#include "import/manifest/cell_type.h"

#include <math.h>
#include <string.h>

/* A double holds any whole number of so many digits, and takes so many to print exactly. */
#define EXACT_DIGITS 15
#define PRINTED_DIGITS 17

typedef enum {
    SHAPE_MISSING = 1 << 0,
    SHAPE_INTEGER = 1 << 1,
    SHAPE_LONG_INTEGER = 1 << 2, /* which a double would round */
    SHAPE_REAL = 1 << 3,
    SHAPE_COMMA_REAL = 1 << 4,
    SHAPE_COMMA_EITHER = 1 << 5, /* "1,500" */
    SHAPE_TEXT = 1 << 6,
} TreeSpec;

#define SHAPES_COMMA (SHAPE_COMMA_REAL | SHAPE_COMMA_EITHER)

/* Cells are so short that strspn() would take longer to start than this does to end. */
static size_t count_digits(const char *text)
{
    size_t count = 0;
    while (text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

static const char *skip_spaces(const char *text)
{
    while (*text == ' ')
        text++;
    return text;
}

bool cell_is_blank(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return *text == '\0';
}

bool cell_is_missing(const char *text)
{
    static const char *const words[] = {"NA", "N/A", "#N/A", "NaN", "NULL", "None", "\\N"};

    text = skip_spaces(text);
    bool may_be_word = !g_ascii_isdigit(*text) && strnlen(text, sizeof "NULL") < sizeof "NULL";
    for (size_t i = 0; i < G_N_ELEMENTS(words) && may_be_word; i++)
        if (g_ascii_strcasecmp(text, words[i]) == 0)
            return true;
    return cell_is_blank(text);
}

/* Whether a double has room for the digits from `number` to `end`. */
static bool fits_double(const char *number, const char *end)
{
    const char *first = number + strspn(number, "-0.,");
    while (end > first && end[-1] == '0')
        end--;
    return end - first <= PRINTED_DIGITS + 1;
}

/* `rest` follows the whole part, and must be a fraction, an exponent or both. */
static bool is_real(const char *number, const char *rest)
{
    size_t fraction = *rest == '.' || *rest == ',' ? count_digits(rest + 1) : 0;
    const char *end = fraction > 0 ? rest + 1 + fraction : rest;
    if (*end != 'e' && *end != 'E')
        return fraction > 0 && cell_is_blank(end) && fits_double(number, end);

    /* "1e5" is more often an id, so an exponent with no fraction needs its sign. */
    bool has_sign = end[1] == '+' || end[1] == '-';
    const char *exponent = end + 1 + has_sign;
    size_t digits = count_digits(exponent);
    return digits > 0 && (has_sign || fraction > 0) && cell_is_blank(exponent + digits) &&
           isfinite(g_ascii_strtod(number, NULL));
}

static TreeSpec shape_of(const char *text)
{
    const char *number = skip_spaces(text);
    const char *whole = number + (*number == '-');
    size_t digits = count_digits(whole);
    const char *rest = whole + digits;
    if (digits == 0 && !(*rest == '.' && g_ascii_isdigit(rest[1])))
        return cell_is_missing(number) ? SHAPE_MISSING : SHAPE_TEXT;
    if (digits > 1 && *whole == '0')
        return SHAPE_TEXT;

    if (cell_is_blank(rest)) {
        if (digits <= EXACT_DIGITS)
            return SHAPE_INTEGER;
        bool fits = g_ascii_string_to_signed(number, 10, G_MININT64, G_MAXINT64, NULL, NULL);
        return fits ? SHAPE_LONG_INTEGER : SHAPE_TEXT;
    }
    if (!is_real(number, rest))
        return SHAPE_TEXT;
    if (*rest != ',')
        return SHAPE_REAL;
    bool may_be_thousands = digits <= 3 && *whole != '0' && count_digits(rest + 1) == 3;
    return may_be_thousands ? SHAPE_COMMA_EITHER : SHAPE_COMMA_REAL;
}

void survey_add(Survey *survey, const char *text, uint64_t line)
{
    TreeSpec shape = shape_of(text);
    survey->shapes |= shape;
    survey->cells += shape != SHAPE_MISSING;
    survey->numbers += shape != SHAPE_MISSING && shape != SHAPE_TEXT;
    if (survey->odd_line == 0 && shape & (SHAPE_TEXT | SHAPES_COMMA)) {
        survey->odd_line = line;
        g_strlcpy(survey->odd_text, text, sizeof survey->odd_text);
    }
}

ColumnType survey_type(const Survey *survey, bool decimal_comma)
{
    unsigned shapes = survey->shapes;
    bool comma_is_decimal = decimal_comma && shapes & SHAPE_COMMA_REAL && !(shapes & SHAPE_REAL);
    if (shapes & SHAPE_TEXT || shapes == SHAPE_MISSING ||
        (shapes & SHAPES_COMMA && !comma_is_decimal))
        return COLUMN_TEXT;
    if (shapes & (SHAPE_REAL | SHAPE_COMMA_REAL))
        return shapes & SHAPE_LONG_INTEGER ? COLUMN_TEXT : COLUMN_REAL;
    return shapes ? COLUMN_INTEGER : COLUMN_ANY;
}

Value cell_number(char *text, ColumnType type)
{
    if (cell_is_missing(text))
        return (Value){};
    if (type == COLUMN_REAL)
        return value_real(g_ascii_strtod(g_strdelimit(text, ",", '.'), NULL));
    return value_integer(g_ascii_strtoll(text, NULL, 10));
}
