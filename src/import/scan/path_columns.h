/* path_columns.h - the columns that objects' paths name: Hive partitions, and `split`.
 * Threads: one at a time. */
#pragma once

#include "store/store.h"
#include "write/row.h"

typedef struct PathColumns PathColumns;

PathColumns *path_columns_new(void);

void path_columns_free(PathColumns *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PathColumns, path_columns_free)

/* Show it every listing first: all objects get the same columns, and a partition is a number only
 * if all its values are. The names of `loose_files` are their own, and never a split's. */
void path_columns_learn(PathColumns *paths, const Listing *listing, bool loose_files);

/* Appends the columns to `columns` (of Column), but for any that is there already. Returns their
 * values (of Value) for one object, which are valid until the next call. */
const GArray *path_columns_append(PathColumns *paths, const Object *object, const char *name,
                                  bool loose_file, GArray *columns);
