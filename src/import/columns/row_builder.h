/* row_builder.h - turns batches of nested values into a table's columns and rows. A format with a
 * schema builds a tree of fields (field.h), implements cursors on its batches (cursor.h), and
 * leaves the rest to this. Threads: one at a time. */
#pragma once

#include "import/columns/plan.h"
#include "import/scan/scan.h"

typedef struct RowBuilder RowBuilder;

typedef struct {
    PlanOptions plan;
    Store *store;         /* pins the objects that values refer to */
    const char *referrer; /* as for store_resolve() */
    bool has_ext;         /* the table has been given one, so no object is read to learn it */
    Scan *confining;      /* as in ResolverOptions; may be NULL */
} RowOptions;

/* Borrows the fields, and what `options` points to. Call it before any value is decoded. */
RowBuilder *row_builder_new(Field *root, const CursorMethods *methods, const RowOptions *options,
                            GError **error);

void row_builder_free(RowBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowBuilder, row_builder_free)

/* Goes on to a batch that has rows, once all those of the one before are read. The cursors get
 * `batch`. The first one tells which lists are vectors. */
void row_builder_start(RowBuilder *builder, const void *batch, uint64_t row_count);

/* An array of Column. Ask for it once the first batch is started, or if there is none. */
const GArray *row_builder_columns(RowBuilder *builder);

typedef struct {
    Row row;
    /* The blobs of all its values. The caller may put other descriptors in the place of these,
     * which are only lent. */
    BlobValue *blobs;
    size_t blob_count;
} BuiltRow;

/* The batch's next row, which is good until the next call. */
bool row_builder_next(RowBuilder *builder, BuiltRow *row, GError **error);
