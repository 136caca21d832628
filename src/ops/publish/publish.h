/* publish.h - uploads a catalog for others to read by URI; replica.h is their side.
 *
 * What the catalog needs from this machine goes up first, under names that never come to mean other
 * bytes. The catalog itself is one object and goes last, so readers see all or nothing. */
#pragma once

#include "base/progress.h"
#include "read/reader.h"

#define CATALOG_SUFFIX ".rowfs"

/* The copies of packs and files lie in the publication's URI with this added. */
#define COPIES_SUFFIX ".packs/"

typedef struct {
    Reader *reader; /* its cache directory holds the snapshot and new packs for a while */
    Progress *progress;
    bool replaces_any; /* even an object that is no earlier commit of this catalog */
    bool with_history; /* also the deleted values of retained commits that were never published */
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
