/* functions.h - the SQL functions that describe a blob without fetching it: blob_size(),
 * blob_kind(), blob_uri(), blob_offset(), blob_length() and blob_codec(). They are pure, so folders
 * and conditions may use them. */
#pragma once

#include "catalog/blob.h"

/* `catalog` answers for them, and must outlive their use on `db`. */
void functions_register(Catalog *catalog, sqlite3 *db);

/* The blob that an argument of `function` stands for: a handle, or bytes, which give the id 0.
 * False: the function's result has been set, to null or an error. */
bool blob_from_sql(Catalog *catalog, const char *function, sqlite3_context *context,
                   sqlite3_value *argument, Blob *blob);

/* Sets `handle` to text that stands for a value not yet stored, so that a condition can ask about
 * it. The descriptor is borrowed until functions_end_loans(). */
void functions_lend(Catalog *catalog, const Descriptor *descriptor, GString *handle);
void functions_end_loans(Catalog *catalog);
