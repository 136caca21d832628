/* condition.h - the SQL of --where. A column that no input has brought so far counts as null, as it
 * will in the table; one that none brings at all is a mistake. Threads: one at a time. */
#pragma once

#include "catalog/db/query.h"
#include "write/columns.h"

typedef struct Condition Condition;

/* Borrows `columns`. Their values are the arguments from number `first_value` on. */
Condition *condition_new(const ColumnSet *columns, int first_value);

void condition_free(Condition *condition);

/* A statement that has a row if `where` holds. It takes `_rowid`, `_source`, and the values.
 * Valid until the next call. */
sqlite3_stmt *condition_prepare(Condition *condition, const char *where, GError **error);

/* Fails if a column that a condition has named has still not come. */
bool condition_check_columns(const Condition *condition, GError **error);
