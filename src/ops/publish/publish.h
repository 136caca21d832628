/* publish.h - uploads a catalog for others to read by URI; replica.h is their side.
 *
 * What the catalog needs from this machine goes up first, under names that never come to mean other
 * bytes. The catalog itself is one object and goes last, so readers see all or nothing. */
#pragma once

#include "base/progress.h"
#include "store/store.h"

#define CATALOG_SUFFIX ".rowfs"

/* The copies of packs and files lie in the publication's URI with this added. */
#define COPIES_SUFFIX ".packs/"

typedef struct {
    Store *store;
    const char *cache_directory; /* has room for a copy of the catalog */
    Progress *progress;
    bool replaces_any; /* even an object that is no earlier commit of this catalog */
} Publisher;

typedef struct {
    char *uri;
    int64_t commit;
    uint64_t objects, bytes; /* that were uploaded, the catalog included */
} Published;

/* A `destination` that ends in a slash gets the catalog's own name. The caller frees `done->uri`.
 */
bool publish(const Publisher *publisher, const char *catalog, const char *destination,
             Published *done, GError **error);
