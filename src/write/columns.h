/* columns.h - a table's columns while it is written: it gains those that its inputs bring, and
 * their types follow their values. Threads: one at a time. */
#pragma once

#include "base/json.h"
#include "catalog/db/query.h"
#include "catalog/db/table.h"
#include "write/row.h"

typedef struct TableColumn {
    Column column;      /* its totals are kept up to date */
    char *given_name;   /* as the source has it */
    bool taken;         /* by a column of the input being matched */
    bool is_new;        /* this writer added it, and no source has given it a value yet */
    bool has_values;    /* false where that is not known */
    bool has_fractions; /* it has had a real that is not whole; false where that is not known */
    GString *buffer;    /* holds the last value that was converted for it */

    /* These are of a class label; see classes.h. */
    json_t *classes;                 /* an array of the names */
    char *classes_source;            /* the object that gave this writer those; may be NULL */
    struct TableColumn *name_column; /* the one that is filled with them; may be NULL */
} TableColumn;

typedef struct {
    Catalog *catalog;
    int64_t table;
    char *table_name;
    GPtrArray *all;     /* of TableColumn, in order */
    TableColumn *main;  /* the one that paths mean unless they say; may be NULL */
    unsigned revision;  /* rises with each change */
    bool has_converted; /* stored values have changed, without new versions of their rows */
} ColumnSet;

/* Reads those of a table that may be new. */
ColumnSet *column_set_read(Catalog *catalog, const Table *table, GError **error);

void column_set_free(ColumnSet *columns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ColumnSet, column_set_free)

/* Sets `places[i]` to the index in `all` of `wanted[i]`, which is added or widened as needed.
 * As in SQL, ASCII case does not matter. */
bool column_set_match(ColumnSet *columns, const Column *wanted, size_t count, guint *places,
                      GError **error);

/* Lets a column take a source's cell as it is; see column_type.h. `declared` is the type that the
 * source gives the column. */
bool column_set_fit_type(ColumnSet *columns, guint place, ColumnType declared, const Arg *value,
                         bool has_blob, GError **error);

/* Gives a column another type. SQLite converts between integers and reals; other stored values must
 * suit it already. No row may be waiting to be inserted, here or in the next call. */
bool column_set_retype(ColumnSet *columns, TableColumn *column, ColumnType type, uint32_t width,
                       GError **error);

typedef Value (*ConvertValue)(TableColumn *from, const Value *value);

/* Sets `to` to the converted value of `from`, in the versions of rows that meet an SQL condition.
 * That may name `removed`, and the two cells as `value` and `target`. */
bool column_set_convert(ColumnSet *columns, TableColumn *from, const TableColumn *to,
                        const char *condition, ConvertValue convert, GError **error);

/* By its name in SQL. ERROR_NOT_FOUND lists those that exist. */
bool column_set_find(const ColumnSet *columns, const char *name, guint *place, GError **error);

static inline TableColumn *column_set_at(const ColumnSet *columns, guint place)
{
    return columns->all->pdata[place];
}

/* The column as an input would declare it. It borrows the name. */
static inline Column column_set_given(const ColumnSet *columns, guint place)
{
    Column column = column_set_at(columns, place)->column;
    column.name = column_set_at(columns, place)->given_name;
    return column;
}

static inline bool column_has_files(const Column *column)
{
    return column->has_files || column->type == COLUMN_BLOB || column->type == COLUMN_BLOB_LIST;
}
