/* found_blobs.h - the inside of a RowfsBlobs. Private to src/api. */
#pragma once

#include "api/handle.h"
#include "catalog/db/hold.h"

/* It does not change once it is made. */
struct RowfsBlobs {
    RowfsCatalog *handle;
    Hold *hold;
    char *column;  /* "table.column", for messages; NULL for files */
    int64_t *rows; /* NULL for files */
    size_t count;
    Blob blobs[]; /* a null one has no id */
};

/* "photos.image row 42" or "file 3", for messages. */
char *blobs_name(const RowfsBlobs *blobs, size_t index);
