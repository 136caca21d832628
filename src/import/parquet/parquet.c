/* parquet.c - reads a Parquet file once, from its first page to its last, a row group at a time. */
#include "base/units.h"
#include "import/parquet/huggingface.h"
#include "import/parquet/row_groups.h"
#include "import/scan/format.h"

#include <stdlib.h>

static int compare_offsets(const void *a, const void *b)
{
    return compare_numbers((*(const Chunk *const *)a)->offset, (*(const Chunk *const *)b)->offset);
}

/* Decodes a row group's chunks in the order in which they are stored, and fills `slots` by leaf. */
static bool decode_group(Decoding *decoding, const Footer *footer, size_t group, ChunkSlots *slots,
                         GError **error)
{
    const GPtrArray *leaves = footer->schema->leaves;
    const Chunk *chunks = &g_array_index(footer->chunks, Chunk, group * leaves->len);
    uint64_t row_count = g_array_index(footer->row_counts, uint64_t, group);
    g_autofree const Chunk **order = g_new(const Chunk *, leaves->len);
    for (size_t i = 0; i < leaves->len; i++)
        order[i] = &chunks[i];
    qsort(order, leaves->len, sizeof *order, compare_offsets);

    scratch_reset(decoding->slots);
    for (size_t i = 0; i < leaves->len; i++) {
        size_t leaf = order[i] - chunks;
        decoding->leaf = leaves->pdata[leaf];
        if (!pages_decode(decoding, order[i], row_count, &slots[leaf], error)) {
            g_autofree char *path = field_path(decoding->leaf);
            g_prefix_error(error, "column %s, row group %zu: ", path, group);
            return false;
        }
    }
    return true;
}

static bool put_groups(Scan *scan, PageStream *tape, const Footer *footer, Columns *columns,
                       GError **error)
{
    g_autoptr(Scratch) slots = scratch_new(scan);
    g_autoptr(Scratch) held = scratch_new(scan);
    g_autoptr(Binary) binary = binary_new(scan, tape, slots);
    g_autoptr(GArray) dictionary = g_array_new(false, false, sizeof(uint64_t));
    g_autofree ChunkSlots *chunks = g_new(ChunkSlots, footer->schema->leaves->len);
    Decoding decoding = {
        .tape = tape,
        .slots = slots,
        .held = held,
        .binary = binary,
        .dictionary = dictionary,
        .end = footer->offset,
        .unread = footer->offset,
    };

    for (size_t i = 0; i < footer->row_counts->len; i++) {
        uint64_t row_count = g_array_index(footer->row_counts, uint64_t, i);
        if (row_count == 0)
            continue;
        if (!decode_group(&decoding, footer, i, chunks, error))
            return false;
        RowGroup group = {slots, scratch_bytes(slots, error), chunks, row_count};
        if (!group.bytes)
            return false;
        columns_declare(columns, &group);
        if (!columns_put_rows(columns, &group, error))
            return false;
    }
    columns_declare(columns, NULL);
    binary_note_cost(binary);
    return true;
}

static bool scan_parquet(Scan *scan, GError **error)
{
    Input *input = scan_input(scan);
    g_autoptr(PageStream) tape = page_stream_new(input);
    g_autoptr(Footer) footer = footer_read(tape, input, error);
    if (!footer)
        return false;
    if (footer->huggingface && !huggingface_name_classes(footer->schema, footer->huggingface))
        scan_note(scan, "a Parquet file's Hugging Face metadata is not JSON, so its class labels "
                        "have no names");
    g_autoptr(Columns) columns = columns_new(scan, footer->schema, error);
    return columns && put_groups(scan, tape, footer, columns, error);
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
};
