/* select.h - narrows what a source listed to the objects that make its table, and finds their
 * format. Threads: any thread may call. */
#pragma once

#include "import/detect.h"

/* Leaves in `listing` only the shards of the chosen config and split, and gives their format.
 *
 * It records its choices in `options`, so that a refresh makes the same ones. `is_refresh` says
 * that the options come from such a record.
 *
 * Where the card or --split has settled the objects' splits, `*splits` becomes a table from each
 * object's URI to its split. The caller frees it, also after a failure. */
const Format *select_objects(Reader *reader, const char *source, Listing *listing,
                             SourceOptions *options, bool is_refresh, GHashTable **splits,
                             GError **error);
