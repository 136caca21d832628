#include "import/parquet/slots.h"

/* A slot is its Levels, then nothing, a value, or the offset of a value that it shares. A value is
 * its bytes, after a 32-bit size unless the leaf's type fixes that. Nothing is aligned. */

/* Set in the definition level of a slot that shares its value. */
#define SHARED 0x80

/* Set in the repetition level of a run: a 32-bit count follows, and then that many values. */
#define RUN 0x80

/* A blob's value, followed by its head, its detail and its text. */
typedef struct {
    Descriptor descriptor; /* without those two */
    const char *ext;
    uint32_t head_size, detail_size;
} StoredBlob;

static bool has_fixed_size(const Field *leaf)
{
    return leaf->type.width > 0 && !leaf->is_blob;
}

void slots_put(Scratch *scratch, Levels levels)
{
    scratch_write(scratch, &levels, sizeof levels);
}

void slots_put_shared(Scratch *scratch, Levels levels, uint64_t value)
{
    levels.definition |= SHARED;
    slots_put(scratch, levels);
    scratch_write(scratch, &value, sizeof value);
}

static void put_size(Scratch *scratch, uint32_t size)
{
    scratch_write(scratch, &size, sizeof size);
}

void slots_put_run(Scratch *scratch, Levels levels, uint32_t count, const uint8_t *values,
                   size_t size)
{
    if (count > 1)
        levels.repetition |= RUN;
    slots_put(scratch, levels);
    if (count > 1)
        put_size(scratch, count);
    scratch_write(scratch, values, count * size);
}

void slots_put_value(Scratch *scratch, const Field *leaf, const uint8_t *bytes, size_t size)
{
    if (!has_fixed_size(leaf))
        put_size(scratch, size);
    scratch_write(scratch, bytes, size);
}

void slots_put_blob(Scratch *scratch, const Descriptor *descriptor, const char *ext,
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

BlobValue slot_blob(const Slot *slot, const uint8_t **text)
{
    StoredBlob blob;
    memcpy(&blob, slot->bytes, sizeof blob);
    const uint8_t *head = slot->bytes + sizeof blob;
    const uint8_t *detail = head + blob.head_size;
    const uint8_t *rest = detail + blob.detail_size;

    *text = (size_t)(slot->bytes + slot->size - rest) == blob.descriptor.length ? rest : NULL;
    blob.descriptor.head = borrow(head, blob.head_size);
    blob.descriptor.detail = borrow(detail, blob.detail_size);
    if (blob.descriptor.object)
        object_ref(blob.descriptor.object);
    return (BlobValue){.descriptor = blob.descriptor, .ext = blob.ext};
}

Levels cursor_peek(const Cursor *cursor)
{
    if (cursor->next == cursor->end)
        return (Levels){0, 0};
    if (cursor->run_left > 0)
        return cursor->run_levels;
    return (Levels){cursor->next[0] & ~RUN, cursor->next[1] & ~SHARED};
}

static void read_value(const Field *leaf, const uint8_t *value, Slot *slot)
{
    uint32_t size = leaf->type.width;
    if (!has_fixed_size(leaf)) {
        memcpy(&size, value, sizeof size);
        value += sizeof size;
    }
    slot->bytes = value;
    slot->size = size;
}

Slot cursor_take(Cursor *cursor)
{
    Slot slot = {.levels = cursor_peek(cursor)};
    cursor->rows += slot.levels.repetition == 0;
    if (cursor->next == cursor->end)
        return slot;

    bool is_shared = false;
    if (cursor->run_left == 0) {
        bool is_run = cursor->next[0] & RUN;
        is_shared = cursor->next[1] & SHARED;
        cursor->next += sizeof(Levels);
        if (is_run) {
            memcpy(&cursor->run_left, cursor->next, sizeof cursor->run_left);
            cursor->next += sizeof cursor->run_left;
            cursor->run_levels = slot.levels;
        }
    }
    if (cursor->run_left > 0)
        cursor->run_left--;

    if (is_shared) {
        uint64_t value = 0;
        memcpy(&value, cursor->next, sizeof value);
        cursor->next += sizeof value;
        read_value(cursor->leaf, cursor->base + value, &slot);
    } else if (slot.levels.definition == cursor->leaf->definition) {
        read_value(cursor->leaf, cursor->next, &slot);
        cursor->next = slot.bytes + slot.size;
    }
    scratch_touch(cursor->scratch, sizeof(Levels) + slot.size);
    return slot;
}

Slot cursor_take_many(Cursor *cursor, uint32_t *count)
{
    Slot slot = cursor_take(cursor);
    uint32_t more = slot.levels.repetition > 0 ? cursor->run_left : 0;
    cursor->run_left -= more;
    cursor->next += more * slot.size;
    scratch_touch(cursor->scratch, more * slot.size);
    *count = 1 + more;
    return slot;
}
