/* nearest.h - the search for the rows nearest to a vector, as the SQL function
 *
 *     rowfs_nearest(table, column, vector, metric, limit, offset)
 *
 * It gives a JSON array of row ids, in the order in which a scan of the table meets them. Among
 * them are all that ORDER BY vector_distance() would put within the limit and offset. */
#pragma once

#include "catalog/db/catalog.h"

#define NEAREST_NAME "rowfs_nearest"

void nearest_register(Catalog *catalog, sqlite3 *db);
