/* triplets.c - writes triplets to a scratch file, and reads them back. */
#include "import/parquet/triplets.h"

/* A triplet is its Levels, then nothing, a value, or the offset of a value that it shares. A value
 * is its bytes, after a 32-bit size unless the leaf's type fixes that. Nothing is aligned. */

/* Set in the definition level of a triplet that shares its value. */
#define SHARED 0x80

/* Set in the repetition level of a run: a 32-bit count follows, and then that many values. */
#define RUN 0x80

/* A blob's value, followed by its head, its detail and its text. */
typedef struct {
    Descriptor descriptor; /* its `head` and `detail` are not used */
    const char *ext;
    uint32_t head_size, detail_size;
} StoredBlob;

static bool has_fixed_size(const Field *leaf)
{
    return leaf->type.width > 0 && !leaf->is_blob;
}

void triplets_put(Scratch *scratch, Levels levels)
{
    scratch_write(scratch, &levels, sizeof levels);
}

void triplets_put_shared(Scratch *scratch, Levels levels, uint64_t value)
{
    levels.definition |= SHARED;
    triplets_put(scratch, levels);
    scratch_write(scratch, &value, sizeof value);
}

static void put_size(Scratch *scratch, uint32_t size)
{
    scratch_write(scratch, &size, sizeof size);
}

void triplets_put_run(Scratch *scratch, Levels levels, uint32_t count, const uint8_t *values,
                      size_t size)
{
    if (count > 1)
        levels.repetition |= RUN;
    triplets_put(scratch, levels);
    if (count > 1)
        put_size(scratch, count);
    scratch_write(scratch, values, count * size);
}

void triplets_put_value(Scratch *scratch, const Field *leaf, const uint8_t *bytes, size_t size)
{
    if (!has_fixed_size(leaf))
        put_size(scratch, size);
    scratch_write(scratch, bytes, size);
}

void triplets_put_blob(Scratch *scratch, const Descriptor *descriptor, const char *ext,
                       const uint8_t *text)
{
    size_t head_size = 0;
    size_t detail_size = 0;
    size_t text_size = text ? descriptor->length : 0;
    const void *head = descriptor->head ? g_bytes_get_data(descriptor->head, &head_size) : NULL;
    const void *detail =
        descriptor->detail ? g_bytes_get_data(descriptor->detail, &detail_size) : NULL;
    StoredBlob blob = {*descriptor, ext, head_size, detail_size};

    put_size(scratch, sizeof blob + head_size + detail_size + text_size);
    scratch_write(scratch, &blob, sizeof blob);
    scratch_write(scratch, head, head_size);
    scratch_write(scratch, detail, detail_size);
    scratch_write(scratch, text, text_size);
}

static GBytes *borrow(const uint8_t *bytes, size_t size)
{
    return size > 0 ? g_bytes_new_static(bytes, size) : NULL;
}

BlobValue triplet_blob(const Triplet *triplet, const uint8_t **text)
{
    StoredBlob blob;
    memcpy(&blob, triplet->bytes, sizeof blob);
    const uint8_t *head = triplet->bytes + sizeof blob;
    const uint8_t *detail = head + blob.head_size;
    const uint8_t *rest = detail + blob.detail_size;

    *text = (size_t)(triplet->bytes + triplet->size - rest) == blob.descriptor.length ? rest : NULL;
    blob.descriptor.head = borrow(head, blob.head_size);
    blob.descriptor.detail = borrow(detail, blob.detail_size);
    return (BlobValue){.descriptor = blob.descriptor, .ext = blob.ext};
}

Levels triplets_peek(const TripletReader *reader)
{
    if (reader->next == reader->end)
        return (Levels){0, 0};
    if (reader->run_left > 0)
        return reader->run_levels;
    return (Levels){reader->next[0] & ~RUN, reader->next[1] & ~SHARED};
}

static void read_value(const Field *leaf, const uint8_t *value, Triplet *triplet)
{
    uint32_t size = leaf->type.width;
    if (!has_fixed_size(leaf)) {
        memcpy(&size, value, sizeof size);
        value += sizeof size;
    }
    triplet->bytes = value;
    triplet->size = size;
}

Triplet triplets_take(TripletReader *reader)
{
    Triplet triplet = {.levels = triplets_peek(reader)};
    reader->rows += triplet.levels.repetition == 0;
    if (reader->next == reader->end)
        return triplet;

    bool is_shared = false;
    if (reader->run_left == 0) {
        bool is_run = reader->next[0] & RUN;
        is_shared = reader->next[1] & SHARED;
        reader->next += sizeof(Levels);
        if (is_run) {
            memcpy(&reader->run_left, reader->next, sizeof reader->run_left);
            reader->next += sizeof reader->run_left;
            reader->run_levels = triplet.levels;
        }
    }
    if (reader->run_left > 0)
        reader->run_left--;

    if (is_shared) {
        uint64_t value = 0;
        memcpy(&value, reader->next, sizeof value);
        reader->next += sizeof value;
        read_value(reader->leaf, reader->base + value, &triplet);
    } else if (triplet.levels.definition == definition_level(reader->leaf)) {
        read_value(reader->leaf, reader->next, &triplet);
        reader->next = triplet.bytes + triplet.size;
    }
    scratch_touch(reader->scratch, sizeof(Levels) + triplet.size);
    return triplet;
}

Triplet triplets_take_many(TripletReader *reader, uint32_t *count)
{
    Triplet triplet = triplets_take(reader);
    uint32_t more = triplet.levels.repetition > 0 ? reader->run_left : 0;
    reader->run_left -= more;
    reader->next += more * triplet.size;
    scratch_touch(reader->scratch, more * triplet.size);
    *count = 1 + more;
    return triplet;
}
