/* changes.h - the SQL table function table_changes(TABLE, SINCE): the `_rowid` of each row that
 * differs from what it was at a commit or time, its `change` (inserted, updated or deleted), and
 * `changed_at`, the commit of its last change. */
#pragma once

#include "catalog/db/catalog.h"

#define CHANGES_NAME "table_changes"

void changes_register(Catalog *catalog, sqlite3 *db);
