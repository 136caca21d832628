/* sqlite_rows.h - turns the rows of someone's SQLite table into a scan's. It reads in short
 * transactions, so the owner's writes go in between. Threads: those of the scan. */
#pragma once

#include "import/sqlite/sqlite_table.h"

bool sqlite_put_rows(Scan *scan, Database *database, const SqliteTable *table, GError **error);
