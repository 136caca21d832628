/* share.h - gives out presigned URLs for blobs. A URL cannot be bound to a range, so each blob is
 * first made an object of its own; catalog/upkeep/ledger.h says where, and how gc removes it.
 * Threads: one at a time. */
#pragma once

#include "catalog/db/blob.h"
#include "read/reader.h"

typedef struct Sharer Sharer;

/* Borrows both. It remembers what the catalog said, so it is for one commit. */
Sharer *sharer_new(Reader *reader, Catalog *catalog, GError **error);

void sharer_free(Sharer *sharer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sharer, sharer_free)

/* Any of the strings may be NULL. */
typedef struct {
    int64_t seconds;
    const char *table; /* which must own each blob; NULL: any table may */
    const char *to;    /* NULL: the owner's storage prefix */
    const char *type;  /* NULL: application/octet-stream */
    const char *ext;
    bool goes_on; /* with the other blobs, after one has failed */
} ShareOptions;

typedef struct {
    const char *label; /* starts the message of its failure; may be NULL */
    Blob blob;

    /* One of these is set. */
    char *url;
    GError *error;
} Share;

/* An empty array of Share that clears its elements. */
GArray *share_array_new(void);

/* Works on all of `shares` at once. If it fails, none of their URLs may be given out. Unless it is
 * to go on, that includes the failure of one blob; and none is uploaded before all are checked. */
bool sharer_share(Sharer *sharer, const ShareOptions *options, GArray *shares, GError **error);
