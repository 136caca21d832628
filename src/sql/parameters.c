#include "sql/parameters.h"

#include "base/error.h"

static int bind(const Value *value, sqlite3_stmt *statement, int index)
{
    switch (value->type) {
    case VALUE_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case VALUE_REAL:
        return sqlite3_bind_double(statement, index, value->real);
    case VALUE_TEXT:
        return sqlite3_bind_text64(statement, index, value->bytes, value->size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case VALUE_BYTES:
        return sqlite3_bind_blob64(statement, index, value->bytes, value->size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

bool value_bind(const Value *value, sqlite3_stmt *statement, int index, GError **error)
{
    int status = bind(value, statement, index);
    return status == SQLITE_OK || fail(error, ERROR_UNSUPPORTED, "%s", sqlite3_errstr(status));
}

static const Parameter *take(Parameters *parameters, const char *name)
{
    if (parameters->count > 0 && !parameters->items->name) {
        parameters->count--;
        return parameters->items++;
    }
    for (size_t i = 0; name && i < parameters->count; i++)
        if (g_strcmp0(parameters->items[i].name, name + 1) == 0)
            return &parameters->items[i];
    return NULL;
}

bool parameters_bind(Parameters *parameters, sqlite3_stmt *statement, bool is_last, GError **error)
{
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
        const char *name = sqlite3_bind_parameter_name(statement, i);
        const Parameter *parameter = take(parameters, name);
        if (!parameter)
            return name ? fail(error, ERROR_INVALID, "no value is given for the parameter %s", name)
                        : fail(error, ERROR_INVALID, "no value is given for parameter %d", i);
        if (!value_bind(&parameter->value, statement, i, error))
            return false;
    }
    return !is_last || parameters->count == 0 || parameters->items->name ||
           fail(error, ERROR_INVALID, "more values are given than there are parameters, by %zu",
                parameters->count);
}
