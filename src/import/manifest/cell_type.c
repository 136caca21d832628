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
    SHAPE_POINT_EITHER = 1 << 6, /* "1.500" */
    SHAPE_GROUPED = 1 << 7,      /* "1.500.000"; with SHAPE_COMMA_REAL, "1.500,25" */
    SHAPE_TEXT = 1 << 8,
} Shape;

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

/* Whether a double can hold the digits from `number` to `end`. */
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

/* The shape of a number whose points may set off thousands, or 0. `rest` follows its first digits.
 */
static unsigned grouped_shape(const char *whole, const char *rest)
{
    size_t groups = 0;
    if (rest == whole || rest - whole > 3 || *whole == '0')
        return 0;
    for (; *rest == '.' && count_digits(rest + 1) == 3; rest += 4)
        groups++;
    size_t fraction = *rest == ',' ? count_digits(rest + 1) : 0;
    const char *end = fraction > 0 ? rest + 1 + fraction : rest;
    if (groups == 0 || !cell_is_blank(end) || end - whole > PRINTED_DIGITS)
        return 0;
    if (fraction > 0)
        return SHAPE_GROUPED | SHAPE_COMMA_REAL;
    return groups > 1 ? SHAPE_GROUPED : SHAPE_POINT_EITHER;
}

static unsigned shape_of(const char *text)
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
    unsigned grouped = grouped_shape(whole, rest);
    if (grouped)
        return grouped;
    if (!is_real(number, rest))
        return SHAPE_TEXT;
    if (*rest != ',')
        return SHAPE_REAL;
    bool may_be_thousands = digits <= 3 && *whole != '0' && count_digits(rest + 1) == 3;
    return may_be_thousands ? SHAPE_COMMA_EITHER : SHAPE_COMMA_REAL;
}

static void keep_first(Example *example, const char *text, uint64_t line)
{
    if (example->line > 0)
        return;
    example->line = line;
    g_strlcpy(example->text, text, sizeof example->text);
}

void survey_add(Survey *survey, const char *text, uint64_t line)
{
    unsigned shape = shape_of(text);
    survey->shapes |= shape;
    survey->cells += shape != SHAPE_MISSING;
    survey->numbers += shape != SHAPE_MISSING && shape != SHAPE_TEXT;
    if (shape & (SHAPE_TEXT | SHAPES_COMMA | SHAPE_GROUPED))
        keep_first(&survey->odd, text, line);
    if (shape & (SHAPE_POINT_EITHER | SHAPE_GROUPED))
        keep_first(&survey->grouped, text, line);
}

void notation_add(Notation *notation, const Survey *survey)
{
    unsigned shapes = survey->shapes & SHAPE_TEXT ? 0 : survey->shapes;
    notation->has_decimal_comma |= (shapes & SHAPE_COMMA_REAL) != 0;
    notation->has_decimal_point |= (shapes & SHAPE_REAL) != 0;
}

bool notation_groups_by_points(const Notation *notation)
{
    return notation->has_semicolons && notation->has_decimal_comma && !notation->has_decimal_point;
}

/* Whether "1.200" is 1.2 in a column that does not tell. */
static bool has_decimal_points(const Notation *notation)
{
    return notation->has_semicolons ? notation->has_decimal_point && !notation->has_decimal_comma
                                    : notation->has_decimal_point || !notation->has_decimal_comma;
}

ColumnType survey_type(const Survey *survey, const Notation *notation)
{
    unsigned shapes = survey->shapes;
    if (shapes & (SHAPE_POINT_EITHER | SHAPE_GROUPED) && !notation_groups_by_points(notation)) {
        bool is_decimal =
            !(shapes & SHAPE_GROUPED) && (shapes & SHAPE_REAL || has_decimal_points(notation));
        shapes |= is_decimal ? SHAPE_REAL : SHAPE_TEXT;
    }
    bool comma_is_decimal =
        notation->has_semicolons && shapes & SHAPE_COMMA_REAL && !(shapes & SHAPE_REAL);
    if (shapes & SHAPE_TEXT || shapes == SHAPE_MISSING ||
        (shapes & SHAPES_COMMA && !comma_is_decimal))
        return COLUMN_TEXT;
    if (shapes & (SHAPE_REAL | SHAPE_COMMA_REAL))
        return shapes & SHAPE_LONG_INTEGER ? COLUMN_TEXT : COLUMN_REAL;
    return shapes ? COLUMN_INTEGER : COLUMN_ANY;
}

Value cell_number(char *text, ColumnType type, const Notation *notation)
{
    if (cell_is_missing(text))
        return (Value){};
    for (char *point; notation_groups_by_points(notation) && (point = strchr(text, '.'));)
        memmove(point, point + 1, strlen(point));
    if (type == COLUMN_REAL)
        return value_real(g_ascii_strtod(g_strdelimit(text, ",", '.'), NULL));
    return value_integer(g_ascii_strtoll(text, NULL, 10));
}
