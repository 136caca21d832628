/* parameters.h - binds a caller's values to the parameters of a script's statements. */
#pragma once

#include "write/row.h"

typedef struct {
    const char *name; /* without its prefix; NULL: it is bound by its place */
    Value value;
} Parameter;

typedef struct {
    const Parameter *items;
    size_t count;
} Parameters;

/* Moves past the unnamed ones that the statement takes. Their bytes are not copied. It is an error
 * if any is missing, or if the script's last statement leaves unnamed ones over. */
bool parameters_bind(Parameters *parameters, sqlite3_stmt *statement, bool is_last, GError **error);

bool value_bind(const Value *value, sqlite3_stmt *statement, int index, GError **error);
