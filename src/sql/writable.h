/* writable.h - a connection on which INSERT, UPDATE and DELETE work.
 *
 * It holds no data. Each of the catalog's tables is a virtual table there, which reads the writer's
 * view of it and hands changed rows to the row writer. Threads: as the Writer. */
#pragma once

#include "sql/access.h"

/* Borrows both. Open another after a table or column has come or gone; sqlite3_close() ends it. */
sqlite3 *writable_open(Writer *writer, Access *access, GError **error);

/* Runs a statement of that connection. ERROR_INVALID: a value or a constraint is at fault. */
bool writable_step(sqlite3_stmt *statement, Tally *tally, GError **error);
