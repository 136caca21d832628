/* column_type.h - the types of ordinary columns.
 *
 * A column is declared to SQLite with its type, so comparisons have SQLite's affinity. SQLite would
 * also convert values as it stores them, so a column gives up its type for a source's value that
 * would not stay as it is. Where a source declares no type, its values decide. */
#pragma once

#include "catalog/db/query.h"
#include "catalog/db/table.h"

/* Whether it is COLUMN_ANY, or the type of numbers or text. */
static inline bool column_type_is_scalar(ColumnType type)
{
    return type <= COLUMN_TEXT;
}

/* What follows a column's name where it is declared: " INTEGER", " REAL", " TEXT" or nothing. */
const char *column_type_declaration(ColumnType type);

/* A column of a scalar type, as it takes a source's values. */
typedef struct {
    ColumnType type;
    bool is_declared; /* the source gives it this very type, so stray values need not end it */
    bool is_empty;    /* it has no type, and has had only nulls */
} TypeInference;

/* Changes the type as far as a cell calls for it. `has_blob`: the cell has a file. */
void column_type_infer(TypeInference *column, const Arg *value, bool has_blob);
