#include "cli/cell.h"

#include "base/number.h"

#include <math.h>

#define TABLE_BINARY_BYTES 16
#define NOT_UTF8 ((gunichar) - 1)

static bool is_plain(char c)
{
    return c >= ' ' && c <= '~';
}

/* The character that starts `text`, or NOT_UTF8 for one byte that starts none. */
static gunichar next_character(const char *text, const char *end, size_t *size)
{
    gunichar c = *text ? g_utf8_get_char_validated(text, end - text) : 0;
    bool valid = g_unichar_validate(c);
    *size = valid ? (size_t)(g_utf8_next_char(text) - text) : 1;
    return valid ? c : NOT_UTF8;
}

/* True for control characters, and for those that reverse the direction of the text around them. */
static bool controls_terminal(gunichar c)
{
    return g_unichar_iscntrl(c) || (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/* The escapes that C and JSON have in common, or NULL for any other character. */
static const char *short_escape(gunichar c)
{
    return c == '\n' ? "\\n" : c == '\r' ? "\\r" : c == '\t' ? "\\t" : NULL;
}

void append_printable(GString *out, const char *text, size_t size)
{
    for (const char *end = text + size; text < end; text += size) {
        for (size = 0; text + size < end && is_plain(text[size]);)
            size++;
        gunichar c = size > 0 ? ' ' : next_character(text, end, &size);
        if (c == ' ' || (c != NOT_UTF8 && !controls_terminal(c)))
            g_string_append_len(out, text, (gssize)size);
        else if (short_escape(c))
            g_string_append(out, short_escape(c));
        else
            for (size_t i = 0; i < size; i++)
                g_string_append_printf(out, "\\x%02x", (uint8_t)text[i]);
    }
}

size_t cell_width(const char *cell)
{
    size_t width = 0;
    while (is_plain(cell[width]))
        width++;
    for (cell += width; *cell; cell = g_utf8_next_char(cell)) {
        gunichar c = g_utf8_get_char(cell);
        if (!g_unichar_iszerowidth(c))
            width += g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}

/* Appends a value of any type but text. Binary data becomes an SQL literal, cut short if long. */
static void append_literal(GString *out, const Value *value)
{
    if (value->type == VALUE_INTEGER) {
        append_integer(out, value->integer);
    } else if (value->type == VALUE_REAL && isinf(value->real)) {
        g_string_append(out, value->real > 0 ? "inf" : "-inf");
    } else if (value->type == VALUE_REAL) {
        append_real(out, value->real);
    } else if (value->type == VALUE_BYTES) {
        g_string_append(out, "x'");
        for (size_t i = 0; i < MIN(value->size, TABLE_BINARY_BYTES); i++)
            g_string_append_printf(out, "%02x", ((const uint8_t *)value->bytes)[i]);
        if (value->size > TABLE_BINARY_BYTES)
            g_string_append_printf(out, "...' (%zu bytes)", value->size);
        else
            g_string_append_c(out, '\'');
    }
}

void append_table_cell(GString *out, const Value *value)
{
    if (value->type == VALUE_TEXT)
        append_printable(out, value->bytes, value->size);
    else
        append_literal(out, value);
}

static bool is_number(const char *text, size_t size)
{
    g_autofree char *copy = g_strndup(text, size);
    char *end = NULL;
    g_ascii_strtod(copy, &end);
    return end == copy + size && strspn(copy, "0123456789+-.eE") == size;
}

static bool is_formula(const char *text, size_t size)
{
    size_t first = 0;
    while (first < size && g_ascii_isspace(text[first]))
        first++;
    bool starts_one = (first < size && text[first] && strchr("=+-@", text[first])) ||
                      (size > 0 && (text[0] == '\t' || text[0] == '\r'));
    return starts_one && !is_number(text, size);
}

/* Some spreadsheets split at semicolons and tabs too. */
static bool needs_quotes(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == ',' || text[i] == '"' || text[i] == ';' || (uint8_t)text[i] < ' ')
            return true;
    return size == 0;
}

static void append_base64(GString *out, const Value *value)
{
    size_t end = out->len;
    int state = 0;
    int save = 0;
    g_string_set_size(out, end + (value->size / 3 + 1) * 4 + 4);
    end += g_base64_encode_step(value->bytes, value->size, false, out->str + end, &state, &save);
    end += g_base64_encode_close(false, out->str + end, &state, &save);
    g_string_truncate(out, end);
}

static void append_csv_bytes(GString *out, const Value *value)
{
    size_t start = out->len;
    append_base64(out, value);
    if (value->size == 0)
        g_string_append(out, "\"\"");
    else if (out->str[start] == '+')
        g_string_insert_c(out, (gssize)start, '\'');
}

void append_csv_cell(GString *out, const Value *value)
{
    if (value->type == VALUE_BYTES) {
        append_csv_bytes(out, value);
        return;
    }
    if (value->type != VALUE_TEXT) {
        append_literal(out, value);
        return;
    }

    const char *text = value->bytes;
    bool quoted = needs_quotes(text, value->size);
    if (quoted)
        g_string_append_c(out, '"');
    if (is_formula(text, value->size))
        g_string_append_c(out, '\'');
    if (!quoted) {
        g_string_append_len(out, text, (gssize)value->size);
        return;
    }
    for (size_t i = 0; i < value->size; i++) {
        if (text[i] == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, text[i]);
    }
    g_string_append_c(out, '"');
}

static bool is_plain_json(char c)
{
    return is_plain(c) && c != '"' && c != '\\';
}

static void append_json_text(GString *out, const char *text, size_t size)
{
    g_string_append_c(out, '"');
    for (const char *end = text + size; text < end; text += size) {
        for (size = 0; text + size < end && is_plain_json(text[size]);)
            size++;
        gunichar c = size > 0 ? ' ' : next_character(text, end, &size);
        if (c == '"' || c == '\\')
            g_string_append_c(out, '\\');
        if (c == ' ' || (c != NOT_UTF8 && !controls_terminal(c)))
            g_string_append_len(out, text, (gssize)size);
        else if (short_escape(c))
            g_string_append(out, short_escape(c));
        else
            g_string_append_printf(out, "\\u%04x", c == NOT_UTF8 ? 0xfffd : c);
    }
    g_string_append_c(out, '"');
}

void append_json_cell(GString *out, const Value *value)
{
    if (value->type == VALUE_TEXT) {
        append_json_text(out, value->bytes, value->size);
    } else if (value->type == VALUE_BYTES) {
        g_string_append_c(out, '"');
        append_base64(out, value);
        g_string_append_c(out, '"');
    } else if (value->type == VALUE_NULL) {
        g_string_append(out, "null");
    } else if (value->type == VALUE_REAL && isinf(value->real)) {
        /* JSON has no word for infinity, but this number reads back as one. */
        g_string_append(out, value->real > 0 ? "1e999" : "-1e999");
    } else {
        append_literal(out, value);
    }
}
