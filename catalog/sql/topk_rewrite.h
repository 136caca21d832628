/* topk_rewrite.h - spares a plain vector search the scan of its table:
 *
 *     SELECT ... FROM t ORDER BY vector_distance(column, value [, value])
 *         LIMIT value [OFFSET value]
 *
 * Each value is a literal or a parameter, and the call may be a result that ORDER BY names. The
 * table is replaced by the few rows of it that nearest.h finds. Threads: as the Catalog. */
#pragma once

#include "catalog/db/catalog.h"

/* The first statement of `sql` in that form, with the same results and parameters. NULL for any
 * other statement, and for a column that has no sketches. */
char *topk_rewrite(Catalog *catalog, const char *sql);
