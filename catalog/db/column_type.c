/* Decides which type a column can have, given the values that it must keep. */
#include "catalog/db/column_type.h"

#include <math.h>
#include <string.h>

const char *column_type_declaration(ColumnType type)
{
    static const char *const names[] = {[COLUMN_ANY] = "",
                                        [COLUMN_INTEGER] = " INTEGER",
                                        [COLUMN_REAL] = " REAL",
                                        [COLUMN_TEXT] = " TEXT"};
    return column_type_is_scalar(type) ? names[type] : "";
}

static ColumnType type_of(const Arg *value)
{
    if (value->type == SQLITE_INTEGER)
        return COLUMN_INTEGER;
    if (value->type == SQLITE_FLOAT)
        return COLUMN_REAL;
    return value->type == SQLITE_TEXT ? COLUMN_TEXT : COLUMN_ANY;
}

/* True of all text that SQLite takes for a number, and of little else. */
static bool looks_numeric(const Arg *text)
{
    g_autofree char *copy = g_strndup(arg_content(text), text->size);
    char *end;
    g_ascii_strtod(g_strstrip(copy), &end);
    return !*end && strpbrk(copy, G_CSET_DIGITS);
}

/* Whether SQLite would convert a value of another type, to store it in a column of this one. */
static bool is_converted(const Arg *value, ColumnType type)
{
    if (value->type == SQLITE_TEXT)
        return looks_numeric(value);
    if (value->type == SQLITE_FLOAT && type == COLUMN_INTEGER)
        return value->real == trunc(value->real) && fabs(value->real) < 0x1p63;
    return value->type != SQLITE_BLOB;
}

void column_type_infer(TypeInference *column, const Arg *value, bool has_blob)
{
    bool is_null = value->type == SQLITE_NULL;
    if (is_null && !has_blob)
        return;
    if (column->is_empty)
        column->type = type_of(value);
    column->is_empty = false;
    if (column->type == COLUMN_ANY || column->type == type_of(value))
        return;

    /* A value that is too long for its row shows as a handle, which only text can stand for. */
    if (is_null ? column->type != COLUMN_TEXT
                : !column->is_declared || is_converted(value, column->type))
        column->type = COLUMN_ANY;
}
