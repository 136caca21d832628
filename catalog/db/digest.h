/* digest.h - hashes of cells, by which a refresh tells what a source said of a row that was edited
 * since. They are stored in catalogs, so they must not change. Threads: any. */
#pragma once

#include "catalog/db/query.h"

/* The number, if `value` is text that spells one in the usual way, as "7" does and "07" does not.
 * Otherwise it is `value`. One odd cell makes text of a manifest's whole column of numbers. */
Arg digest_normalize(const Arg *value);

/* Null gives 0. An integer, the real number that equals it, and their usual text give the same. */
uint64_t digest_of_value(int64_t column, const Arg *given);

/* A blob counts by its size, since its bytes may be far away. A cell's digest is the sum of those
 * of its blobs. `key` is NULL but in a list. */
uint64_t digest_of_blob(int64_t column, const char *key, uint64_t length);

/* A deleted row keeps the digests of its cells as one list. This adds to it, unless `digest` is 0.
 */
void digest_list_append(GByteArray *list, int64_t column, uint64_t digest);

/* The digest of one column in such a list. */
uint64_t digest_list_find(GBytes *list, int64_t column);
