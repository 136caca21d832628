/* digest.h - hashes of cells, by which a refresh tells what a source said of a row that was edited
 * since. They are stored in catalogs, so they must not change. Threads: any. */
#pragma once

#include "catalog/db/query.h"

/* Null gives 0. An integer and the real number that equals it give the same. */
uint64_t digest_of_value(int64_t column, const Arg *value);

/* A blob counts by its size, since its bytes may be far away. A cell's digest is the sum of those
 * of its blobs. `key` is NULL but in a list. */
uint64_t digest_of_blob(int64_t column, const char *key, uint64_t length);

/* A deleted row keeps the digests of its cells as one list. This adds to it, unless `digest` is 0.
 */
void digest_list_append(GByteArray *list, int64_t column, uint64_t digest);

/* The digest of one column in such a list, or the sum of all where `column` is 0. */
uint64_t digest_list_sum(GBytes *list, int64_t column);
