/* footer.h - what the end of a Parquet file says: its schema, and where its column chunks lie. */
#pragma once

#include "import/parquet/schema_tree.h"

#define PARQUET_MAGIC "PAR1"
#define PARQUET_MAGIC_ENCRYPTED "PARE"
#define PARQUET_MAGIC_SIZE 4

/* One leaf's pages in one row group. */
typedef struct {
    uint64_t offset;        /* of the first page */
    uint64_t triplet_count; /* values, nulls and empty lists */
    Codec codec;
} ColumnChunk;

typedef struct {
    Schema *schema;
    GArray *row_counts; /* of uint64_t, by row group */
    GArray *chunks;     /* of ColumnChunk, by row group and then by leaf */
    char *huggingface;  /* JSON; may be NULL */
    uint64_t offset;    /* where the pages end and the footer starts */
} Footer;

/* `stream` reads `input`, which is left expecting the pages. */
Footer *footer_read(PageStream *stream, Input *input, GError **error);

void footer_free(Footer *footer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Footer, footer_free)
