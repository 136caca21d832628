/* blob_reader.h - reads a catalog's blobs, and fetches what comes next before it is asked for.
 * The mount, `cat`, `export` and read_blob() all read through here.
 * Threads: any thread may call. Free only after all reads are done. */
#pragma once

#include "catalog/db/blob.h"
#include "read/ahead/lookahead.h"
#include "read/ahead/warm.h"
#include "read/reader.h"

typedef struct BlobReader BlobReader;

/* Borrows `reader` and `catalogs`; and for the call `catalog`, one of their connections, since to
 * open another takes longer than a small job. */
BlobReader *blob_reader_new(Reader *reader, CatalogPool *catalogs, Catalog *catalog,
                            Guessing guessing, GError **error);

void blob_reader_free(BlobReader *blobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlobReader, blob_reader_free)

/* A range that lies within a blob, and where to put it. */
typedef struct {
    const Blob *blob;
    uint64_t offset;
    size_t length;
    uint8_t *out;   /* must last until the read is done; the rest only for the call */
    bool exact;     /* the caller says what comes next, so nothing is to be guessed */
    bool goes_on;   /* the reader will go on from here, so a miss also fetches what follows */
    bool may_prime; /* the files after this one may be read into the kernel's cache */
} BlobRead;

/* Gives all the bytes or an error. Returns true if that took no waiting. */
bool blob_reader_start(BlobReader *blobs, const BlobRead *read, Done done);

/* The same, blocking. */
bool blob_reader_read(BlobReader *blobs, const BlobRead *read, GError **error);

/* Fetches ahead, as far as memory allows, for reads that are about to be started in this order. */
void blob_reader_expect(BlobReader *blobs, const BlobRead *reads, size_t count);

/* Call it after the pool has advanced, with a connection at the new commit. */
bool blob_reader_update(BlobReader *blobs, Catalog *catalog, GError **error);

/* The plans that this reader follows. */
Plans *blob_reader_plans(BlobReader *blobs);

/* Starts to bring these files and directories into the cache. Free the job before the reader. */
Warm *blob_reader_warm(BlobReader *blobs, const uint64_t *entries, size_t count);
