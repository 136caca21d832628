/* pages.h - decodes the pages of one column chunk into triplets. */
#pragma once

#include "import/parquet/footer.h"
#include "import/parquet/values.h"

/* Where a chunk's triplets lie in their scratch file. */
typedef struct {
    uint64_t start, end;
} DecodedChunk;

/* The chunk must hold `row_count` rows. */
bool pages_decode(Decoding *decoding, const ColumnChunk *chunk, uint64_t row_count,
                  DecodedChunk *triplets, GError **error);
