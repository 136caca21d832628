/* statement.h - runs a user's statements on a catalog, and gives their rows as Values. It only
 * reads. Threads: as the catalog. Free a statement before its catalog. */
#pragma once

#include "write/row.h"

typedef struct Statement Statement;

/* Prepares the first statement of `*script`, and moves that past it. Where only blanks and comments
 * were left, the statement has no columns and no rows. */
Statement *statement_prepare(Catalog *catalog, const char **script, GError **error);

void statement_free(Statement *statement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Statement, statement_free)

size_t statement_column_count(const Statement *statement);
const char *const *statement_columns(const Statement *statement);

/* `row` gets the next row's values, which last until the next call, or NULL after the last. */
bool statement_step(Statement *statement, const Value **row, GError **error);
