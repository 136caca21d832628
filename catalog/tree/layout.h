/* layout.h - turns the rows of a query into files, by a spec's templates.
 * Threads: one at a time. */
#pragma once

#include "catalog/tree/tree_writer.h"

/* Something in a query's rows that templates can name. */
typedef struct {
    const char *name;
    int value;  /* its column in the rows */
    int handle; /* the column with its blob's handle, or -1; in `value` itself a handle is tagged */
    bool is_list; /* the value is JSON of handles */
    bool used;    /* set by layout_new(): the rows must have it */
} LayoutField;

typedef struct Layout Layout;

/* Borrows `spec` and `fields`, an array of LayoutField whose places may still change. `main` is the
 * one that a template means unless it says, and may be NULL. ERROR_NOT_FOUND lists the fields. */
Layout *layout_new(const TreeSpec *spec, GArray *fields, LayoutField *main, GError **error);

void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

/* Puts the files of all the query's rows. */
bool layout_place(Layout *layout, Query *rows, TreeWriter *tree, GError **error);
