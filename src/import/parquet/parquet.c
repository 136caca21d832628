/* parquet.c - reads a Parquet file once, from its first page to its last, a row group at a time. */
#include "import/parquet/parquet.h"

#include "base/units.h"
#include "import/columns/features.h"
#include "import/columns/row_builder.h"
#include "import/parquet/assembly.h"

#include <stdlib.h>

static int compare_offsets(const void *a, const void *b)
{
    return compare_numbers((*(const ColumnChunk *const *)a)->offset,
                           (*(const ColumnChunk *const *)b)->offset);
}

/* Decodes a row group's chunks in the order in which they are stored, and fills `triplets` by leaf.
 */
static bool decode_group(Decoding *decoding, const Footer *footer, size_t group,
                         DecodedChunk *triplets, GError **error)
{
    const GPtrArray *leaves = footer->schema->leaves;
    const ColumnChunk *chunks = &g_array_index(footer->chunks, ColumnChunk, group * leaves->len);
    uint64_t row_count = g_array_index(footer->row_counts, uint64_t, group);
    g_autofree const ColumnChunk **order = g_new(const ColumnChunk *, leaves->len);
    for (size_t i = 0; i < leaves->len; i++)
        order[i] = &chunks[i];
    qsort(order, leaves->len, sizeof *order, compare_offsets);

    scratch_reset(decoding->triplets);
    for (size_t i = 0; i < leaves->len; i++) {
        size_t leaf = order[i] - chunks;
        decoding->leaf = leaves->pdata[leaf];
        if (!pages_decode(decoding, order[i], row_count, &triplets[leaf], error)) {
            g_autofree char *path = field_path(decoding->leaf);
            g_prefix_error(error, "column %s, row group %zu: ", path, group);
            return false;
        }
    }
    return true;
}

static void declare_columns(Scan *scan, RowBuilder *builder)
{
    const GArray *columns = row_builder_columns(builder);
    for (guint i = 0; i < columns->len; i++)
        scan_add_column(scan, &g_array_index(columns, Column, i));
}

static bool put_rows(Scan *scan, RowBuilder *builder, uint64_t count, GError **error)
{
    for (BuiltRow built; count > 0; count--)
        if (!row_builder_next(builder, &built, error) || !scan_put_row(scan, &built.row, error))
            return false;
    return true;
}

static bool put_groups(Scan *scan, PageStream *stream, const Footer *footer, RowBuilder *builder,
                       GError **error)
{
    g_autoptr(Scratch) triplets = scratch_new(scan);
    g_autoptr(Scratch) held = scratch_new(scan);
    g_autoptr(Binary) binary = binary_new(scan, stream, triplets);
    g_autoptr(GArray) dictionary = g_array_new(false, false, sizeof(uint64_t));
    g_autofree DecodedChunk *chunks = g_new(DecodedChunk, footer->schema->leaves->len);
    Decoding decoding = {
        .stream = stream,
        .triplets = triplets,
        .held = held,
        .binary = binary,
        .dictionary = dictionary,
        .end = footer->offset,
        .unread = footer->offset,
    };

    bool is_declared = false;
    for (size_t i = 0; i < footer->row_counts->len; i++) {
        uint64_t row_count = g_array_index(footer->row_counts, uint64_t, i);
        if (row_count == 0)
            continue;
        if (!decode_group(&decoding, footer, i, chunks, error))
            return false;
        RowGroup group = {triplets, scratch_bytes(triplets, error), chunks};
        if (!group.bytes)
            return false;
        row_builder_start(builder, &group, row_count);
        if (!is_declared)
            declare_columns(scan, builder);
        is_declared = true;
        if (!put_rows(scan, builder, row_count, error))
            return false;
    }
    if (!is_declared)
        declare_columns(scan, builder);
    binary_note_cost(binary);
    return true;
}

static bool scan_parquet(Scan *scan, GError **error)
{
    Input *input = scan_input(scan);
    g_autoptr(PageStream) stream = page_stream_new(input);
    g_autoptr(Footer) footer = footer_read(stream, input, error);
    if (!footer)
        return false;
    Field *root = footer->schema->root;
    const char *features = footer->huggingface;
    if (features && !features_name_classes(root, features, strlen(features)))
        scan_note(scan, "a Parquet file's Hugging Face metadata is not JSON, so its class labels "
                        "have no names");
    for (GStrv name = scan_options(scan)->blobs; name && *name; name++)
        if (!field_mark_files(root, *name))
            scan_lack_column(scan, *name);

    RowOptions options = {
        .plan.is_shard = true,
        .plan.keeps_members = scan_format(scan) == &format_lake_parquet,
        .store = scan_store(scan),
        .referrer = scan_object(scan)->uri,
        .has_ext = scan_options(scan)->ext != NULL,
        .confining = scan_format(scan) == &format_lake_parquet ? NULL : scan,
    };
    g_autoptr(RowBuilder) builder = row_builder_new(root, &parquet_cursors, &options, error);
    return builder && put_groups(scan, stream, footer, builder, error);
}

static bool recognise(const uint8_t *start, size_t count)
{
    return count >= PARQUET_MAGIC_SIZE &&
           (memcmp(start, PARQUET_MAGIC, PARQUET_MAGIC_SIZE) == 0 ||
            memcmp(start, PARQUET_MAGIC_ENCRYPTED, PARQUET_MAGIC_SIZE) == 0);
}

const Format format_parquet = {
    .name = "parquet",
    .suffixes = (const char *const[]){".parquet", ".parquet.gzip", ".parq", ".pq", NULL},
    .recognise = recognise,
    .scan = scan_parquet,
    .takes_blob = true,
};

const Format format_lake_parquet = {.name = "parquet", .scan = scan_parquet};
