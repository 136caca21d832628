/* assembly.h - cursors that put the values of a row group together again, by following its leaves'
 * repetition and definition levels. Threads: one at a time. */
#pragma once

#include "import/columns/cursor.h"
#include "import/parquet/pages.h"

/* A row group whose chunks are decoded. It is the batch that these cursors take. */
typedef struct {
    Scratch *scratch;
    const uint8_t *bytes;       /* the scratch file's */
    const DecodedChunk *chunks; /* by leaf */
} RowGroup;

extern const CursorMethods parquet_cursors;
