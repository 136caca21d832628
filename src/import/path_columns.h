/* path_columns.h - the columns that objects' paths name: Hive partitions, and `split`.
 * Threads: one at a time. */
#pragma once

#include "store/store.h"
#include "write/row.h"

typedef struct PathColumns PathColumns;

/* Looks at all the paths, since a partition is a number only if all its values are. The names of
 * `loose_files` are their own, so only their directories can name a split. */
PathColumns *path_columns_new(const Listing *listing, bool loose_files);

void path_columns_free(PathColumns *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PathColumns, path_columns_free)

/* Appends to `columns` (of Column) those that one of the listing's objects names, but for any that
 * is there already. Returns their values (of Value). Both are valid until the next call. */
const GArray *path_columns_append(PathColumns *paths, const Object *object, const char *name,
                                  GArray *columns);
