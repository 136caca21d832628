/* query.h - runs a user's statements on a catalog, and gives their rows as Values. It only reads.
 * Threads: as the catalog. Free a query before its catalog. */
#pragma once

#include "write/row.h"

typedef struct Query Query;

/* Prepares the first statement of `*script`, and moves that past it. Where only blanks and comments
 * were left, the query has no columns and no rows. */
Query *query_prepare(Catalog *catalog, const char **script, GError **error);

void query_free(Query *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, query_free)

size_t query_column_count(const Query *query);
const char *const *query_columns(const Query *query);

/* `row` gets the next row's values, which last until the next call, or NULL after the last. */
bool query_step(Query *query, const Value **row, GError **error);
