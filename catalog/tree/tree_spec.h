/* tree_spec.h - how each directory in the root is made: a table's own tree, or a folder. */
#pragma once

#include "catalog/db/draft.h"

typedef struct {
    int64_t id; /* 0 until it is stored */
    char *name;
    int64_t table; /* 0 for a folder */
    char *query;   /* a folder's, else NULL */
    GStrv paths;   /* [COLUMN=]TEMPLATE; NULL for numbered or named files */
    char *ext;     /* overrides what the values say; may be NULL */
    int64_t top;   /* the number of its entry; 0 for numbered files, which have no entries */
    bool changed;  /* since it was read */
} TreeSpec;

void tree_spec_free(TreeSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TreeSpec, tree_spec_free)

/* An array of TreeSpec. */
GPtrArray *tree_spec_list(Catalog *catalog, GError **error);

/* The spec of that name, or a new one. Fails for a bad name, or the other kind's. */
TreeSpec *tree_spec_open(Catalog *catalog, const char *name, bool is_folder, GError **error);

/* Each copies and checks its argument, and notes whether that is a change. */
void tree_spec_set_query(TreeSpec *spec, const char *query);
bool tree_spec_set_paths(TreeSpec *spec, char *const *paths, GError **error);
bool tree_spec_set_ext(TreeSpec *spec, const char *ext, GError **error);

/* Gives it a top entry, if it has none. */
bool tree_spec_make_top(TreeSpec *spec, Draft *draft, GError **error);

/* Records it in place of its earlier version, if it has changed. */
bool tree_spec_store(TreeSpec *spec, Draft *draft, GError **error);

/* Ends a stored spec, and its entries. */
bool tree_spec_remove(const TreeSpec *spec, Draft *draft, GError **error);
