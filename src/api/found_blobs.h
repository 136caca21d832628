/* found_blobs.h - the definition of RowfsBlobs, which is private to src/api. */
#pragma once

#include "api/handle.h"
#include "catalog/db/hold.h"

/* It is immutable, so any thread may use it without a lock. */
struct RowfsBlobs {
    RowfsCatalog *handle;
    Hold *hold;
    char *column;  /* "table.column", for messages; NULL for files */
    int64_t *rows; /* NULL for files */
    size_t count;
    Blob blobs[]; /* a null blob has the id 0 */
};

/* Names a blob in messages, as "photos.image row 42" or "file 3". */
char *blobs_name(const RowfsBlobs *blobs, size_t index);
