/* schema.h - the SQL tables that hold rows, and the views through which users see them.
 *
 * Table T's rows lie in rowfs_rows_T, one record a version. Column C is vC there; if it has files,
 * bC is the id of its blob. Threads: as the Catalog. */
#pragma once

#include "catalog/db/table.h"

/* A row's `_source`, in a query of rowfs_rows_T AS r. */
#define ROW_SOURCE                                                                        \
    "(SELECT uri FROM rowfs_inputs i JOIN rowfs_objects o ON o.id = object WHERE i.id = " \
    "r.first_input)"

/* Makes the temporary tables that a writer needs. */
bool schema_create_scratch(Catalog *catalog, GError **error);

/* These add to `fields`, which is to free them, those that hold a column's value and its files. */
void schema_list_value(GPtrArray *fields, const Column *column);
void schema_list_files(GPtrArray *fields, int64_t column);

/* `fields` may be NULL. */
bool schema_add_table(Catalog *catalog, int64_t table, const GPtrArray *fields, GError **error);

/* SQLite parses the whole schema again for each. */
bool schema_add_fields(Catalog *catalog, int64_t table, const GPtrArray *fields, GError **error);

/* For a table with no columns, which is spared that by being made anew. */
bool schema_add_first_fields(Catalog *catalog, int64_t table, const GPtrArray *fields,
                             GError **error);

/* Makes the column's values unique among live rows, in place of any earlier key, and indexes them.
 * ERROR_INVALID: they are not. */
bool schema_set_key(Catalog *catalog, int64_t table, const Column *column, GError **error);

/* Declares the column with its `type` in place of `earlier`. Its values must suit the new type. */
bool schema_set_type(Catalog *catalog, int64_t table, const Column *column, ColumnType earlier,
                     GError **error);

/* Whether no version of any row has a value or a blob in the column. */
bool schema_column_is_empty(Catalog *catalog, int64_t table, const Column *column, bool *is_empty,
                            GError **error);

/* The id of the table whose rows the SQL table of this name holds; 0 for any other name. */
int64_t schema_table_of_name(const char *name);

/* The id of the column that a statement's result comes straight from; 0 if it is computed. */
int64_t schema_column_of_result(sqlite3_stmt *statement, int index);

/* Stores the view of the table's newest rows that other programs see. */
bool schema_store_view(Catalog *catalog, const Table *table, GError **error);

bool schema_drop_view(Catalog *catalog, const char *name, GError **error);

/* Gives the connection its own view of each table, as of its commit. */
bool schema_pin_views(Catalog *catalog, GError **error);
