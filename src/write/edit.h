/* edit.h - changes a table row by row, as SQL does, through the same writer as imports.
 * Threads: as the Writer. Queries see the changes after writer_settle(). */
#pragma once

#include "catalog/provenance/blob_views.h"
#include "write/writer.h"

bool edit_add_columns(TableWriter *table, const Column *columns, size_t count, GError **error);

/* A negative limit, or a NULL prefix, is the default. */
bool edit_set_storage(TableWriter *table, int64_t inline_limit, const char *prefix, GError **error);

/* What to do with one column. A row has one for each of the table's, in order. */
typedef struct {
    bool is_given; /* else it stays as it is, or is null in a new row */
    Value value;
    ViewTarget target; /* in a column of views */
} Assignment;

/* The id of the live row that has the key in `row`; -1 if there is none, or no key is given. */
bool edit_find_key(TableWriter *table, const Assignment *row, int64_t *id, GError **error);

/* The caller has made sure that the key is free. */
bool edit_insert(TableWriter *table, const Assignment *given, int64_t *id, GError **error);

/* These three leave a row that has gone alone. */
bool edit_update(TableWriter *table, int64_t id, const Assignment *given, GError **error);
bool edit_update_one(TableWriter *table, ViewTarget cell, const Assignment *one, GError **error);
bool edit_delete(TableWriter *table, int64_t id, GError **error);

/* Lets queries see the table's changes so far, though views may not have followed them. */
bool edit_flush(TableWriter *table, GError **error);
