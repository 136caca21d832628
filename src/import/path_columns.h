/* path_columns.h - the columns that objects' paths name: Hive partitions, and `split`.
 * Threads: one at a time. */
#pragma once

#include "store/store.h"
#include "write/row.h"

typedef struct PathColumns PathColumns;

PathColumns *path_columns_new(void);

void path_columns_free(PathColumns *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PathColumns, path_columns_free)

/* Show it every listing first: a partition is a number only if all its values are. */
void path_columns_learn(PathColumns *paths, const Listing *listing);

/* Appends to `columns` (of Column) those that an object's path names, but for any that
 * is there already. The name of a `loose_file` is its own, so only its directories name a split.
 * Returns their values (of Value). Both are valid until the next call. */
const GArray *path_columns_append(PathColumns *paths, const Object *object, const char *name,
                                  bool loose_file, GArray *columns);
