/* path_columns.h - the columns that objects' paths name: Hive partitions, and `split`.
 * Threads: one at a time. */
#pragma once

#include "store/store.h"
#include "write/row.h"

typedef struct PathColumns PathColumns;

PathColumns *path_columns_new(void);

void path_columns_free(PathColumns *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PathColumns, path_columns_free)

/* Call it for every listing first, since all objects get the same columns, and a partition is a
 * number only if all its values are. `splits` is borrowed, and may be NULL: it gives the split of
 * an object by its URI, whatever its path says. For `loose_files`, only directories name splits. */
void path_columns_learn(PathColumns *paths, const Listing *listing, GHashTable *splits,
                        bool loose_files);

/* Whether any of the objects has a split. */
bool path_columns_have_split(const PathColumns *paths);

/* That of one object, or NULL. It is valid until the next call. */
const char *path_columns_split(PathColumns *paths, const char *uri, const char *name,
                               bool loose_file);

/* Appends the columns to `columns` (of Column), but for any that is there already. Returns their
 * values (of Value) for one object, which are valid until the next call. */
const GArray *path_columns_append(PathColumns *paths, const Object *object, const char *name,
                                  bool loose_file, GArray *columns);
