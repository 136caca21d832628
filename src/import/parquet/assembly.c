/* assembly.c - implements cursor.h on the triplets of a row group. */
#include "import/parquet/assembly.h"

#include "import/columns/bounds.h"

typedef struct {
    Cursor cursor;
    TripletReader triplets; /* only a leaf has any */
} ParquetCursor;

static TripletReader *triplets_of(const Cursor *leaf)
{
    return &((ParquetCursor *)leaf)->triplets;
}

static void start(Cursor *cursor, const void *batch)
{
    const RowGroup *group = batch;
    for (size_t i = 0; i < cursor->child_count; i++)
        start(cursor->children[i], group);
    if (cursor->child_count > 0)
        return;
    const DecodedChunk *chunk = &group->chunks[((const ParquetField *)cursor->field)->index];
    *triplets_of(cursor) = (TripletReader){
        .scratch = group->scratch,
        .base = group->bytes,
        .next = group->bytes + chunk->start,
        .end = group->bytes + chunk->end,
        .leaf = cursor->field,
    };
}

/* Any leaf tells the levels of the fields that enclose it. */
static Levels peek(const Cursor *cursor)
{
    while (cursor->child_count > 0)
        cursor = cursor->children[0];
    return triplets_peek(triplets_of(cursor));
}

/* A null or an empty list is one triplet in each leaf below it. */
static void pass_over(Cursor *cursor)
{
    for (size_t i = 0; i < cursor->child_count; i++)
        pass_over(cursor->children[i]);
    if (cursor->child_count == 0)
        triplets_take(triplets_of(cursor));
}

static bool enter(Cursor *cursor)
{
    if (peek(cursor).definition >= definition_level(cursor->field))
        return true;
    pass_over(cursor);
    return false;
}

static bool has_element(Cursor *list, size_t index)
{
    Levels levels = peek(list);
    if (index > 0)
        return levels.repetition == list->field->list_depth;
    if (levels.definition > definition_level(list->field))
        return true;
    pass_over(list);
    return false;
}

static Value read_scalar(Cursor *leaf, GString *buffer)
{
    Triplet triplet = triplets_take(triplets_of(leaf));
    return triplet.bytes ? scalar_decode(&leaf->field->type, triplet.bytes, triplet.size, buffer)
                         : (Value){};
}

static Value read_blob(Cursor *leaf, BlobValue *blob)
{
    Triplet triplet = triplets_take(triplets_of(leaf));
    if (!triplet.bytes)
        return (Value){};
    const uint8_t *text;
    *blob = triplet_blob(&triplet, &text);
    if (!text || !field_is_text(leaf->field))
        return value_blobs(blob, 1);
    return (Value){VALUE_TEXT, .bytes = text, .size = blob->descriptor.length, blob, 1};
}

static uint32_t read_floats(Cursor *list, GString *floats)
{
    TripletReader reader = *triplets_of(cursor_element(list));
    uint32_t count = 0;
    do {
        uint32_t more = 0;
        Triplet triplet = triplets_take_many(&reader, &more);
        if (!triplet.bytes || more > MAX_VECTOR_WIDTH - count)
            return 0;
        if (floats)
            scalar_append_floats(floats, &reader.leaf->type, triplet.bytes, more);
        count += more;
    } while (triplets_peek(&reader).repetition > 0);
    *triplets_of(cursor_element(list)) = reader;
    return count;
}

static bool is_after(const Cursor *cursor, uint64_t rows)
{
    const TripletReader *triplets = triplets_of(cursor);
    if (cursor->child_count == 0)
        return triplets->rows == rows && triplets_peek(triplets).repetition == 0;
    for (size_t i = 0; i < cursor->child_count; i++)
        if (!is_after(cursor->children[i], rows))
            return false;
    return true;
}

const CursorMethods parquet_cursors = {
    sizeof(ParquetCursor), start, enter, has_element, read_scalar, read_blob, read_floats, is_after,
};
