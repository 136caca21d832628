/* blob_values.h - one blob column's values, row by row: a blob or file, or those of lists and maps.
 * Threads: one at a time. */
#pragma once

#include "import/parquet/branch.h"

typedef struct Blobs Blobs;

/* `field` is a blob leaf, or a file in the sense of huggingface_is_file(). */
Blobs *blobs_new(Scan *scan, const Field *field);

void blobs_free(Blobs *blobs);

/* The branch that blobs_take() walks. */
const Branch *blobs_branch(const Blobs *blobs);

void blobs_start(Blobs *blobs, const RowGroup *group);

/* The next row's value, which is good until the next call. */
bool blobs_take(Blobs *blobs, Value *value, GError **error);
