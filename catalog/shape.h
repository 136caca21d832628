/* shape.h - how each directory in the root is made: a table's own tree, or a folder. */
#pragma once

#include "catalog/draft.h"

typedef struct {
    int64_t id; /* 0 until it is stored */
    char *name;
    int64_t table; /* 0 for a folder */
    char *query;   /* a folder's, else NULL */
    GStrv paths;   /* [COLUMN=]TEMPLATE; NULL for numbered or named files */
    char *ext;     /* overrides what the values say; may be NULL */
    int64_t top;   /* the number of its entry; 0 for numbered files, which have no entries */
    bool changed;  /* since it was read */
} Shape;

void shape_free(Shape *shape);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shape, shape_free)

/* An array of Shape. */
GPtrArray *shape_list(Catalog *catalog, GError **error);

/* The shape of that name, or a new one. Fails for a bad name, or the other kind's. */
Shape *shape_open(Catalog *catalog, const char *name, bool is_folder, GError **error);

/* Each copies and checks its argument, and notes whether that is a change. */
void shape_set_query(Shape *shape, const char *query);
bool shape_set_paths(Shape *shape, char *const *paths, GError **error);
bool shape_set_ext(Shape *shape, const char *ext, GError **error);

/* Gives it a top entry, if it has none. */
bool shape_make_top(Shape *shape, Draft *draft, GError **error);

/* Records it in place of its earlier version, if it has changed. */
bool shape_store(Shape *shape, Draft *draft, GError **error);

/* Ends a stored shape, and its entries. */
bool shape_remove(const Shape *shape, Draft *draft, GError **error);
