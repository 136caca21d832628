/* folder.h - keeps the trees that templates make in step with their rows. */
#pragma once

#include "catalog/db/table.h"
#include "catalog/tree/tree_spec.h"

/* Creates or replaces a folder, and makes its files from the tables as they are now. */
bool folder_set(Draft *draft, const char *name, const char *query, char *const *paths,
                const char *ext, GError **error);

bool folder_remove(Draft *draft, const char *name, GError **error);

/* Runs again each folder that reads one of `tables`, an array of their ids (int64_t). */
bool folder_update_all(Draft *draft, GArray *tables, GError **error);

/* Brings a table's own templated tree up to date with the rows in rowfs_changed and the versions
 * above `known_version`; or, if the spec has changed, with all rows. */
bool folder_update_table(Draft *draft, const TreeSpec *spec, const Table *table,
                         int64_t known_version, GError **error);
