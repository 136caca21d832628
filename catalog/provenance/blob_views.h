/* blob_views.h - what the values of BLOB_VIEW columns follow. A target is never itself a view, so
 * there are no chains. Threads: as the Catalog. */
#pragma once

#include "catalog/db/query.h"

/* The cell of a single blob. A column of 0 is none. */
typedef struct {
    int64_t column, row;
} ViewTarget;

/* The target for a view of a named cell. ERROR_NOT_FOUND: no such table, column or row. */
bool view_find(Catalog *catalog, const char *table, const char *column, int64_t row,
               ViewTarget *target, GError **error);

/* If the cell is a view's, replaces it by what that follows. */
bool view_forward(Catalog *catalog, ViewTarget *target, bool *is_view, GError **error);

typedef struct {
    bool row_exists;
    int64_t blob; /* 0: its value is null */
} TargetState;

/* ERROR_INVALID: the column is not one of single blobs. */
bool view_look(Catalog *catalog, ViewTarget target, TargetState *state, GError **error);

/* As JSON: {"table":"t","column":"image","rowid":7}. */
char *view_describe(Catalog *catalog, ViewTarget target, GError **error);

/* For writers. Sets what the view at `cell` follows, which may be nothing. */
bool view_set(Catalog *catalog, ViewTarget cell, ViewTarget target, GError **error);

/* Whether any table has ever had a column of views. Until then no row needs to be marked dirty. */
bool views_are_declared(Catalog *catalog, bool *declared, GError **error);

/* For writers. Notes that a row has changed or gone. */
bool views_mark_dirty(Catalog *catalog, int64_t table, int64_t row, GError **error);

/* For writers. Ends the views that a table has, and marks dirty the rows that others follow. */
bool views_drop_table(Catalog *catalog, int64_t table, GError **error);

typedef struct {
    int64_t table;
    ViewTarget cell, target;
} StaleView;

/* For writers. Takes the views of the rows that were marked dirty, as an array of StaleView. */
GArray *views_take_stale(Catalog *catalog, GError **error);
